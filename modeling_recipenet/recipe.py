"""What a recipe is: the forms that are accepted, and the one form that the rest of the code reads."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .errors import RecipeError, nearest_known, quote
from .recipe_text import OPERATION, Recipe, parse_recipe
from .spelling import tidy

MAX_STEPS = 4096
MAX_VALUES_PER_STEP = 4096

_KEYS = frozenset(
    {"steps", "fields", "finished", "id", "group", "outcomes", "fold", "time", "weight", "label", "labels"}
)
LIST_TYPES = (list, tuple, np.ndarray)


class PlacedError(RecipeError):
    """A problem in one recipe. Steps count from 1; step 0 holds the fields of the whole recipe."""

    def __init__(self, problem: str, recipe: Any = None, index: int = 0, step: int = 0, field: Any = None) -> None:
        super().__init__(problem)
        self.problem, self.index, self.step, self.field = problem, index, step, field
        self.name = recipe.get("id") if isinstance(recipe, Mapping) else None

    def __str__(self) -> str:
        parts = [f"Recipe {self.index + 1 if self.name is None else quote(self.name)}"]
        if self.step:
            parts.append(f"step {self.step}")
        if self.field is not None:
            parts.append(quote(self.field))
        return f"{', '.join(parts)}: {self.problem}"


def as_recipe(recipe: Any) -> Recipe:
    """A dict with `steps` (all dicts) and `fields`, from a recipe dict, a bare list of steps or a line of text."""
    if isinstance(recipe, str):
        recipe = parse_recipe(recipe)
    elif isinstance(recipe, LIST_TYPES):
        recipe = {"steps": recipe}
    if not isinstance(recipe, Mapping) or not isinstance(recipe.get("steps"), LIST_TYPES):
        raise RecipeError(
            f'{quote(recipe)} is not a recipe. Give a dict with "steps", a list of steps or a line of text.'
        )
    if not _KEYS.issuperset(recipe):
        key = next(str(key) for key in recipe if key not in _KEYS)
        raise RecipeError(
            f'{quote(key)} is not a part of a recipe. {nearest_known(key, _KEYS)} Inputs belong under "fields".'
        )
    fields = recipe.get("fields") or {}
    if not isinstance(fields, Mapping):
        raise RecipeError(f'"fields" is {quote(fields)}, but must be a dict of names and values.')
    if len(recipe["steps"]) > MAX_STEPS:
        raise RecipeError(f"it has {len(recipe['steps']):,} steps, and the limit is {MAX_STEPS:,}. Split the recipe.")
    steps = [step if type(step) is dict else _as_step(step) for step in recipe["steps"]]
    return {**recipe, "fields": fields, "steps": steps}


def as_recipes(recipes: Iterable[Any], first_index: int = 0) -> Iterable[Recipe]:
    """`as_recipe` for each, with errors that say which one."""
    for index, recipe in enumerate(recipes, first_index):
        try:
            yield as_recipe(recipe)
        except RecipeError as error:
            raise PlacedError(str(error), recipe, index) from None


def slots_of(recipe: Recipe) -> list[dict[str, Any]]:
    """The recipe's own fields and then its steps, so that a step's number is its index."""
    return [recipe["fields"], *recipe["steps"]]


def items_of(value: Any) -> Iterable[Any]:
    return value if isinstance(value, LIST_TYPES) else (value,)


def is_columns(value: Any) -> bool:
    """Whether this is a batch of recipes by column: its "steps" are lists of steps."""
    steps = value.get("steps") if isinstance(value, Mapping) else None
    return isinstance(steps, list) and bool(steps) and isinstance(steps[0], list)


def rows_of(columns: Mapping[str, Sequence[Any]]) -> list[Recipe]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def is_one_recipe(value: Any) -> bool:
    """Tell a recipe from a batch. A list is one recipe when it holds a step's dict; a list of texts is a batch."""
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return True
    return isinstance(value, Sequence) and any(isinstance(item, Mapping) and "steps" not in item for item in value)


@lru_cache(maxsize=8192)
def is_operation_key(name: object) -> bool:
    return tidy(name).casefold() == OPERATION


def _as_step(step: Any) -> dict[str, Any]:
    if isinstance(step, str):
        return {OPERATION: step}
    if isinstance(step, Mapping):
        return dict(step)
    raise RecipeError(f'{quote(step)} is not a step. Write it as {{"operation": "Heating", "temperature": "80 °C"}}.')
