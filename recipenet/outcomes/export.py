"""Write predictions as CSV, Excel or JSON, a table at a time. Text stays text when a spreadsheet opens them."""

import codecs
import io
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import pandas as pd

from modeling_recipenet.errors import RecipeError

from ..disk import sync_files
from ..output import json_list

Tables = Iterable[pd.DataFrame]  # the parts of one table, in order

_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![\d.]+$)|[\t\r]")
_EXCEL_ROWS = 1_048_575
_WIDEST_COLUMN = 100


def as_csv(tables: Tables, separator: str = ",") -> Iterator[str]:
    """CSV has no types, so text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def protect(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    for index, table in enumerate(tables):
        safe = table.map(protect).rename(columns=protect)
        yield safe.to_csv(index=False, header=not index, sep=separator, lineterminator="\n")


def as_json(tables: Tables) -> Iterator[str]:
    return json_list(record for table in tables for record in table.to_dict(orient="records"))


def _excel(tables: Tables) -> Iterator[bytes]:
    import xlsxwriter

    with TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(packed := io.BytesIO(), {"constant_memory": True, "tmpdir": scratch})
        sheet, row = book.add_worksheet("Predictions"), 0
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula or a link
        sheet.freeze_panes(1, 1)
        for index, table in enumerate(tables):
            rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
            if not index:
                sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
                for column, cells in enumerate(zip(table.columns, *rows, strict=True)):
                    sheet.set_column(column, column, min(2 + max(len(str(cell)) for cell in cells), _WIDEST_COLUMN))
            for cells in rows:
                sheet.write_row(row := row + 1, 0, cells)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError of a full disk
    yield packed.getvalue()


_WRITERS: dict[str, Callable[[Tables], Iterator[bytes]]] = {
    ".csv": lambda tables: map(str.encode, as_csv(tables)),
    ".tsv": lambda tables: map(str.encode, as_csv(tables, "\t")),
    ".xlsx": _excel,
    ".json": lambda tables: map(str.encode, as_json(tables)),
}


def check_destination(path: Path, overwrite: bool, rows: int = 0) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise RecipeError(f"{path} has no known format. End its name in {', '.join(_WRITERS)}.")
    if path.exists() and not overwrite:
        raise RecipeError(f"{path} exists. Choose another --output, or add --overwrite.")
    if path.suffix.lower() == ".xlsx" and rows > _EXCEL_ROWS:
        raise RecipeError(f"Excel holds {_EXCEL_ROWS:,} rows, and there are {rows:,}. Write a .csv file.")


def write_tables(tables: Tables, path: Path) -> None:
    """The file appears whole or not at all. Until its last table is made it has no name, so a kill leaves nothing."""
    suffix, is_ascii = path.suffix.lower(), True
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=path.parent) as held:
        for part in _WRITERS[suffix](tables):
            held.write(part)
            is_ascii &= part.isascii()
        held.seek(0)
        with TemporaryDirectory(dir=path.parent) as folder:
            with (staged := Path(folder, path.name)).open("wb") as file:
                if suffix in (".csv", ".tsv") and not is_ascii:
                    file.write(codecs.BOM_UTF8)  # without it, Excel garbles "°C"
                shutil.copyfileobj(held, file)
            sync_files([staged])
            staged.replace(path)
