"""What every format is loaded into: a grid of cells, or recipes that are nested already."""

import datetime
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine as calamine

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.recipe import LIST_TYPES
from modeling_recipenet.spelling import tidy
from modeling_recipenet.values import format_number

from ..names import key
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
    recipes: Iterable[Any]  # to be gone through once
    where: Where


def is_recipe(entry: Any) -> bool:
    return isinstance(entry, Mapping) and any(
        isinstance(value, LIST_TYPES) and key(str(name)) == "steps" for name, value in entry.items()
    )


@contextmanager
def unreadable(path: Path) -> Iterator[None]:
    """Turns each library's error for a damaged file into ours."""
    try:
        yield
    except (OSError, RecursionError, zipfile.BadZipFile, calamine.CalamineError, pa.ArrowException) as error:
        kind = path.suffix.lower()
        raise RecipeError(f"{path.name} cannot be read as a {kind} file ({error}). Save it again.") from None


def cells_of(raw: Iterable[Any], where: Where) -> Cells:
    """Cells from values of any Python type."""
    return simplified(list(raw), where).cleaned()


def simplified(cells: list[Any] | np.ndarray, where: Where) -> Cells:
    """As `cells_of`, but not yet cleaned, which takes a whole column."""
    simple = {str, float, int, type(None)}
    if not simple.issuperset(map(type, cells)):
        cells = [cell if type(cell) in simple else _simplify(cell, where, row) for row, cell in enumerate(cells)]
    return Cells.as_written(cells)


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
