"""Bring a source's files and sheets, and any table of outcomes, together as one `Steps`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from modeling_recipenet.errors import RecipeError, quote

from . import layouts, nested
from .fields import refuse_unsettled_marks
from .headers import find_table, top_rows
from .names import CONVENTIONS, find, key, split_step
from .packed import release_memory
from .roles import Roles
from .row_keys import find_id_columns, read_ids
from .sources import WORKBOOKS, is_path, list_folder, load
from .sources.grid import Documents, Grid
from .sources.saved import is_saved_data_set, join_parts, load_parts
from .steps import Steps, combine, one_each
from .table import Column

_FROM_OUTCOME_TABLE = ("outcomes", "group", "fold", "time", "weight", "recipe_level", "categorical", "ignore")


def gather(source: Any, roles: Roles) -> Steps:
    left_out: dict[str, str] = {}
    outcome_source, outcome_sheet = _outcome_source(source, roles.options.outcome_table)
    if is_path(source) and is_saved_data_set(Path(source).expanduser()):
        source = join_parts(load_parts(Path(source).expanduser()))
    files = [source]
    if is_folder := is_path(source) and Path(source).expanduser().is_dir():
        files = list_folder(Path(source).expanduser(), left_out)
        files = [
            path for path in files if not (is_path(outcome_source) and path.resolve() == Path(outcome_source).resolve())
        ]
    parts, separators = [], []
    for file in files:
        loaded = load(file, roles.options)
        if isinstance(loaded, Documents):
            parts.append(nested.arrange(loaded, roles, file.stem if is_folder else ""))
            separators.append("")
            continue
        release_memory()
        sheets = [grid for grid in loaded if outcome_sheet is None or grid.title.casefold() != outcome_sheet.casefold()]
        grids = _recipe_sheets(sheets, roles, left_out)
        for grid in grids:
            stem = Path(file).stem if is_path(file) else grid.title
            title = stem if len(grids) == 1 else f"{stem}/{grid.title}" if is_folder else grid.title
            table = replace(
                find_table(grid, roles.options, roles.by_row), title=title, among_others=is_folder or len(grids) > 1
            )
            grid.columns.clear()  # the table has its own copy
            release_memory()
            parts.append(layouts.arrange(table, roles))
            separators.append(grid.separator)
    if not parts:
        raise RecipeError(f"{source} holds no recipes besides the table of outcomes.")
    steps = combine(parts, Path(source).name if is_path(source) else parts[0].place)
    steps.left_out.update(left_out)
    tables = [(part.columns, separator) for part, separator in zip(parts, separators, strict=True)]
    if outcome_source is not None:
        joined, separator = _join(steps, outcome_source, outcome_sheet, roles)
        tables.append((joined, separator))
        steps = replace(steps, columns=steps.columns + joined)
    if not roles.options.decimal and (len(tables) > 1 or not (roles.saved and roles.saved["decimal"])):
        refuse_unsettled_marks(tables)
    return steps


def _outcome_source(source: Any, table: Any) -> tuple[Any, str | None]:
    in_workbook = is_path(source) and Path(source).suffix.lower() in WORKBOOKS
    if in_workbook and isinstance(table, str) and not Path(table).is_file() and not Path(table).suffix[1:].isalpha():
        return source, table
    return table, None


def _recipe_sheets(grids: list[Grid], roles: Roles, left_out: dict[str, str]) -> list[Grid]:
    """The sheets that look most like recipes. Workbooks also hold notes, charts and results."""
    if len(grids) < 2:
        return grids
    likeness = [_likeness(grid, roles) for grid in grids]
    best = [grid for grid, score in zip(grids, likeness, strict=True) if score == max(likeness)]
    if len(best) > 1 and max(likeness) < 2:
        sheets = ", ".join(quote(grid.title) for grid in best)
        raise RecipeError(
            f"{grids[0].place} and the sheets beside it have no step or recipe column. Choose --sheet from {sheets}."
        )
    for grid, score in zip(grids, likeness, strict=True):
        if score < max(likeness) and grid.columns:
            left_out[grid.place] = "has no steps; pass --outcome-table if it holds outcomes, or --sheet to read it"
    return best


def _likeness(grid: Grid, roles: Roles) -> int:
    rows = [row for row in top_rows(grid) if sum(cell is not None for cell in row) > 1]
    words = {key(cell) for row in rows[:10] for cell in row if isinstance(cell, str)}

    def mentions(*kinds: str) -> bool:
        names = [name for role in kinds for name in (*CONVENTIONS[role], *roles.flagged(role), *roles.remembered(role))]
        return not words.isdisjoint(map(key, names))

    if len(rows) < 2:
        return 0
    if mentions("step", "operation") or any(word.startswith("step") and split_step(word[:5]) for word in words):
        return 3
    return 2 if mentions("recipe_id") else 1


def _join(steps: Steps, source: Any, sheet: str | None, roles: Roles) -> tuple[list[Column], str]:
    """The columns that a table of outcomes adds, and its separator."""
    options = replace(roles.options, sheet=sheet, header_row=None)
    loaded = load(source, options)
    if isinstance(loaded, Documents):
        raise RecipeError(f"{loaded.place} holds recipes, but --outcome-table needs a table with a row a recipe.")
    grid, *others = _recipe_sheets(loaded, roles, steps.left_out)
    if others:
        raise RecipeError(f"{grid.place} is one of several tables in --outcome-table. Save the outcomes on their own.")
    table = find_table(grid, options)
    id_columns = [column for name in steps.roles.get("recipe_id", []) if (column := find(name, table.columns))]
    id_columns = id_columns or find_id_columns(table, roles, [])
    if not id_columns:
        raise RecipeError(f'{table.place} has no column that names the recipes. Name one "recipe_id".')
    recipe, ids = read_ids(table, id_columns, fill_down=False)
    place_of = {recipe_id: index for index, recipe_id in enumerate(ids)}
    _refuse_near_misses(steps, ids, table.place)
    rows = np.array([place_of.get(recipe_id, -1) for recipe_id in steps.ids])
    if unmatched := sorted(set(ids) - set(steps.ids), key=place_of.__getitem__):
        steps.left_out[f"{len(unmatched)} of the rows of {table.place}"] = (
            f"no such recipe, as for {quote(unmatched[0])}"
        )
    steps.left_out.update(table.left_out)

    rest = [column for column in table.columns if column not in id_columns]
    wanted = [column for role in _FROM_OUTCOME_TABLE for column in roles.covered(role, rest)]
    wanted += [column for role in ("group", "fold") for column in roles.candidates(role, rest)]
    joined = []
    for column in rest:
        if column not in wanted and key(column.name) not in roles.of_a_recipe:
            # It stands among results, so it is more likely another result than an input.
            steps.left_out[column.name] = "in the table of outcomes; pass --outcome, or --recipe-level for an input"
        elif find(column.name, steps.columns):
            raise RecipeError(f"{quote(column.name)} is in both {steps.place} and {table.place}. Keep it in one.")
        else:
            joined.append(one_each(column, recipe, ids, "Keep one row a recipe.").take(rows))
    return joined, grid.separator


def _refuse_near_misses(steps: Steps, ids: list[str], place: str) -> None:
    """Spreadsheets turn the id 007 into 7, and the outcome would be lost without a word."""

    def loosely(recipe_id: str) -> str:
        return recipe_id.casefold().removesuffix(".0").lstrip("0")

    lacking = {loosely(recipe_id): recipe_id for recipe_id in set(steps.ids) - set(ids)}
    spare = sorted(set(ids) - set(steps.ids))
    near = [(recipe_id, lacking[loosely(recipe_id)]) for recipe_id in spare if loosely(recipe_id) in lacking]
    if near or len(spare) == len(ids):
        theirs, ours = near[0] if near else (ids[0], steps.ids[0])
        raise RecipeError(
            f"{place} has the recipe {quote(theirs)} where {steps.place} has {quote(ours)}. Write the ids alike."
        )
