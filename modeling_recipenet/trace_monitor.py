"""How far a step's traces are from the usual ones, given what the step's other sensors read.

The sensors of a step drift together, and a few factors describe that. Each sensor is compared with what the factors
say when only the other sensors set them, so a fault cannot explain itself away, and it has a sensor's name.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .grid import round_step, significant
from .trace import EXTREMES, PARTS, SUMMARIES, TIMING

LEAST_RUNS = 10  # also for each factor, which must blend so many that it shows none of them
_MOST_FACTORS = 8
_MOST_RUNS = 2000
_FOLDS = 5
_SELDOM = 0.02
_DEVIATIONS = {0.95: 1.96, 0.99: 2.58}  # that hold these shares of a bell curve
_MOST_WIDENING = 2  # of a tolerance by its rarest misses, since a few training runs may be faulty
_LEAST_UNEXPLAINED = 0.02  # of a summary's variance
_IS_PART = np.isin(np.arange(len(SUMMARIES)), PARTS)
# Of the Student's t that turns deviations into odds. A mean of many readings keeps to a bell curve, but one stray
# reading moves a spread or an extreme, in good runs too.
_FREEDOM = np.array([30, *np.where(_IS_PART, 8, 3)[1:]])
_FAULTS = np.array([0.5, *[0.5 / (len(SUMMARIES) - 1)] * (len(SUMMARIES) - 1)])  # half of them shift the level
_AFFECTED = 0.05  # the share of sensors that a fault shows in
USUAL_EVIDENCE = 0.1  # of a sensor in a good run
_FAULTY = 16.0  # the evidence beyond that, in one step, for which a training run is set aside
_TAMED = 0.05  # the share of values at each end that shape no factor
_MOST_FAULTY = 0.2
_ROUNDS = 4


@dataclass(frozen=True)
class Monitor:
    """For one step: an `operation` ("" for the recipe's own fields) and which `occurrence` of it, from 1.

    The tables are [sensors, SUMMARIES], and `loadings` [factors, sensors, SUMMARIES]. All are rounded averages.
    """

    operation: str
    occurrence: int
    sensors: list[str]
    required: list[str]  # those that nearly every run has
    centers: list[list[float]]
    spreads: list[list[float]]
    loadings: list[list[list[float]]]
    tolerances: list[list[float]]  # the deviation of a new run from what is expected of it

    @classmethod
    def fit(cls, operation: str, occurrence: int, sensors: list[str], summaries: NDArray) -> Self:
        """`summaries` are [runs, sensors, SUMMARIES], with NaN where a run lacks a sensor."""
        watched = _watched(summaries[np.random.default_rng(0).permutation(len(summaries))[:_MOST_RUNS]])
        lacking = np.isnan(watched[..., 0]).mean(axis=0)
        required = [name for name, share in zip(sensors, lacking, strict=True) if share <= _SELDOM]
        *tables, _ = _without_faults(watched)
        centers, spreads, loadings, tolerances = (table.tolist() for table in tables)
        return cls(operation, occurrence, sensors, required, centers, spreads, loadings, tolerances)

    def misses(self, summaries: NDArray) -> NDArray:
        """[sensors, SUMMARIES]: how far above what is expected each is, in its own unit. NaN for a missing sensor."""
        centers, spreads, factors = self._arrays
        return np.asarray(factors.misses(((_watched(summaries) - centers) / spreads)[None])[0] * spreads)

    def evidence(self, summaries: NDArray) -> tuple[NDArray, NDArray]:
        """For each sensor, what it adds to the log-odds of a fault, and the summary that shows that best.

        A faulty part upsets several sensors a little, so the evidence is made to be summed. A usual sensor adds next to
        nothing, and a missing one nothing.
        """
        deviations = np.fmax(np.abs(self.misses(summaries)) / self._tolerances, 0)
        # A part follows the level and the slope, and is named only where it stands out from them.
        return _evidence(deviations), (deviations / (1 + _IS_PART)).argmax(axis=1)

    @cached_property
    def _arrays(self) -> tuple[NDArray, NDArray, "_Factors"]:
        return np.array(self.centers), np.array(self.spreads), _Factors(np.array(self.loadings))

    @cached_property
    def _tolerances(self) -> NDArray:
        return np.array(self.tolerances)


class _Factors:
    def __init__(self, loadings: NDArray) -> None:
        self.loadings = loadings
        self._pulls = loadings / (1 - np.square(loadings).sum(axis=0)).clip(_LEAST_UNEXPLAINED)
        own = np.einsum("fsw,gsw->sfg", loadings, self._pulls)
        precisions = np.eye(len(loadings)) + own.sum(axis=0) - own  # of the factors, given all sensors but one
        self._answers = np.linalg.solve(precisions, loadings.transpose(1, 0, 2))

    @classmethod
    def fit(cls, standard: NDArray, count: int) -> Self:
        table = standard.reshape(len(standard), -1) / len(standard) ** 0.5
        if len(table) < table.shape[1]:  # the smaller of the two products is far quicker than an SVD
            loadings = np.linalg.eigh(table @ table.T)[1].T[::-1][:count] @ table
        else:
            variances, directions = np.linalg.eigh(table.T @ table)
            loadings = (directions * variances.clip(0) ** 0.5).T[::-1][:count]
        return cls(loadings.reshape(-1, *standard.shape[1:]).round(2) + 0.0)

    def misses(self, standard: NDArray) -> NDArray:
        """[runs, sensors, SUMMARIES]. A wild sensor counts as a rather odd one, or the others would look wrong too."""
        evidence = np.einsum("rsw,fsw->rsf", np.where(np.isnan(standard), 0, standard.clip(-4, 4)), self._pulls)
        others = evidence.sum(axis=1, keepdims=True) - evidence
        return np.asarray(standard - np.einsum("rsf,sfw->rsw", others, self._answers))


class _Fit(NamedTuple):
    centers: NDArray
    spreads: NDArray
    loadings: NDArray
    tolerances: NDArray
    oddness: NDArray  # [runs]: of each, for factors that were fitted without it


def _without_faults(watched: NDArray) -> _Fit:
    """A log holds faulty runs too, and they would pass for usual. Each that is set aside may uncover another.

    Runs that are odd alike, such as those of a second product, vouch for each other and stay.
    """
    fewest, fit = max(LEAST_RUNS, int((1 - _MOST_FAULTY) * len(watched))), _fit(watched)
    for _ in range(_ROUNDS):
        is_kept = (fit.oddness <= _FAULTY) | (fit.oddness.argsort().argsort() < fewest)
        if is_kept.all() or np.isnan(watched[is_kept]).all(axis=0).any():
            break
        fit = _fit(watched := watched[is_kept])
    return fit


def _fit(watched: NDArray) -> _Fit:
    ends = (_quantile(watched, share, method) for share, method in ((_TAMED, "higher"), (1 - _TAMED, "lower")))
    tame = watched.clip(*ends)
    centers = np.nanmean(tame, axis=0)
    least = _least_change(centers)
    spreads = _rounded(np.maximum(np.nanstd(tame, axis=0), least))
    grid = round_step(spreads / 50)
    centers = _rounded((centers / grid).round() * grid, 15)

    standard, tame = (watched - centers) / spreads, np.nan_to_num((tame - centers) / spreads)
    factors, misses = min(_MOST_FACTORS, len(tame) // LEAST_RUNS), np.empty_like(standard)
    for fold in range(_FOLDS):
        is_left_out = np.arange(len(tame)) % _FOLDS == fold
        misses[is_left_out] = _Factors.fit(tame[~is_left_out], factors).misses(standard[is_left_out])
    sizes = np.abs(misses) * spreads
    often, seldom = (_quantile(sizes, share) / n for share, n in _DEVIATIONS.items())
    tolerances = _rounded(np.maximum(seldom.clip(often, _MOST_WIDENING * often), least))
    # Not by the widened ones, behind which a fault that came twice would hide.
    oddness = (_evidence(np.fmax(sizes / np.maximum(often, least), 0)) - USUAL_EVIDENCE).sum(axis=1)
    return _Fit(centers, spreads, _Factors.fit(tame, factors).loadings, tolerances, oddness)


def _quantile(table: NDArray, share: float, method: Any = "linear") -> NDArray:
    """Over runs. NumPy's way around gaps is slow."""
    return np.asarray((np.nanquantile if np.isnan(table).any() else np.quantile)(table, share, axis=0, method=method))


def _evidence(deviations: NDArray) -> NDArray:
    """From [..., sensors, SUMMARIES] to [..., sensors]."""
    surprises = (_FREEDOM + 1) / 2 * np.log1p(deviations**2 / _FREEDOM)
    odds = np.logaddexp.reduce(surprises + np.log(_AFFECTED * _FAULTS), axis=-1)
    return np.asarray(np.logaddexp(np.log1p(-_AFFECTED), odds).clip(0))


def _watched(summaries: NDArray) -> NDArray:
    """Extremes count from the level, so that they show spikes and a shift is called one."""
    watched = summaries.copy()
    watched[..., EXTREMES] -= watched[..., :1]
    return watched


def _least_change(centers: NDArray) -> NDArray:
    """What counts as one deviation of a summary that never varied."""
    least = np.maximum(1e-5 * np.abs(centers[:, :1]), 0.01 * centers[:, 1:2]).clip(1e-30).repeat(len(SUMMARIES), axis=1)
    least[:, TIMING] = 0.5
    return np.asarray(least)


def _rounded(table: NDArray, digits: int = 2) -> NDArray:
    return np.asarray(np.vectorize(significant)(table, digits))
