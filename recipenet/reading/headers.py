"""Find the table in a grid: its header, any rows of units or steps beside that, and where its data ends."""

import re
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.spelling import tidy
from modeling_recipenet.values import looks_numeric

from .limits import check_limit
from .names import is_conventional, is_unit, key, split_step, split_unit
from .options import ReadingOptions
from .sources import Grid
from .table import Cells, Column, Table, where_taken
from .unit_columns import attach_units, holds_numbers

Row = list[Any]

_TOP_ROWS = 60  # the header is looked for among these
_SUMMARY = re.compile(r"(?i)(?:grand |sub)?totals?:?|(?:sum|summe|average|avg|mean|median|std|stdev|min|max)[.:]?")


def top_rows(grid: Grid, count: int = _TOP_ROWS) -> list[Row]:
    """The first rows, with None in empty cells."""
    heads = [
        [cells.values[code] if code >= 0 else None for code in cells.codes[:count].tolist()] for cells in grid.columns
    ]
    return [[name or None for name in row] for row in grid.names] + [list(row) for row in zip(*heads, strict=True)]


def find_table(grid: Grid, options: ReadingOptions) -> Table:
    rows = top_rows(grid, _TOP_ROWS + min(options.header_row or 0, 10_000))
    if not any(cell is not None for row in rows for cell in row):
        raise RecipeError(f"There is no table at the top of {grid.place}. Pass --header-row if it starts far down.")
    first = last = _header_row(grid, rows, options)
    steps: Row = [None] * len(grid.columns)
    if len(grid.names) > 1:
        first = last - 1
    elif _spans(rows[last], rows[last + 1 : last + 2], rows[last + 2 :]):
        last += 1
    elif last and _spans(rows[last - 1], rows[last : last + 1], rows[last + 1 :], options.layout == "row-per-recipe"):
        first -= 1
    names = rows[last]
    if first < last:
        steps = [step if name and name != rows[first][i] else None for i, (step, name) in _spread(rows[first], names)]
        names = [name or above for name, above in zip(names, rows[first], strict=True)]

    units: Row = [None] * len(names)
    if last + 1 < len(rows) and _is_units_row(rows[last + 1], rows[last + 2 :]):
        last += 1
        units = rows[last]
    elif first and _is_units_row(rows[first - 1], rows[last + 1 :]):
        first -= 1
        units = rows[first]

    left_out = {grid.where(i): "above the header" for i in range(0 if grid.names else first) if any(rows[i])}
    data = _data_rows(grid, last + 1 - len(grid.names), names, left_out)
    table = Table(grid.place, grid.title, [], where_taken(grid.where, data), len(data), left_out)
    for index, (cells, name, step, unit) in enumerate(zip(grid.columns, names, steps, units, strict=True)):
        column = _column(table, cells.take(data), name, step, unit)
        if column.name or (column.cells.values and not any(names[:index]) and not holds_numbers(column.cells)):
            table.columns.append(column)  # the corner above a column of labels is often blank
        elif column.cells.values:
            _refuse_stray_cell(grid, column, names[index:])
            left_out[f"column {index + 1}"] = "has no name"
    table.columns = attach_units(table.columns)
    return table


def _header_row(grid: Grid, rows: list[Row], options: ReadingOptions) -> int:
    if grid.names:
        return len(grid.names) - 1
    if options.header_row is None:
        # A header comes before the data, so the search ends once rows of numbers have begun.
        scores, numeric = [], 0
        for row in rows:
            scores.append(_header_score(row))
            numeric += sum(map(looks_numeric, row)) > 1
            if numeric > 3 and max(scores) > 2:
                break
        return scores.index(max(scores))
    if not 1 <= options.header_row <= len(rows):
        raise RecipeError(f"{grid.place} has no row {options.header_row}. Correct --header-row.")
    return options.header_row - 1


def _header_score(row: Row) -> float:
    """How many names a row holds. A merged title counts once, and a conventional name counts most."""
    cells = [cell for cell, _ in groupby(row) if cell is not None]
    words = [cell for cell in cells if isinstance(cell, str) and not looks_numeric(cell)]
    numbers = [tidy(cell) for cell in cells if looks_numeric(cell)]
    counts_steps = words and numbers == [str(number + 1) for number in range(len(numbers))]
    score = sum(3 if is_conventional(word) else 0.6 if len(word) < 12 and is_unit(word) else 1 for word in words)
    if counts_steps and any(is_conventional(word) for word in words):
        return score + len(numbers)
    return score - len(numbers)


def _spans(upper: Row, below: list[Row], data: list[Row], expected: bool = False) -> bool:
    """Whether `upper` names steps that each span several of the names in the row below."""
    if (
        not below
        or any(map(looks_numeric, lower := below[0]))
        or not any(looks_numeric(c) for r in data[:9] for c in r)
    ):
        return False
    spans = any(
        label is not None and after in (None, label) and name and next_name and name != next_name
        for (label, name), (after, next_name) in pairwise(zip(upper, lower, strict=True))
    )
    names = [key(name) for name in lower if isinstance(name, str)]
    labels = {label for label in upper if label is not None}
    numbered = any(split_step(label) for label in labels)
    repeated = len(labels) > 1 and len(set(names)) < len(names)
    return spans and (expected or numbered or repeated) and not _is_units_row(lower, data)


def _spread(upper: Row, lower: Row) -> list[tuple[int, tuple[Any, Any]]]:
    """Each name with the label above it. In a file without merged cells, a label holds until the next one."""
    labels = list(upper)
    if not any(label is not None and label == after for label, after in pairwise(upper)):
        for index in range(1, len(labels)):
            if labels[index] is None and lower[index - 1]:
                labels[index] = labels[index - 1]
    return list(enumerate(zip(labels, lower, strict=True)))


def _is_units_row(row: Row, data: list[Row]) -> bool:
    """Data never has a unit on its own above a column of numbers."""
    texts = {index: tidy(cell) for index, cell in enumerate(row) if cell is not None}
    if any(looks_numeric(text) and not is_unit(text) for text in texts.values()):
        return False
    units = [index for index, text in texts.items() if _written_unit(text)]
    words = [text for text in texts.values() if not is_conventional(text) and key(text) not in ("unit", "units")]
    return 3 * len(units) >= len(words) and any(looks_numeric(row[index]) for index in units for row in data)


def _written_unit(cell: Any) -> str:
    text = "" if cell is None else tidy(cell)
    unit = split_unit(f"name {text}")[1] if text.startswith(("[", "(")) else ""
    return unit or (text if is_unit(text) or text in ("$", "€", "£") else "")


def _data_rows(grid: Grid, start: int, names: Row, left_out: dict[str, str]) -> np.ndarray:
    """The rows that hold data: not blank, nor the header again, nor the totals and footnotes at the end."""
    widths = np.sum([cells.filled for cells in grid.columns], axis=0)
    keep = widths > 0
    keep[:start] = False
    named = [(cells, name) for cells, name in zip(grid.columns, names, strict=True) if name][:3]
    if len(named) > 1 and all(name in cells.values for cells, name in named):
        keep &= ~np.all([cells.codes == cells.values.index(name) for cells, name in named], axis=0)
    for row in np.flatnonzero(keep)[:0:-1][:_TOP_ROWS]:
        texts = [cell for cells in grid.columns if isinstance(cell := cells[row], str) and not looks_numeric(cell)]
        apart = not widths[start:row][-3:].all()
        if len(texts) == 1 and _SUMMARY.fullmatch(texts[0]) and _is_lone(grid, texts[0]):
            left_out[grid.where(row)] = f"a summary row, {quote(texts[0])}"
        elif texts and widths[row] == 1 < len(named) and (texts[0][0] in "#`*" or (apart and " " in texts[0])):
            left_out[grid.where(row)] = "a note below the table"
        else:
            break
        keep[row] = False
    if not keep.any():
        raise RecipeError(f"There is a header in {grid.place}, but no rows below it. Save it with its data.")
    return np.flatnonzero(keep)


def _is_lone(grid: Grid, text: str) -> bool:
    """Whether `text` is in the first column and only once: "min" is also a unit, and "max" a setting."""
    first = next(cells for cells in grid.columns if cells.values)
    return text in first.values and first.counts()[first.values.index(text)] == 1


def _column(table: Table, cells: Cells, header: Any, step: Any, unit_cell: Any) -> Column:
    header = "" if header is None or str(header).startswith("Unnamed: ") else tidy(header)
    check_limit("characters in one value", len(header), f"The header of {table.place}")
    name, unit = split_unit(header)
    column = Column(name, cells, table.where, header, unit, over="" if step is None else tidy(step))
    return column if unit else replace(column, unit=_written_unit(unit_cell))


def _refuse_stray_cell(grid: Grid, column: Column, names_after: Row) -> None:
    if grid.delimited and not any(names_after):
        row = int(np.argmax(column.cells.filled))
        raise RecipeError(
            f"{column.where(row)} has more cells than the header has names: {quote(column.cells[row])} is left over. "
            "Put quotes around values that contain the separator, or name the column."
        )
