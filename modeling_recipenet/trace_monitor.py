"""How far a step's traces are from the usual ones, given what the step's other sensors read.

The sensors of a step drift together, and a few factors describe that. Each sensor is compared with what the factors
say when only the other sensors set them, so a fault cannot explain itself away, and it has a sensor's name.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .grid import round_step, significant
from .trace import SUMMARIES, TIMING

WATCHED = SUMMARIES[:7]  # the parts would repeat the level and the slope
LEAST_RUNS = 10  # also for each factor, which must blend so many that it shows none of them
_MOST_FACTORS = 8
_MOST_RUNS = 2000
_FOLDS = 5
_SELDOM = 0.02
_USUAL = 0.95  # a few faulty runs among those of training move nothing
_USUAL_DEVIATIONS = 1.96
_LEAST_UNEXPLAINED = 0.02  # of a summary's variance
_EXTREMES = [WATCHED.index("lowest"), WATCHED.index("highest")]


@dataclass(frozen=True)
class Monitor:
    """For one step: an `operation` ("" for the recipe's own fields) and which `occurrence` of it, from 1.

    The tables are [sensors, WATCHED], and `loadings` [factors, sensors, WATCHED]. All are rounded averages over runs.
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
        summaries = summaries[np.random.default_rng(0).permutation(len(summaries))[:_MOST_RUNS]]
        watched = _watched(summaries)
        ends = (np.nanquantile(watched, q, axis=0, method=m) for q, m in ((0.02, "higher"), (0.98, "lower")))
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
        usual = np.nanquantile(np.abs(misses), _USUAL, axis=0) / _USUAL_DEVIATIONS
        tables = centers, spreads, _Factors.fit(tame, factors).loadings, _rounded(np.maximum(usual * spreads, least))
        lacking = np.isnan(watched[..., 0]).mean(axis=0)
        required = [name for name, share in zip(sensors, lacking, strict=True) if share <= _SELDOM]
        return cls(operation, occurrence, sensors, required, *(table.tolist() for table in tables))

    def misses(self, summaries: NDArray) -> NDArray:
        """[sensors, WATCHED]: how far above what is expected each is, in its own unit. NaN for a missing sensor."""
        centers, spreads, factors = self._arrays
        return np.asarray(factors.misses(((_watched(summaries) - centers) / spreads)[None])[0] * spreads)

    def oddness(self, summaries: NDArray) -> NDArray:
        """The sizes of the `misses` in standard deviations. 0 for a missing sensor."""
        return np.fmax(np.abs(self.misses(summaries)) / self._tolerances, 0)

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
        _, sizes, directions = np.linalg.svd(standard.reshape(len(standard), -1), full_matrices=False)
        loadings = (sizes[:, None] * directions)[:count] / len(standard) ** 0.5
        return cls(loadings.reshape(-1, *standard.shape[1:]).round(2) + 0.0)

    def misses(self, standard: NDArray) -> NDArray:
        """[runs, sensors, WATCHED]. A wild sensor counts as a rather odd one, or the others would look wrong too."""
        evidence = np.einsum("rsw,fsw->rsf", np.where(np.isnan(standard), 0, standard.clip(-4, 4)), self._pulls)
        others = evidence.sum(axis=1, keepdims=True) - evidence
        return np.asarray(standard - np.einsum("rsf,sfw->rsw", others, self._answers))


def _watched(summaries: NDArray) -> NDArray:
    """Extremes count from the level, so that they show spikes and a shift is called one."""
    watched = summaries[..., : len(WATCHED)].copy()
    watched[..., _EXTREMES] -= watched[..., :1]
    return watched


def _least_change(centers: NDArray) -> NDArray:
    """What counts as one deviation of a summary that never varied."""
    least = np.maximum(1e-5 * np.abs(centers[:, :1]), 0.01 * centers[:, 1:2]).clip(1e-30).repeat(len(WATCHED), axis=1)
    least[:, TIMING] = 0.5
    return np.asarray(least)


def _rounded(table: NDArray, digits: int = 2) -> NDArray:
    return np.asarray(np.vectorize(significant)(table, digits))
