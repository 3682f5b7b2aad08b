"""Columns that hold the units of other columns."""

import re
from dataclasses import replace

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.units import is_known_unit
from modeling_recipenet.values import looks_numeric

from .names import CONVENTIONS, conventional, is_conventional, key
from .table import Cells, Column

_UNITS_NAME = re.compile(r"(.*?)(?:units?|uom|einheit)(\d*)")


def holds_numbers(cells: Cells) -> bool:
    return 2 * sum(map(looks_numeric, sample := cells.values[:20])) > len(sample)


def attach_units(columns: list[Column]) -> list[Column]:
    """Fold each column of units into the columns that it serves."""
    attached, used = list(columns), set()
    for index, units in enumerate(columns):
        if (match := _UNITS_NAME.fullmatch(key(units.name))) and not holds_numbers(units.cells):
            for target in _served(columns, index, match[1], match[2]):
                attached[target] = _with_units(attached[target], units)
                used.add(index)
    return [column for index, column in enumerate(attached) if index not in used]


def _served(columns: list[Column], index: int, stem: str, number: str) -> list[int]:
    units = columns[index]
    peers = [i for i, column in enumerate(columns) if column.over == units.over and i != index]
    named = [i for i in peers if key(columns[i].name) in (stem + number, f"{stem}value{number}")]
    if stem and named:
        return named
    if not stem and (fields := conventional("field_column", columns) or [c for c in columns if not c.name]):
        values = [i for i in peers if key(columns[i].name) in CONVENTIONS["value_column"]]
        return values or [i for i in peers if columns[i] is not fields[0]]  # a row a field, so the unit is the row's
    if units.cells.values and not any(is_known_unit(str(unit)) for unit in units.cells.values[:20]):
        return []  # "unit" also means a machine
    # An abbreviation (PTUNITS for PTIME and PTIME2) or a bare "unit" serves the numbers right beside it.
    for direction in (-1, 1):
        beside: list[int] = []
        i = index + direction
        while i in peers and key(columns[i].name).startswith(stem) and (stem or not beside):
            column = columns[i]
            if is_conventional(column.name) and key(column.name) not in CONVENTIONS["value_column"]:
                break
            if not any(map(looks_numeric, column.cells.values[:20])) or _UNITS_NAME.fullmatch(key(column.name)):
                break
            beside.append(i)
            i += direction
        if beside:
            return beside
    return []


def _with_units(column: Column, units: Column) -> Column:
    written = units.cells.as_text().map(lambda unit: unit.strip("[]()") or None)
    if not column.unit:
        return replace(column, units=written)
    if set(written.values) - {column.unit}:
        raise RecipeError(
            f"{units.at(0)}: this column and the header {quote(column.header)} give different units. Keep one of them."
        )
    return column
