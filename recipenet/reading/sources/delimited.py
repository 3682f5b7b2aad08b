"""The cells of a CSV or TSV file."""

import re

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from modeling_recipenet.errors import RecipeError

from ..limits import check_table
from ..table import Cells
from .grid import Grid, numbered
from .text import Text

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 4_000  # sniffing costs far more than parsing
_CHUNK_CELLS = 4_000_000  # only so many are Python strings at a time
_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())


def load_delimited(text: Text, separator: str | None) -> Grid:
    path, lines = text.path, next(text.blocks(), "")[: 2**20].splitlines()[:_SAMPLE_LINES]
    sample = "\n".join(line[: _SAMPLE_CHARACTERS // 4] for line in lines)[:_SAMPLE_CHARACTERS]
    marks = [mark for mark in _SEPARATORS if mark in sample]
    try:
        separator = _detect(sample, marks) if separator is None else "\t" if separator in ("\\t", "tab") else separator
        width = 1 + max((line.count(separator) for line in lines), default=0)
        if width == 1 and marks:
            raise RecipeError(f"It is not clear what separates the cells of {path.name}. Pass --separator.")
        check_table(0, width, path.name)
        columns = _rectangle(text, separator, width) or _any_rows(text, separator, width)
    except RecipeError:
        raise
    except ValueError as error:
        raise RecipeError(
            f"{path.name} cannot be split into cells ({str(error).strip()}). "
            "Check that row's quotes and separators, or pass --separator."
        ) from None
    columns = [cells.cleaned() for cells in columns]
    return Grid(path.name, path.stem, columns, numbered(f"{path.name}, row"), separator=separator)


def _detect(sample: str, marks: list[str]) -> str:
    if len(marks) < 2:
        return "".join(marks) or ","
    import clevercsv

    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=list(_SEPARATORS))
    except clevercsv.Error as error:
        raise ValueError(error) from None
    return (dialect and dialect.delimiter) or ","


def _rectangle(text: Text, separator: str, width: int) -> list[Cells] | None:
    """The quick way, with no Python object for a cell. None unless each line is a row, and all are of one length."""
    parsing = csv.ParseOptions(delimiter=separator, ignore_empty_lines=False) if separator in set(_SEPARATORS) else None
    types = {f"f{index}": _CODED_TEXT for index in range(width)}
    converting = csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False)
    tables, rows = list[pa.Table](), 0
    for data in map(str.encode, text.blocks()) if parsing else ():
        # Arrow keeps the quotes after a space, and forgives one that is never closed.
        if b'"' in data and (data.count(b'"') % 2 or re.search(rb' "(?:(?<=[,;\t|\r\n ] ")|(?<=^ "))', data)):
            return None
        reading = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, autogenerate_column_names=True)
        try:
            table = csv.read_csv(pa.py_buffer(data), reading, parsing, converting)
        except pa.ArrowInvalid:
            return None
        is_line_by_line = b'"' not in data or len(table) == data.count(b"\n") + (not data.endswith(b"\n"))
        if not is_line_by_line or table.num_columns > width or (tables and table.schema != tables[0].schema):
            return None
        check_table(rows := rows + len(table), table.num_columns, text.path.name)
        tables.append(table)
    if not tables:
        return None
    columns = pa.concat_tables(tables).columns[::-1]
    del tables, table  # so that each column is freed once it is coded
    return [Cells.of_arrow(columns.pop()) for _ in range(len(columns))]


def _any_rows(text: Text, separator: str, width: int) -> list[Cells]:
    check_table(sum(max(block.count("\n"), block.count("\r")) for block in text.blocks()), width, text.path.name)
    chunks = pd.read_csv(
        text.as_utf8(),
        sep=separator,
        engine="c",
        names=range(width + 1),  # one to spare, so that a row with a stray separator is named, not guessed at
        index_col=False,
        dtype=object,
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=_CHUNK_CELLS // width,
    )
    with chunks:
        parts = [[_coded(cells) for _, cells in chunk.items()] for chunk in chunks]
    return [Cells.of_arrow(pa.chunked_array(column)) for column in zip(*parts, strict=True)]


def _coded(cells: pd.Series) -> pa.DictionaryArray:
    return pa.array(cells.to_numpy(), pa.string(), from_pandas=True).dictionary_encode()
