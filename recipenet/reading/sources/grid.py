"""What every format is loaded into: a grid of cells, or recipes that are nested already."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import python_calamine as calamine

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.spelling import tidy
from modeling_recipenet.values import format_number

from ..table import Cells, Where


@dataclass
class Grid:
    """A rectangle of cells as it was saved, with any titles and header rows still in it."""

    place: str
    title: str
    columns: list[Cells]
    where: Where
    names: list[list[str]] = field(default_factory=list)  # the header rows, where the format keeps them apart
    separator: str = ""  # between the cells of a text file


@dataclass
class Documents:
    """Recipes that are nested already."""

    place: str
    recipes: list[Any]
    where: Where


def cells_of(raw: Iterable[Any], where: Where) -> Cells:
    """Cells from values of any Python type."""
    simple, cells = {str, float, int, type(None)}, list(raw)
    if not simple.issuperset(map(type, cells)):
        cells = [cell if type(cell) in simple else _simplify(cell, where, row) for row, cell in enumerate(cells)]
    return Cells.of(cells)


def _simplify(cell: Any, where: Where, row: int) -> Any:
    if isinstance(cell, np.timedelta64):  # which counts as a number
        cell = pd.Timedelta(cell)
    if cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, list | tuple | set | np.ndarray):
        if getattr(cell, "ndim", 1) != 1 or not all(isinstance(item, str) for item in cell):
            raise RecipeError(f"{where(row)}: {quote(cell)} is a list, which may only hold text. Give one value.")
        return tuple(tidy(item) for item in (sorted(cell) if isinstance(cell, set) else cell) if item.strip()) or None
    if isinstance(cell, Mapping):
        raise RecipeError(f"{where(row)}: {quote(cell)} holds several values. Give each a column of its own.")
    if isinstance(cell, datetime.timedelta):
        return format_number(cell.total_seconds(), "s")
    if isinstance(cell, Real) and not isinstance(cell, bool):
        return float(str(cell)) if isinstance(cell, np.float32) else float(cell)
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def numbered(prefix: str) -> Where:
    return lambda row: f"{prefix} {row + 1}"
