"""Read a campaign's files, and tell the columns that are measured from those that are set."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from modeling_recipenet.errors import quote
from modeling_recipenet.recipe import slots_of
from modeling_recipenet.recipe_text import Recipe

from ..reading import Reading, ReadingOptions, is_frame, read
from .addresses import assignments
from .conditions import Condition
from .form import Form, form_of
from .goals import Wish, find_name

_MOST_LEVELS = 8  # a number with more, nearly all different, looks measured


@dataclass
class Sheet:
    reading: Reading
    options: ReadingOptions
    form: Form | None  # of the first file, if it is a table
    notes: list[str]


def needs_reading(source: Any) -> bool:
    first = source[0] if isinstance(source, list | tuple) and source else None
    is_file = isinstance(first, os.PathLike) or (isinstance(first, str) and os.path.exists(first))  # noqa: PTH110
    return is_file or isinstance(source, str | os.PathLike) or is_frame(source)


def read_runs(
    source: Any, options: ReadingOptions, wishes: Sequence[Wish], conditions: Sequence[Condition], vary: Any, fix: Any
) -> Sheet:
    files = source if isinstance(source, list | tuple) else [source]
    source = files[0] if len(files) == 1 else files
    options = replace(options, outcomes=list(dict.fromkeys([*(wish.name for wish in wishes), *options.outcomes])))
    reading, notes = read(source, options), []
    form = form_of(files[0], options)
    flagged = [
        *options.recipe_level,
        *options.step_level,
        *(name for name, _ in (*assignments(vary), *assignments(fix))),
    ]
    names = [name for name in _one_a_run(reading) if not any(find_name(given, [name]) for given in flagged)]
    required = {find_name(condition.name, names) for condition in conditions}
    if results := [name for name in names if _is_measured(name, name in required, reading, form)]:
        options = replace(options, outcomes=[*options.outcomes, *results])
        reading = read(source, options)
        notes.append(f"Read {', '.join(map(quote, results))} as measured. Pass --recipe-level for one that you set.")
    if inputs := [name for name in names if name in required and name not in results]:
        notes.append(f"Read {', '.join(map(quote, inputs))} as set by you. Pass --outcome for one that you measure.")
    return Sheet(reading, options, form, notes + _account(reading, ""))


def read_candidates(source: Any, options: ReadingOptions, sheet: Sheet | None, notes: list[str]) -> list[Recipe]:
    """As the runs were read. `notes` gains what was left out."""
    options = replace(options, outcomes=(), outcome_table=None, sheet=())
    reading = read(source, options, sheet.reading.schema if sheet else None)
    notes += _account(reading, " of the candidates")
    if reading.missing:
        notes.append(f"The candidates have no column for {', '.join(map(quote, reading.missing))}.")
    if reading.schema["roles"].get("recipe_id"):
        return reading.recipes
    return [{part: value for part, value in recipe.items() if part != "id"} for recipe in reading]  # row numbers


def _account(reading: Reading, whose: str) -> list[str]:
    return [
        *(f"Left out {quote(name)}{whose}: {why}" for name, why in reading.left_out.items() if why != "ignored"),
        *(f"{quote(name)}{whose}: {how}" for name, how in reading.notes.items()),
    ]


def _one_a_run(reading: Reading) -> list[str]:
    """The fields that could be outcomes."""
    is_flat = all(len(recipe["steps"]) <= 1 for recipe in reading.recipes)
    fields = reading.schema["fields"]
    return [f["name"] for f in fields if f["name"] != "operation" and (is_flat or f["level"] == "recipe")]


def _is_measured(name: str, is_required: bool, reading: Reading, form: Form | None) -> bool:
    """People write results after settings, and leave them empty until a run is done. Settings have few levels."""
    cells = [next((slot[name] for slot in slots_of(recipe) if name in slot), None) for recipe in reading.recipes]
    pending = [cell for cell, recipe in zip(cells, reading.recipes, strict=True) if not recipe["outcomes"]]
    given = [str(cell) for cell in cells if cell is not None]
    is_number = any(field["name"] == name and field["kind"] == "number" for field in reading.schema["fields"])
    looks_read_off = is_number and len(set(given)) > min(_MOST_LEVELS, len(given) / 2)
    outcomes = [outcome["name"] for outcome in reading.schema["outcomes"]]
    if form and form.follows_a_result(name, outcomes) and not (pending and None not in pending):
        return is_required or looks_read_off
    if pending:
        return (is_required or looks_read_off) and set(pending) == {None}
    return is_required and (looks_read_off or form is None)
