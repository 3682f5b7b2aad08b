"""Write predictions as CSV, Excel or JSON. Text stays text when a spreadsheet opens them."""

import io
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from modeling_recipenet import RecipeError

_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![\d.]+$)|[\t\r]")
_EXCEL_ROWS = 1_048_575


def as_csv(table: pd.DataFrame, separator: str = ",") -> str:
    """CSV has no types, so text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def protect(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    return str(table.map(protect).rename(columns=protect).to_csv(index=False, sep=separator, lineterminator="\n"))


def _text_file(text: str) -> bytes:
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # without the mark, Excel garbles "°C"


def _excel(table: pd.DataFrame) -> bytes:
    if len(table) > _EXCEL_ROWS:
        raise RecipeError(f"Excel holds {_EXCEL_ROWS:,} rows, and there are {len(table):,}. Write a .csv file.")
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="xlsxwriter", engine_kwargs={"options": options}) as writer:
        sheet = writer.book.add_worksheet("Predictions")
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # or "{=1}" is still a formula
        table.to_excel(writer, sheet_name="Predictions", index=False, freeze_panes=(1, 1))
        sheet.autofit()
    return buffer.getvalue()


def as_json(table: pd.DataFrame) -> str:
    return json.dumps(table.to_dict(orient="records"), indent=1, ensure_ascii=False) + "\n"


_WRITERS = {
    ".csv": lambda table: _text_file(as_csv(table)),
    ".tsv": lambda table: _text_file(as_csv(table, "\t")),
    ".xlsx": _excel,
    ".json": lambda table: as_json(table).encode(),
}


def check_destination(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise RecipeError(f"{path} has no known format. End its name in {', '.join(_WRITERS)}.")
    if path.exists() and not overwrite:
        raise RecipeError(f"{path} exists. Choose another --output, or add --overwrite.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        staged = Path(folder, path.name)
        staged.write_bytes(_WRITERS[path.suffix.lower()](table))
        staged.replace(path)
