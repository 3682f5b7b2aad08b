"""Outcomes as the user gives them, and as the numbers that a model trains on."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.values import infer_unit, is_absent, read_number

from ..subsets import subset

Outcome = dict[str, Any]  # an entry of `RecipeNetConfig.outcomes`

_MAX_CLASSES = 200


class Targets(NamedTuple):
    outcomes: list[Outcome]  # each has a "name", and a "unit" or class "labels"
    values: NDArray  # [recipes, outcomes]: a number or the index of a class; NaN where missing or weightless
    weights: NDArray  # [recipes]

    def select(self, indices: NDArray) -> "Targets":
        return Targets(self.outcomes, self.values[indices], self.weights[indices])


def measured(recipes: Any, names: Sequence[str]) -> tuple[Sequence[Any], dict[str, list[Any]], list[float]]:
    """The recipes that can teach or score, a column for each outcome, and the weights. Others are not measured yet."""
    indices, weights, columns = [], [], {name: list[Any]() for name in names}
    for index, recipe in enumerate(recipes):
        if recipe["outcomes"] and recipe.get("weight", 1):
            indices.append(index)
            weights.append(recipe.get("weight", 1.0))
            for name, column in columns.items():
                column.append(recipe["outcomes"].get(name))
    return subset(recipes, np.array(indices, int)), columns, weights


def read_targets(
    columns: Mapping[str, Sequence[Any]],
    weights: Any = None,
    classes: Collection[str] = (),
    numbers: Collection[str] = (),
) -> Targets:
    """Outcomes are numbers or classes as named; otherwise words, and a column of only 0 and 1, are classes."""
    outcomes, values = [], []
    for name, column in columns.items():
        column = [
            None if is_absent(value) else value.item() if isinstance(value, np.generic) else value for value in column
        ]
        if any(isinstance(value, list | dict) for value in column):
            raise RecipeError(f"The outcome {quote(name)} holds lists. Give each part a column of its own.")
        counts = Counter(value for value in column if value is not None)
        if not counts:
            raise RecipeError(f"No recipe has a value for the outcome {quote(name)}. Fill it in or leave it out.")
        unit = infer_unit(counts)
        is_class = name in classes or (name not in numbers and (unit is None or set(counts) == {0, 1}))
        outcome, encoded = _classes(name, column, counts) if is_class else _numbers(name, column, unit or "")
        if len(np.unique(encoded[~np.isnan(encoded)])) < 2:
            raise RecipeError(
                f"The outcome {quote(name)} is always {quote(next(iter(counts)))}: there is nothing to learn."
            )
        outcomes.append(outcome)
        values.append(encoded)
    weights = np.ones(len(values[0])) if weights is None else np.asarray(weights, dtype=float)
    if weights.shape != values[0].shape or not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise RecipeError("Weights must be one finite number a recipe, none negative and not all zero.")
    return Targets(outcomes, np.where(weights[:, None] > 0, np.column_stack(values), np.nan), weights)


def split_outputs(outcomes: Sequence[Outcome], outputs: NDArray) -> list[NDArray]:
    """A model's outputs [..., labels], outcome by outcome: [...] for a number, and [..., classes] for a class."""
    parts = np.split(outputs, np.cumsum([len(outcome.get("labels", "_")) for outcome in outcomes])[:-1], axis=-1)
    return [part if "labels" in outcome else part[..., 0] for outcome, part in zip(outcomes, parts, strict=True)]


def _numbers(name: str, column: list[Any], unit: str) -> tuple[Outcome, NDArray]:
    numbers = np.full(len(column), np.nan)
    for index, value in enumerate(column):
        try:
            numbers[index] = np.nan if value is None else read_number(value, unit)
        except RecipeError as error:
            raise RecipeError(f"Recipe {index + 1}, outcome {quote(name)}: {error}") from None
    return {"name": name, "unit": unit}, numbers


def _classes(name: str, column: list[Any], counts: Counter[Any]) -> tuple[Outcome, NDArray]:
    if len(counts) > _MAX_CLASSES:
        raise RecipeError(
            f"The outcome {quote(name)} has {len(counts):,} different values that are not numbers, and the limit is "
            f"{_MAX_CLASSES} classes. Check that this is the right column."
        )
    whole = (int(label) if isinstance(label, float) and label.is_integer() else label for label in counts)
    labels = sorted(whole, key=lambda label: (isinstance(label, str), label))
    index = {label: position for position, label in enumerate(labels)}
    return {"name": name, "labels": labels}, np.array([index.get(value, np.nan) for value in column], dtype=float)
