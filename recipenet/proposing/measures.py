"""What is modelled of the runs: a numeric outcome, or whether a run had a class, or worked at all."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from modeling_recipenet.outcome_types import NumberOutcome
from modeling_recipenet.values import FAILED, infer_unit, is_absent

from ..outcomes.scales import scaled
from ..outcomes.targets import encode

_FAR = 3.0  # times the furthest run: the long side of an interval ends there


def has_failed(value: Any) -> bool:
    return isinstance(value, str) and value.strip().casefold() == FAILED


def unit_of(column: Sequence[Any]) -> str | None:
    """None for classes."""
    given = Counter(value for value in column if not is_absent(value) and not has_failed(value))
    return infer_unit(given) if given else ""


@dataclass(eq=False)
class Measure:
    name: str
    values: NDArray  # [runs], NaN where there is none. Without `number`, 1 for yes and 0 for no.
    number: NumberOutcome | None = None
    question: str = ""  # that 1 answers with yes, such as "grade = high"
    direction: int = 0  # 1 if more is better and -1 if less is

    @classmethod
    def of_numbers(cls, name: str, column: Sequence[Any], unit: str) -> Self:
        outcome = NumberOutcome(name=name, unit=unit)
        values, limits = encode(outcome, [None if has_failed(value) else value for value in column])
        # Below a detection limit, the usual stand-in is half of it.
        values = np.where((limits < 0) & (values > 0), values / 2, np.nextafter(values, values + limits * abs(values)))
        known = values[~np.isnan(values)]
        return cls(name, values, scaled(outcome, known) if len(known) else outcome)

    @cached_property
    def rows(self) -> NDArray:
        return np.flatnonzero(~np.isnan(self.values))

    @property
    def varies(self) -> bool:
        return len(np.unique(self.values[self.rows])) > 1

    def standard(self, values: Any) -> NDArray:
        """On the scale that is modelled, where the runs have mean 0 and deviation 1."""
        mean, deviation = self._moments
        return (self._squeezed(np.asarray(values, float)) - mean) / deviation

    def natural(self, standard: NDArray) -> NDArray:
        middle, spread = self._middle_and_spread
        on_scale = middle + spread * self.distances(standard)
        return self.number.from_scale(on_scale) if self.number else on_scale

    def distances(self, standard: NDArray) -> NDArray:
        """From the median, in spreads that are equal throughout."""
        (mean, deviation), width = self._moments, self._linear_width
        squeezed = standard * deviation + mean
        most = np.arcsinh(_FAR * self._furthest / width)
        return np.where(self._is_squeezed(squeezed), width * np.sinh((squeezed / width).clip(-most, most)), squeezed)

    @property
    def _linear_width(self) -> float:
        return 1.0 if self.direction else 3.0

    def _is_squeezed(self, distances: NDArray) -> NDArray:
        return (np.sign(distances) * self.direction <= 0) & (self.number is not None)

    def _on_scale(self, values: NDArray) -> NDArray:
        return self.number.to_scale(values) if self.number else values

    def _squeezed(self, values: NDArray) -> NDArray:
        """How bad the bad runs were matters little, and one disaster must not flatten the good ones."""
        middle, spread = self._middle_and_spread
        distances = (self._on_scale(values) - middle) / spread
        width = self._linear_width
        return np.where(self._is_squeezed(distances), width * np.arcsinh(distances / width), distances)

    @cached_property
    def _middle_and_spread(self) -> tuple[float, float]:
        known = self._on_scale(self.values[self.rows])
        middle = float(np.median(known))
        better = known[(known - middle) * self.direction >= 0]
        spread = math.sqrt(np.mean((better - middle) ** 2)) if self.direction else 1.5 * np.median(abs(known - middle))
        return middle, float(spread) or float(known.std()) or abs(middle) / 4 or 0.25

    @cached_property
    def _furthest(self) -> float:
        middle, spread = self._middle_and_spread
        return max(1.0, float(abs(self._on_scale(self.values[self.rows]) - middle).max()) / spread)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        squeezed = self._squeezed(self.values[self.rows])
        return float(squeezed.mean()), float(squeezed.std()) or 1.0
