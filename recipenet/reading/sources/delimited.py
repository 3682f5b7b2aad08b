"""The cells of a CSV or TSV file."""

import clevercsv
import pandas as pd

from modeling_recipenet.errors import RecipeError

from ..limits import check_table
from ..table import Cells
from .grid import Grid, numbered
from .text import Text

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 4_000  # sniffing costs far more than parsing
_CHUNK_CELLS = 4_000_000  # only so many are Python strings at a time


def load_delimited(text: Text, separator: str | None) -> Grid:
    path, lines = text.path, next(text.blocks(), "")[: 2**20].splitlines()[:_SAMPLE_LINES]
    sample = "\n".join(line[: _SAMPLE_CHARACTERS // 4] for line in lines)[:_SAMPLE_CHARACTERS]
    try:
        if separator is None:
            dialect = clevercsv.Detector().detect(sample, delimiters=list(_SEPARATORS))
            separator = (dialect and dialect.delimiter) or ","
        separator = "\t" if separator in ("\\t", "tab") else separator
        width = 1 + max((line.count(separator) for line in lines), default=0)
        check_table(sum(max(block.count("\n"), block.count("\r")) for block in text.blocks()), width, path.name)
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
