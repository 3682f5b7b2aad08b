"""What to expect of the proposed runs: each outcome with its interval, and the chance of beating the best so far."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .acquisition import front
from .goals import YES, Goals, Requirement
from .measures import Measure
from .surrogate import Surrogate

LEVEL = 0.9
_DRAWS = 2000
_OPTIMISM = 0.2  # in deviations: a candidate is chosen partly because the model errs in its favour
_TAILS = stats.t(5)  # real results surprise more often than a normal curve allows


class Prediction(NamedTuple):
    """In the outcome's unit. For a class, all three are probabilities of the wanted one."""

    value: float
    low: float
    high: float


def predict(measure: Measure, surrogate: Surrogate, points: NDArray) -> list[Prediction]:
    means, variances = surrogate.marginal(points)
    ends = np.array([0, -1, 1])[:, None] * _TAILS.ppf((1 + LEVEL) / 2)
    if measure.number is None:
        leads = (means - measure.standard(YES.low)) / surrogate.widening
        found = _TAILS.cdf((leads + ends * np.sqrt(variances)) / np.sqrt(surrogate.noise))
        found[0] = _TAILS.cdf(leads / np.sqrt(variances + surrogate.noise))
        found[1], found[2] = found.min(axis=0), found.max(axis=0)
    else:
        found = measure.natural(means + ends * surrogate.widening * np.sqrt(variances + surrogate.noise))
    return [_rounded(*column) for column in found.T.tolist()]


def chances(
    goals: Goals, surrogates: dict[Measure, Surrogate], points: NDArray, rivals: NDArray, random: np.random.Generator
) -> list[float]:
    """That a measurement meets every requirement, and that none of the runs `rivals` is as good in every goal."""
    results = {}
    for measure in goals.measures:
        surrogate = surrogates[measure]
        means, variances = surrogate.marginal(points)
        scores = _TAILS.rvs((_DRAWS, 1), random) - _OPTIMISM * measure.direction
        errors = scores * surrogate.widening * np.sqrt(variances + surrogate.noise)
        drawn = measure.natural(means + errors)
        results[measure] = drawn if measure.number else YES.passes(drawn) * 1.0
    merits = np.stack([goal.merit(goal.measure.standard(results[goal.measure])) for goal in goals.goals], axis=-1)
    wins = np.ones(merits.shape[:2], bool)
    is_number = np.array([goal.measure.number is not None for goal in goals.goals])
    for rival in goals.merits[rivals][front(goals.merits[rivals])] if is_number.any() else ():
        wins &= (merits > rival + 1e-9).any(axis=-1)
    # A class cannot be beaten, only had.
    classes = [Requirement(goal.measure, YES) for goal in goals.goals if not is_number.any()]
    for measure, allowed in (*goals.requirements, *classes):
        wins &= allowed.passes(results[measure])
    return wins.mean(axis=0).round(3).tolist()


def _rounded(value: float, low: float, high: float) -> Prediction:
    """To the digits that the interval leaves meaningful."""

    def short(number: float) -> float:
        size = min(high - low, abs(number) or math.inf)
        return round(number, 2 - math.floor(math.log10(size))) if size > 1e-300 else number

    return Prediction(short(value), short(low), short(high))
