"""Recipes under the model's own spellings, so that an answer can be matched with what the user wrote."""

from collections.abc import Mapping
from typing import Any

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.recipe import LIST_TYPES, is_operation_key, items_of, slots_of
from modeling_recipenet.recipe_text import OPERATION, Recipe
from modeling_recipenet.values import is_absent
from modeling_recipenet.vocabulary import UNNAMED_OPERATION, Vocabulary


def named_recipe(recipe: Recipe, vocabulary: Vocabulary) -> Recipe:
    """A copy without absent values, whose steps begin with their operations. Unknown names stay as they are."""
    steps = [{OPERATION: UNNAMED_OPERATION} | _named(step, vocabulary, True) for step in recipe["steps"]]
    return {**recipe, "fields": _named(recipe["fields"], vocabulary, False), "steps": steps}


def as_text(value: Any) -> str:
    """A value for a person to read."""
    if isinstance(value, LIST_TYPES):
        return ", ".join(map(as_text, value))
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def count_values(recipe: Recipe) -> int:
    """Operations and the items of lists count too."""
    return sum(1 for slot in slots_of(recipe) for value in slot.values() for _ in items_of(value))


def _named(fields: Mapping[str, Any], vocabulary: Vocabulary, is_step: bool) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, LIST_TYPES):
            items = [item for item in value if not is_absent(item)]
            value = items if len(items) > 1 else next(iter(items), None)
        if is_absent(value):
            continue
        if is_step and is_operation_key(name):
            index = vocabulary.operation_index.find(value)
            named[OPERATION] = value if index is None else vocabulary.operations[index]
        else:
            index = vocabulary.field_index.find(name)
            own_name = name if index is None else vocabulary.fields[index].name
            if own_name in named:
                raise RecipeError(f"{quote(name)} is given twice in one step, in two spellings. Keep one.")
            named[own_name] = value
    return named
