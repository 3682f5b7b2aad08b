"""How a numeric field's values become model inputs, and how predicted bins become values again."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

_TARGET_BINS = 24
LINEAR_SPREADS = 3.0  # scaled values are linear this far from the centre, then grow like a logarithm, without bound
_SAMPLE_LEVELS = (np.arange(8) + 0.5) / 8


@dataclass(frozen=True)
class NumberScale:
    """The bins and the scaling fitted to one field.

    Bin i + 1 held training values from `lows[i]` to `highs[i]`; a common round value has a bin to itself. The first
    and last bins are the open tails below and above everything seen in training. `samples[i]` are that bin's training
    values at evenly spaced ranks; older checkpoints have none.
    """

    lows: list[float]
    highs: list[float]
    center: float
    spread: float
    samples: list[list[float]] = field(default_factory=list)

    @classmethod
    def fit(cls, numbers: ArrayLike, counts: ArrayLike) -> "NumberScale":
        distinct, inverse = np.unique(np.asarray(numbers, dtype=float), return_inverse=True)
        weights = np.bincount(inverse, np.asarray(counts, dtype=float))
        starts = _bin_starts(weights)
        ends = np.append(starts[1:], len(distinct)) - 1
        # A wild value must not set the scale.
        limits = np.quantile(distinct, [0.005, 0.995], weights=weights, method="inverted_cdf")
        tame = np.clip(distinct, *limits) if limits[0] < limits[1] else distinct
        center = float(np.average(tame, weights=weights))
        spread = float(np.sqrt(np.average((tame - center) ** 2, weights=weights))) if len(distinct) > 1 else 0.0
        ranks = (np.cumsum(weights) - weights)[starts, None] + np.outer(
            np.add.reduceat(weights, starts), _SAMPLE_LEVELS
        )
        samples = distinct[np.searchsorted(np.cumsum(weights), ranks)].tolist()
        return cls(distinct[starts].tolist(), distinct[ends].tolist(), center, spread or abs(center) or 1.0, samples)

    @property
    def offset(self) -> float:
        """The centre in spreads, which a sum of scaled values needs in order to count from zero."""
        return self.center / self.spread

    def bins(self, numbers: NDArray) -> NDArray:
        return np.searchsorted(self._edges, numbers, side="right")

    def ranks(self, numbers: NDArray) -> NDArray:
        """Places from 0 to 1 in which the bins are evenly spaced: fine where values are dense."""
        return np.interp(numbers, *self._rank_knots)

    def scale(self, numbers: NDArray | float) -> NDArray:
        return (LINEAR_SPREADS * np.arcsinh((numbers - self.center) / self.spread / LINEAR_SPREADS)).astype("float32")

    def invert(self, scaled: NDArray | float) -> NDArray:
        return self.center + self.spread * LINEAR_SPREADS * np.sinh(np.asarray(scaled, dtype=float) / LINEAR_SPREADS)

    def unscale(self, scaled: float) -> float:
        """The shortest decimal number that scales to `scaled`, which is the number as it was typed."""
        number = float(self.invert(scaled))
        candidates = (0.0, *(float(f"{number:.{digits}g}") for digits in range(1, 13)))
        return next((short for short in candidates if self.scale(np.float64(short)) == np.float32(scaled)), number)

    def quantile(self, probabilities: NDArray, level: ArrayLike) -> NDArray:
        """The value with `level` of each distribution below it: [..., bins] to [...], or to [..., levels]."""
        below = np.cumsum(probabilities.repeat(len(_SAMPLE_LEVELS), axis=-1), axis=-1, dtype=float)[..., :-1]
        chosen = np.less.outer(below / len(_SAMPLE_LEVELS), level).sum(axis=probabilities.ndim - 1)
        return self.bin_values.ravel()[chosen]

    @cached_property
    def bin_values(self) -> NDArray:
        """[bins, 8]: equally likely values of each bin, in order. Those of the tails thin out over a spread."""
        below = self.lows[0] + self.spread * np.log(_SAMPLE_LEVELS)
        if self.lows[0] >= 0:  # such a field may well have no negative values
            below = np.maximum(below, self.lows[0] * _SAMPLE_LEVELS)
        above = self.highs[-1] - self.spread * np.log1p(-_SAMPLE_LEVELS)
        return np.vstack([below, self.samples or self._even_samples(), above])

    def _even_samples(self) -> NDArray:
        lows, highs = np.array(self.lows), np.array(self.highs)
        if len(lows) > 4:  # an outer bin ends at the wildest value, and most of it lies near its neighbours
            lows[0], highs[-1] = max(lows[0], 2 * highs[0] - highs[4]), min(highs[-1], 2 * lows[-1] - lows[-5])
        return lows[:, None] + np.outer(highs - lows, _SAMPLE_LEVELS)

    @cached_property
    def _edges(self) -> NDArray:
        between = (np.array(self.highs[:-1]) + np.array(self.lows[1:])) / 2
        return np.concatenate([self.lows[:1], between, [np.nextafter(self.highs[-1], np.inf)]])

    @cached_property
    def _rank_knots(self) -> tuple[NDArray, NDArray]:
        middles = (np.array(self.lows) + np.array(self.highs)) / 2
        knots = np.unique([self.lows[0], *middles, self.highs[-1]])
        return knots, np.linspace(0, 1, len(knots))


def _bin_starts(counts: NDArray) -> NDArray:
    """Where each bin begins among the sorted distinct values."""
    if len(counts) <= _TARGET_BINS:
        return np.arange(len(counts))
    # A value that overfills a bin counts as one bin, which leaves more bins for the rest.
    size = counts.sum() / _TARGET_BINS
    for _ in range(_TARGET_BINS):
        size = np.minimum(counts, size).sum() / _TARGET_BINS
    alone = counts >= size
    filled = np.floor((np.cumsum(np.minimum(counts, size)) - 0.5) / size)
    return np.flatnonzero(np.append(True, (np.diff(filled) > 0) | alone[1:] | alone[:-1]))
