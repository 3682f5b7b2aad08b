"""Tokens back to a recipe."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from .kinds import Field
from .recipe_text import OPERATION, Recipe
from .stored_format import CLS_ID, END_ID, FIRST_OPERATION_ID, MASK_ID, PAD_ID, UNKNOWN_ID
from .values import MASK, UNKNOWN
from .vocabulary import UNNAMED_OPERATION, Vocabulary


def decode_recipe(vocabulary: Vocabulary, input_ids: Sequence[int], numbers: Sequence[float] | None = None) -> Recipe:
    """The recipe as the model reads it. Without `numbers`, a number is shown as the range of its bin."""
    operations = {MASK_ID: MASK, UNKNOWN_ID: UNKNOWN, **dict(enumerate(vocabulary.operations, FIRST_OPERATION_ID))}
    steps: list[dict[str, Any]] = [{}]  # the first holds the recipe's own fields
    named: Field | None = None
    for position, token in enumerate(input_ids):
        if token == MASK_ID and named is not None:
            _put(steps[-1], named, MASK)
        elif token in operations:
            steps.append({} if operations[token] == UNNAMED_OPERATION else {OPERATION: operations[token]})
        elif token not in (PAD_ID, CLS_ID, END_ID) and token < vocabulary.piece_ids[0]:
            index = bisect_right(vocabulary.name_ids, token) - 1
            field, offset = vocabulary.fields[index], token - vocabulary.name_ids[index]
            if offset == 0:
                named = field
                continue
            _put(steps[-1], field, field.decode(offset - 1, None if numbers is None else numbers[position]))
        named = None

    recipe: Recipe = {"fields": steps[0]} if steps[0] else {}
    recipe["steps"] = [MASK if step == {OPERATION: MASK} else step for step in steps[1:]]
    return {**recipe, "finished": True} if END_ID in input_ids else recipe


def _put(step: dict[str, Any], field: Field, value: Any) -> None:
    if field.name not in step:
        step[field.name] = [value] if field.is_list and value != MASK else value
    else:
        earlier = step[field.name]
        step[field.name] = [*earlier, value] if isinstance(earlier, list) else [earlier, value]
