"""Findings in traces: the sensors that read otherwise than in training, given the step's other sensors."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeling_recipenet.recipe_text import Recipe
from modeling_recipenet.sensor_fitting import SensorSurvey
from modeling_recipenet.sensors import DURATION, Measured, Sensors, table_of
from modeling_recipenet.trace import TIMING
from modeling_recipenet.trace_monitor import WATCHED, Monitor
from modeling_recipenet.vocabulary import UNNAMED_OPERATION

from ..recipes.subsets import sample
from ..recipes.unseen import operation_of
from .answers import Condition, Finding, as_value

_FREEDOM = 8  # of the Student's t that turns deviations into log-odds. Sensors have heavier tails than a bell curve.
_SILENT = 12.0  # the surprise of a sensor without readings
_RANGE_DEVIATIONS = 1.28  # on each side of an 80% range
_FOLDS = 5
_MOST_RUNS = 1000


def trace_findings(recipe: Recipe, sensors: Sensors, threshold: float) -> Iterator[Finding]:
    """At most one for each sensor of each step."""
    for step, slot, monitor in _watched_steps(recipe, sensors):
        operation = operation_of(slot.others)
        where = "" if operation == UNNAMED_OPERATION else f"{operation}, "
        table, surprises = _surprises(slot, monitor)
        for row in np.flatnonzero(surprises.max(axis=1) > threshold).tolist():
            name, column = monitor.sensors[row], int(surprises[row].argmax())
            value, expected, message = None, None, f"{name}: no readings, though nearly every run has them."
            if name in slot.watched:
                unit = "s" if name == DURATION else "%" if column == TIMING else sensors.units[name]
                value, expected = _beside_expected(monitor, table, (row, column), unit)
                about = "duration" if name == DURATION else f"{name}: {WATCHED[column]}"
                message = f"{about} {value}, where {expected.usual} is usual."
            yield Finding(step, name, "trace", value, float(surprises[row, column]), expected, where + message)


def trace_surprise(recipe: Recipe, sensors: Sensors) -> float:
    """That of the recipe's first finding under any threshold."""
    found = (_surprises(slot, monitor)[1].max() for _, slot, monitor in _watched_steps(recipe, sensors))
    return float(max(found, default=-math.inf))


def cross_validated_surprises(recipes: Sequence[Any], clusters: NDArray, sensors: Sensors) -> list[float]:
    """Each run's `trace_surprise` for monitors that saw none of its cluster. They are cheap, so every run can count."""
    chosen, indices = sample(recipes, _MOST_RUNS)
    folds, found = np.unique(clusters[indices], return_inverse=True)[1] % _FOLDS, []
    for fold in range(_FOLDS):
        survey = SensorSurvey(Sensors(sensors.units, sensors.also_fields))
        others = [recipe for recipe, own in zip(chosen, folds, strict=True) if own != fold]
        list(survey.without_traces(others))
        fitted = survey.sensors(sensors.also_fields)
        found += [trace_surprise(chosen[index], fitted) for index in np.flatnonzero(folds == fold)]
    return found


def _watched_steps(recipe: Recipe, sensors: Sensors) -> Iterator[tuple[int, Measured, Monitor]]:
    for step, slot in enumerate(sensors.measured(recipe) if sensors else ()):
        if slot.traces and (monitor := sensors.monitor(slot.key)):
            yield step, slot, monitor


def _surprises(slot: Measured, monitor: Monitor) -> tuple[NDArray, NDArray]:
    """The summaries of the monitor's sensors, and the surprise [sensors, WATCHED] of each."""
    table = table_of(slot.watched, monitor.sensors)
    surprises = (_FREEDOM + 1) / 2 * np.log1p(monitor.oddness(table) ** 2 / _FREEDOM)
    surprises[[name in monitor.required and name not in slot.watched for name in monitor.sensors]] = _SILENT
    return table, surprises


def _beside_expected(monitor: Monitor, table: NDArray, at: tuple[int, int], unit: str) -> tuple[Any, Condition]:
    tolerance = monitor.tolerances[at[0]][at[1]]
    typical, reach = table[at] - monitor.misses(table)[at], _RANGE_DEVIATIONS * tolerance
    floor = 0 if WATCHED[at[1]] in ("spread", "noise", "timing") else -math.inf
    numbers = (table[at], typical, typical - reach, typical + reach)
    value, *expected = (round(float(max(n, floor)), 1 - math.floor(math.log10(tolerance))) + 0.0 for n in numbers)
    return as_value(value, unit), Condition(expected[0], expected[1], expected[2], unit)
