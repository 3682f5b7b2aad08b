"""The sheets of a workbook, with merged cells filled in and numbers in the units that their formats show."""

import zipfile
from pathlib import Path
from typing import Any

import python_calamine as calamine

from modeling_recipenet.errors import RecipeError, nearest_known, quote

from ..limits import check_limit, check_table
from .grid import Grid, cells_of, numbered
from .number_formats import show_units


def load_workbook(path: Path, chosen: str | None) -> list[Grid]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_limit("bytes", sum(member.file_size for member in archive.infolist()), f"{path.name}, unpacked,")
    with calamine.CalamineWorkbook.from_path(path) as book:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        if chosen is not None:
            names = [name for name in book.sheet_names if name.strip().casefold() == chosen.strip().casefold()]
            if not names:
                nearest = nearest_known(chosen, book.sheet_names)
                raise RecipeError(f"{path.name} has no sheet {quote(chosen)}. {nearest}")
        return [_load_sheet(book, name, path) for name in names]


def _load_sheet(book: calamine.CalamineWorkbook, name: str, path: Path) -> Grid:
    place = f"{path.name}, sheet {quote(name)}"
    has_merges = path.suffix.lower() != ".ods"
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    height, width = (end + 1 for end in sheet.end or (-1, -1))
    check_table(height, width, place)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    show_units(rows, path, name)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top : bottom + 1] if left < width else ():
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    where = numbered(f"{place}, row")
    columns = [cells_of(column, where) for column in zip(*rows, strict=True)]
    return Grid(place, name, columns, where)
