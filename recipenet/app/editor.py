"""A recipe as the cells of the page's table, and back."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from modeling_recipenet import RecipeError, RecipeNetTokenizer, parse_recipe
from modeling_recipenet.errors import quote
from modeling_recipenet.kinds import Field
from modeling_recipenet.recipe import LIST_TYPES, PlacedError, slots_of
from modeling_recipenet.recipe_text import OPERATION, Recipe, format_value
from modeling_recipenet.values import MASK, parse_plain_numbers
from modeling_recipenet.vocabulary import Vocabulary

from ..assistant.answers import as_value
from ..assistant.conditions import reading_order
from ..assistant.naming import as_text

HIDDEN = "?"  # quicker to type than [MASK]
_ALWAYS_SHOWN = 7  # a model with more fields shows those in use


class Mark(NamedTuple):
    """A cell to point at."""

    step: int
    field: str
    kind: str  # "error" or "finding"
    message: str


def to_cell(value: Any, field: Field | None) -> str:
    if isinstance(value, LIST_TYPES) or (field and field.is_list and value != MASK):
        listed = format_value(value if isinstance(value, LIST_TYPES) else [value])
        return listed[1:-1] if field and field.is_list else listed
    return HIDDEN if value == MASK else as_text(value)


def from_cells(cells: Mapping[str, Any], vocabulary: Vocabulary) -> tuple[Recipe, list[Mark]]:
    """`cells` is a recipe whose values are the texts of cells."""
    slots: list[dict[str, Any]] = []
    errors = []
    for step, texts in enumerate(slots_of(dict(cells))):
        slots.append(values := {})
        for name, text in texts.items():
            try:
                if text := text.strip():
                    values[name] = _from_cell(text, known_field(name, vocabulary))
            except RecipeError:
                message = (
                    f"{quote(text)} is not a list. Part its items with commas, and quote one that holds , = or [ ]."
                )
                errors.append(Mark(step, name, "error", message))
    return {"fields": slots[0], "steps": slots[1:], "finished": bool(cells["finished"])}, errors


def errors_in(recipe: Recipe, tokenizer: RecipeNetTokenizer) -> Iterator[Mark]:
    """Every cell that the tokenizer refuses, in its words. Left to itself, it stops at the first."""
    for step, values in enumerate(slots_of(recipe)):
        for name, value in values.items():
            alone = {"steps": [{OPERATION: MASK, name: value}]} if step else {"fields": {name: value}, "steps": []}
            try:
                tokenizer.encoders[True]([alone])
            except PlacedError as error:
                yield Mark(step, name, "error", error.problem[0].upper() + error.problem[1:])


def columns(slots: Iterable[Mapping[str, Any]], fields: list[Field], wanted: list[str]) -> tuple[list[str], list[str]]:
    """The fields to show, and the others."""
    known = [field.name for field in sorted(fields, key=reading_order)]
    used = dict.fromkeys(name for slot in slots for name in slot)
    shown = [name for name in known if len(known) <= _ALWAYS_SHOWN or name in used or name in wanted]
    return shown + [name for name in used if name not in (OPERATION, *known)], [n for n in known if n not in shown]


def known_field(name: str, vocabulary: Vocabulary) -> Field | None:
    index = vocabulary.field_index.find(name)
    return None if index is None else vocabulary.fields[index]


def _from_cell(text: str, field: Field | None) -> Any:
    if text == HIDDEN or text.upper() == MASK:
        return MASK
    if field and field.scale:
        if numbers := parse_plain_numbers([text]):
            return as_value(numbers[0], field.unit)
    elif field and (field.is_list or (text.startswith("[") and text.endswith("]"))):
        listed = parse_recipe(f"items={text if text.startswith('[') else f'[{text}]'}")
        if listed["steps"] or len(listed["fields"]) > 1:
            raise RecipeError("the cell holds more than a list.")
        return listed["fields"]["items"]
    return text
