"""Units that live in a cell's number format, which calamine does not read. A cell that shows 82% holds 0.82."""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from io import StringIO
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

import xlrd
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import coordinate_to_tuple
from openpyxl.xml.constants import ARC_STYLE
from openpyxl.xml.functions import fromstring

from modeling_recipenet.errors import RecipeError
from modeling_recipenet.units import is_known_unit
from modeling_recipenet.values import format_number

_Shown = tuple[int, str]  # the factor and the unit
_Found = tuple[int, int, _Shown]  # with a cell's row and column, from 0

_LITERAL = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]')


@contextmanager
def _unusual(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except RecipeError:
        raise
    except Exception as error:  # both libraries raise all kinds for files that calamine forgives
        raise RecipeError(
            f"The cells of {path.name} cannot be read ({error}). Save it again as .xlsx or CSV."
        ) from None


@contextmanager
def open_sheet(path: Path, sheet: str) -> Iterator[IO[bytes]]:
    """The XML of one sheet of an .xlsx file."""
    with _unusual(path), closing((reader := ExcelReader(path, read_only=True, keep_links=False)).archive) as archive:
        reader.read_manifest()
        reader.read_workbook()
        with archive.open(next(p.target for entry, p in reader.parser.find_sheets() if entry.name == sheet)) as cells:
            yield cells


def show_units(rows: list[list[Any]], path: Path, sheet: str) -> None:
    """Rewrite the numbers whose format has a unit as a CSV file of the sheet would have them."""
    with _unusual(path):
        found = list(_cells_with_units(path, sheet))
    for row, column, (factor, unit) in found:
        if row < len(rows) and column < len(rows[row]) and type(number := rows[row][column]) in (int, float):
            # A fourth decimal keeps 1.234 from being taken for thousands beside text with decimal commas.
            rows[row][column] = re.sub(r"\.\d{3}(?= )", r"\g<0>0", format_number(number * factor, unit))


def _cells_with_units(path: Path, sheet: str) -> Iterable[_Found]:
    if not zipfile.is_zipfile(path):
        return _in_xls(path, sheet)
    if path.suffix.lower() != ".ods":
        return _in_xlsx(path, sheet)
    with zipfile.ZipFile(path) as archive:
        if b'value-type="percentage"' in archive.read("content.xml"):
            raise RecipeError(f"{path.name} has percentages, and 82% would read as 0.82. Save it as .xlsx or CSV.")
    return ()


def _shown(number_format: str) -> _Shown | None:
    """What `0.0%` or `0 "min"` makes of a number."""
    positive = number_format.partition(";")[0]
    if "%" in _LITERAL.sub("", positive):
        return 100, "%"
    ending = re.fullmatch(r"[#0?.,]+(.+)", _LITERAL.sub(lambda match: match[1] or match[2] or "", positive))
    return (1, ending[1].strip()) if ending and is_known_unit(ending[1].strip()) else None


def _in_xls(path: Path, sheet: str) -> Iterator[_Found]:
    with xlrd.open_workbook(path, formatting_info=True, on_demand=True, logfile=StringIO()) as book:
        styles = [_shown(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
        for row, cells in enumerate(book.sheet_by_name(sheet).get_rows() if any(styles) else ()):
            yield from ((row, column, shown) for column, cell in enumerate(cells) if (shown := styles[cell.xf_index]))


def _in_xlsx(path: Path, sheet: str) -> list[_Found]:
    with zipfile.ZipFile(path) as archive:
        if ARC_STYLE not in archive.namelist():
            return []
        stylesheet = Stylesheet.from_tree(fromstring(archive.read(ARC_STYLE)))
    formats, found = BUILTIN_FORMATS | stylesheet.custom_formats, list[_Found]()
    styles = {str(i): _shown(formats.get(style.numFmtId, "")) for i, style in enumerate(stylesheet.cellXfs.xf)}

    def visit(tag: str, attributes: dict[str, str]) -> None:
        if "r" in attributes and (shown := styles.get(attributes.get("s", "0"))) and tag.endswith("c"):
            row, column = coordinate_to_tuple(attributes["r"])
            found.append((row - 1, column - 1, shown))

    if any(styles.values()):
        # openpyxl would make an object of every cell, which takes several times as long as all the rest.
        parser = expat.ParserCreate()
        parser.StartElementHandler = visit
        with open_sheet(path, sheet) as cells:
            parser.ParseFile(cells)
    return found
