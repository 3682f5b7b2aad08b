"""Text files: their encoding, and the cells of a CSV or TSV file."""

import io
import re
from itertools import filterfalse, islice
from pathlib import Path

import chardet
import clevercsv
import pandas as pd

from modeling_recipenet.errors import RecipeError, quote

from ..limits import check_table
from ..table import Cells
from .grid import Grid, numbered

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 4_000  # sniffing costs far more than parsing
_CHUNK_CELLS = 4_000_000  # only so many are Python strings at a time
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_CODE_PAGES = ("cp1252", "mac_roman", "cp1250", "cp1251", "cp1253", "cp1254", "cp850", "cp932", "cp949", "gb18030")


def decode(path: Path, encoding: str | None) -> str:
    data = path.read_bytes()
    encoding = encoding or _encoding(data, path)
    try:
        return data.decode(encoding).lstrip("\ufeff").replace("\0", "")
    except (LookupError, UnicodeError) as error:
        raise RecipeError(f"{path.name} cannot be read as {encoding} ({error}). Name another --encoding.") from None


def _encoding(data: bytes, path: Path) -> str:
    """Unicode or Windows-1252. A table has too few words to be sure of any other guess, so the user confirms that."""
    # Rows of numbers would drown the few cells that tell.
    lines = b"\n".join(islice((line for line in io.BytesIO(data) if not line.isascii()), 1000))
    cells = list(dict.fromkeys(filterfalse(bytes.isascii, re.split(rb'[,;"\t\r\n]', lines))))
    sample = data if b"\0" in data[:100] else b" ".join(cells)
    guess = chardet.detect(sample, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)["encoding"] or "utf-8"
    if guess.startswith("utf"):
        return guess
    for cell in cells:
        if (guessed := cell.decode(guess, "replace")) != (western := cell.decode("cp1252", "replace")):
            raise RecipeError(
                f"{path.name} is not UTF-8, and its encoding is not certain: a cell reads {quote(guessed)} with "
                f"--encoding {guess}, and {quote(western)} with --encoding cp1252. Pass the right one, or save the "
                'file as "CSV UTF-8".'
            )
    return "cp1252"


def load_delimited(text: str, path: Path, separator: str | None) -> Grid:
    lines = text[: 2**20].splitlines()[:_SAMPLE_LINES]
    sample = "\n".join(line[: _SAMPLE_CHARACTERS // 4] for line in lines)[:_SAMPLE_CHARACTERS]
    try:
        if separator is None:
            dialect = clevercsv.Detector().detect(sample, delimiters=list(_SEPARATORS))
            separator = (dialect and dialect.delimiter) or ","
        separator = "\t" if separator in ("\\t", "tab") else separator
        width = 1 + max((line.count(separator) for line in lines), default=0)
        check_table(max(text.count("\n"), text.count("\r")), width, path.name)
        chunks = pd.read_csv(
            io.BytesIO(text.encode()),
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
            parts = [[Cells.as_written(cells.to_numpy()) for _, cells in chunk.items()] for chunk in chunks]
    except RecipeError:
        raise
    except (ValueError, clevercsv.Error) as error:
        raise RecipeError(
            f"{path.name} cannot be split into cells ({str(error).strip()}). "
            "Check that row's quotes and separators, or pass --separator."
        ) from None
    if width == 1 and any(mark in sample for mark in _SEPARATORS):
        raise RecipeError(f"It is not clear what separates the cells of {path.name}. Pass --separator.")
    columns = [Cells.concat(column).cleaned() for column in zip(*parts, strict=True)]
    return Grid(path.name, path.stem, columns, numbered(f"{path.name}, row"), separator=separator)
