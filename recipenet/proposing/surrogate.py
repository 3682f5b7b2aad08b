"""What the runs say of one measure, anywhere: a few Gaussian processes, checked on held-out runs."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .gaussian_process import GaussianProcess
from .measures import Measure

_MEMBERS = 3
_MOST_RUNS = 800
_MOST_CHECKED = 200
_FOLDS = 5
_LEAST_SKILL = 0.05  # the share of the mean's squared error that a model must remove
_TRUST = 10  # runs. With this many, the held-out errors and the model have an equal say in an interval's width.


class Surrogate:
    """Everything here is on the measure's standard scale."""

    def __init__(self, measure: Measure, points: NDArray, groups: NDArray, random: np.random.Generator) -> None:
        rows = random.permutation(measure.rows)
        if len(rows) > _MOST_RUNS:  # the best half of those kept, and the others at random
            order = np.argsort(-measure.direction * measure.values[rows], kind="stable")
            rows = rows[np.sort([*order[: _MOST_RUNS // 2], *np.sort(order[_MOST_RUNS // 2 :])[: _MOST_RUNS // 2]])]
        self._points, self._values = points[rows], measure.standard(measure.values[rows])
        self._groups, self._seed = groups, random.integers(2**32)
        self._members = [GaussianProcess(self._points, self._values, groups, random) for _ in range(_MEMBERS)]
        self.noise = float(np.mean([member.noise for member in self._members]))  # a variance
        self.scales = np.exp(np.mean([np.log(member.scales) for member in self._members], axis=0))  # of the columns

    def marginal(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """Means and variances, without noise."""
        means, variances = map(np.array, zip(*(member.marginal(points) for member in self._members), strict=True))
        return means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)

    def draws(self, points: NDArray, count: int, random: np.random.Generator) -> NDArray:
        """[count, points], drawn jointly and without noise."""
        means, covariances = map(np.array, zip(*(member.joint(points) for member in self._members), strict=True))
        covariance = covariances.mean(axis=0) + np.cov(means.T, bias=True) + 1e-7 * np.eye(len(points))
        normal = random.standard_normal((count // 2, len(points)))
        return means.mean(axis=0) + np.concatenate([normal, -normal]) @ np.linalg.cholesky(covariance).T

    @property
    def is_guessing(self) -> bool:
        errors, guesses, _ = self._held_out
        return bool(errors @ errors >= (1 - _LEAST_SKILL) * guesses @ guesses)

    @property
    def widening(self) -> float:
        """By how much held-out errors exceeded what the model expected. It never narrows an interval."""
        errors, _, variances = self._held_out
        return max(1.0, float(np.sqrt((_TRUST + (errors**2 / variances).sum()) / (_TRUST + len(errors)))))

    @cached_property
    def _held_out(self) -> tuple[NDArray, NDArray, NDArray]:
        """Errors of the model and of the mean, and the model's variances. Each fold is fitted from the start, as the
        relevances would otherwise have seen its runs. Replicates stay in one fold."""
        points, values = self._points[:_MOST_CHECKED], self._values[:_MOST_CHECKED]
        recipes: dict[bytes, int] = {}
        folds = np.array([recipes.setdefault(point.tobytes(), len(recipes)) for point in points]) % _FOLDS
        errors, guesses, variances = values.copy(), values.copy(), np.ones(len(values))
        for fold in np.unique(folds) if folds.any() else ():
            out = folds == fold
            model = GaussianProcess(points[~out], values[~out], self._groups, np.random.default_rng(self._seed), 0)
            means, doubts = model.marginal(points[out])
            errors[out], guesses[out] = values[out] - means, values[out] - values[~out].mean()
            variances[out] = doubts + model.noise
        return errors, guesses, variances
