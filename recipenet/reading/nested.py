"""Recipes that are nested already, put in the common form so that the same rules and checks apply to them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.recipe import as_recipe
from modeling_recipenet.recipe_text import parse_recipe
from modeling_recipenet.spelling import tidy
from modeling_recipenet.values import is_absent

from .limits import check_limit
from .names import field_spelling, key, split_unit
from .roles import Roles
from .row_keys import find_id_columns, read_order
from .sources.grid import Documents, cells_of
from .sources.records import flatten
from .steps import Steps
from .table import Column, Table, Where

_SECTIONS = {"fields": "field", "outcomes": "outcomes"}
_OWN_KEYS = {name: name for name in ("group", "fold", "time", "weight", "finished")}
_OWN_KEYS |= {"label": "outcomes", "labels": "outcomes"}  # as Trainer names them


def arrange(documents: Documents, roles: Roles, title: str = "") -> Steps:
    """A recipe without an id gets its number. `title` tells this file's recipes from those of others in a folder."""
    sections: dict[str, list[Mapping[str, Any]]] = {"": [], "field": [], "outcomes": []}
    steps, lengths = [], []
    for index, document in enumerate(documents.recipes):
        own, its_steps = _take_apart(document, documents, index)
        for role, entries in sections.items():
            entries.append(own.get(role, {}))
        steps += its_steps
        lengths.append(len(its_steps))
    recipe = np.repeat(np.arange(len(lengths)), lengths)
    starts = np.cumsum([0, *lengths])

    def where_step(row: int) -> str:
        return f"{documents.where(recipe[row])}, step {row - starts[recipe[row]] + 1}"

    columns = [
        replace(column, level="recipe", role=role or _OWN_KEYS.get(key(column.name), ""))
        for role, entries in sections.items()
        for column in _columns(entries, documents.where, documents.place)
    ]
    top = Table(documents.place, "", [c for c in columns if not c.role], documents.where, len(lengths))
    id_columns = [c for c in top.columns if c.name == "id" and not roles.flagged("recipe_id")]
    id_columns = id_columns or find_id_columns(top, roles, [])
    written = zip(*(column.cells.as_text().tolist() for column in id_columns), range(len(lengths)), strict=True)
    prefix = f"{title}/" if title else ""
    ids = ["/".join(filter(None, parts)) or f"{prefix}{index + 1}" for *parts, index in written]
    ids = [title] if title and len(ids) == 1 and not id_columns else ids
    columns = [column for column in columns if column not in id_columns]

    of_steps = list(_columns(steps, where_step, documents.place))
    operations = roles.named("operation", of_steps, documents.place) or [
        c for c in of_steps if key(c.name) == "operation"
    ]
    for column in of_steps:
        if key(column.name) == "step" and _only_counts(column, recipe, roles):
            continue
        is_operation = column in operations
        name, role = ("operation", "operation") if is_operation else (column.name, "field")
        columns.append(replace(column, name=name, level="step", role=role))
    used = {
        role: [c.name for c in found] for role, found in (("recipe_id", id_columns), ("operation", operations)) if found
    }
    return Steps(documents.place, "nested", ids, recipe, columns, documents.where, where_step, used)


def _take_apart(document: Any, documents: Documents, index: int) -> tuple[dict[str, Any], list[Any]]:
    """A recipe's own entries by role, and its steps."""
    own: dict[str, Any] = {"": {}}
    document = parse_recipe(document) if isinstance(document, str) else document
    steps = None if isinstance(document, Mapping) else document
    for name, value in document.items() if isinstance(document, Mapping) else ():
        if (section := key(str(name))) == "steps":
            steps = value
        elif section in _SECTIONS and isinstance(value, Mapping):
            own[_SECTIONS[section]] = value
        elif section in _SECTIONS and not is_absent(value):
            raise RecipeError(
                f"{documents.where(index)}: {quote(name)} must map names to values, not be {quote(value)}."
            )
        elif section not in _SECTIONS:
            own[""][name] = value
    if not isinstance(steps, list | tuple | np.ndarray):
        raise RecipeError(f'{documents.where(index)}: {quote(document)} is not a recipe. Give it a list of "steps".')
    try:
        return own, as_recipe({"steps": steps})["steps"]
    except RecipeError as error:
        raise RecipeError(f"{documents.where(index)}: {error}") from None


def _columns(entries: list[Mapping[str, Any]], where: Where, place: str) -> Iterator[Column]:
    found: dict[str, dict[int, Any]] = defaultdict(dict)
    for row, entry in enumerate(entries):
        for header, value in flatten(entry):
            if value is not None:
                found[header][row] = value
    check_limit("fields", len(found), place)
    check_limit("cells", len(found) * len(entries), place)
    counts = Counter({tidy(header): len(values) for header, values in found.items()})
    spelling, merged = field_spelling(counts), dict[str, dict[int, Any]]()
    for header, values in found.items():
        earlier = merged.setdefault(spelling[tidy(header)], values)
        if earlier is not values and (both := earlier.keys() & values.keys()):
            raise RecipeError(f"{where(min(both))}: {quote(header)} is given twice, in two spellings. Keep one.")
        earlier.update(values)
    names = Counter(split_unit(header)[0] for header in merged)
    for header, values in merged.items():
        name, unit = split_unit(header)
        rows, places = list(values), np.full(len(entries), -1)
        places[rows] = np.arange(len(rows))
        cells = cells_of(values.values(), lambda i, rows=rows, name=name: f"{where(rows[i])}, {quote(name)}")  # type: ignore[misc]
        yield Column(name if names[name] == 1 else header, cells.take(places), where, header, unit)


def _only_counts(column: Column, recipe: np.ndarray, roles: Roles) -> bool:
    """Whether a step's key "step" just numbers it. The list gives the order, so the numbers must agree with that."""
    if (order := read_order(column, roles)) is None or order.operations:
        return False
    numbered = np.flatnonzero(column.cells.filled)
    falls = (np.diff(order.rank[numbered]) <= 0) & (np.diff(recipe[numbered]) == 0)
    if falls.any():
        row = numbered[np.argmax(falls) + 1]
        raise RecipeError(
            f"{column.at(row)}: {quote(column.cells[row])} is out of order. List the steps as they were run."
        )
    return True
