"""Cells, columns and tables. A column keeps each distinct cell once, so that each is cleaned and parsed once."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, filterfalse
from operator import eq
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from modeling_recipenet.errors import quote
from modeling_recipenet.spelling import tidy

from .packed import Numbers, Packed, Texts, as_list, hardly_repeat

Where = Callable[[int], str]
"""Says where an entry came from, such as `runs.csv, row 14`."""

_CODE = np.int32  # codes are most of a large table's memory
_NO_CODE = pa.scalar(-1, pa.int32())
_BLANKS = frozenset(["", "-", "--", "–", "—", "−", "n/a", "N/A", "#N/A", "NaN", "nan", "null", "NULL"])
# Invisible characters go, and the full-width ones of East Asian keyboards become plain.
_PLAIN = dict.fromkeys([0, 0x200B, 0xFEFF]) | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


@dataclass(frozen=True)
class Cells:
    """Row `i` holds `values[codes[i]]`: text, a number or a tuple of texts. The code -1 is an empty cell."""

    codes: np.ndarray
    values: Sequence[Any]  # a list, or `Packed`

    @classmethod
    def of(cls, raw: Any) -> Self:
        return cls.as_written(raw).cleaned()

    @classmethod
    def as_written(cls, raw: Any) -> Self:
        """Cells from an array, a Series or a list."""
        codes, distinct = factorize(objects(raw) if isinstance(raw, list) else raw)
        if distinct.dtype == float and hardly_repeat(len(distinct), len(codes)):
            return cls(codes, Numbers(np.asarray(distinct)))
        return cls(codes, distinct.tolist())

    @classmethod
    def of_arrow(cls, column: pa.ChunkedArray) -> Self:
        """As written, from dictionary-encoded text."""
        whole = column.chunk(0) if column.num_chunks == 1 else column.unify_dictionaries().combine_chunks()
        codes = (whole.indices.fill_null(_NO_CODE) if whole.null_count else whole.indices).to_numpy()
        texts = whole.dictionary
        return cls(codes, Texts(texts) if hardly_repeat(len(texts), len(codes)) else as_list(texts))

    @classmethod
    def of_numbers(cls, codes: np.ndarray, numbers: np.ndarray, unit: str) -> Self:
        """Equal numbers are merged."""
        merged, distinct = pd.factorize(numbers)
        return cls(np.append(merged, -1).astype(_CODE)[codes], Numbers(distinct, unit))

    def cleaned(self) -> Self:
        """Without stray spaces, and with dashes and the like as empty cells."""
        if isinstance(self.values, Numbers):
            return self
        if isinstance(self.values, Texts):
            texts = self.values.pick(self.values.unusual(max(map(len, _BLANKS))))
        else:
            texts = [value for value in self.values if type(value) is str]
        if not texts:
            return self
        cells = self
        if not _is_tidy(texts):
            cells = self.map(lambda value: _clean(value) if type(value) is str else value)
            texts = list(cells.values)
        blanks = _BLANKS - {"-", "−"} if "+" in texts else _BLANKS  # the two levels of a designed experiment
        return cells.without(blanks.intersection(texts))

    def without(self, texts: Set[str]) -> Self:
        """With empty cells in place of these texts."""
        if not texts:
            return self
        if isinstance(self.values, Texts):
            gone = self.values.among(texts)
        else:
            gone = np.fromiter(map(texts.__contains__, self.values), bool, len(self.values))
        return self._keeping(self.codes, ~gone)

    @classmethod
    def repeat(cls, value: Any, count: int) -> Self:
        return cls(np.full(count, -1), []) if value in (None, "") else cls(np.zeros(count, int), [value])

    @classmethod
    def concat(cls, parts: Sequence["Cells"]) -> Self:
        if len(parts) == 1:
            return cls(parts[0].codes, parts[0].values)
        offsets = np.cumsum([0, *(len(part.values) for part in parts)]).tolist()
        codes = [np.where(part.codes < 0, -1, part.codes + at) for part, at in zip(parts, offsets, strict=False)]
        values = [value for part in parts for value in part.values]
        return cls(np.concatenate(codes), values).recode(values)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        return self.values[code] if (code := self.codes[row]) >= 0 else None

    @property
    def filled(self) -> np.ndarray:
        return self.codes >= 0

    @cached_property
    def has_lists(self) -> bool:
        return not isinstance(self.values, Packed) and tuple in set(map(type, self.values))

    @cached_property
    def _by_code(self) -> np.ndarray:
        return objects([*self.values, None])

    def counts(self) -> list[int]:
        """How many rows hold each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:].tolist()

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def tolist(self, rows: np.ndarray | slice = slice(None)) -> list[Any]:
        codes = self.codes[rows]
        if not isinstance(self.values, Packed):
            return self._by_code[codes].tolist()
        found = self.values.pick(codes[codes >= 0])
        if len(found) == len(codes):
            return found
        with_gaps = np.full(len(codes), None)
        with_gaps[codes >= 0] = objects(found)
        return with_gaps.tolist()

    def take(self, rows: np.ndarray) -> Self:
        """These rows, where -1 gives an empty cell. Values that no row holds any more are forgotten."""
        codes = self.codes.take(rows) if len(self) else np.full(len(rows), -1, _CODE)
        codes[rows < 0] = -1
        used = np.zeros(len(self.values) + 1, bool)
        used[codes] = True
        return self._keeping(codes, used[:-1])

    def _keeping(self, codes: np.ndarray, kept: np.ndarray) -> Self:
        """Cells with only the `kept` values. Those that held another are empty."""
        if kept.all():
            return type(self)(codes, self.values)
        renumbered = np.full(len(kept) + 1, -1, _CODE)
        renumbered[:-1][kept] = np.arange(np.count_nonzero(kept))
        values = self.values
        return type(self)(
            renumbered.take(codes),
            values.keep(kept) if isinstance(values, Packed) else list(compress(values, kept.tolist())),
        )

    def recode(self, values: list[Any]) -> Self:
        """The same rows with each value replaced. Values that become equal are merged, and None empties a cell."""
        distinct = dict.fromkeys(values)
        if len(distinct) == len(values) and None not in distinct and all(map(eq, values, values)):  # no NaN
            return type(self)(self.codes, values)
        codes, merged = pd.factorize(objects(values))
        return type(self)(np.append(codes, -1).astype(_CODE).take(self.codes), merged.tolist())

    def map(self, function: Callable[[Any], Any]) -> Self:
        return self.recode([function(value) for value in self.values])

    def or_else(self, other: "Cells") -> "Cells":
        """With the cells of `other` in place of the empty ones."""
        rows = np.arange(len(self))
        return Cells.concat([self, other]).take(np.where(self.filled, rows, rows + len(rows)))

    def as_text(self) -> Self:
        return self if isinstance(self.values, Texts) or set(map(type, self.values)) <= {str} else self.map(tidy)

    def first_rows(self, keys: np.ndarray, count: int) -> tuple[np.ndarray, int | None]:
        """For each of `count` keys its first filled row (or -1), and a row that contradicts one of those, if any."""
        filled = np.flatnonzero(self.filled)
        rows = np.full(count, len(self))
        np.minimum.at(rows, keys[filled], filled)
        clashes = filled[self.codes[filled] != self.codes[rows[keys[filled]]]]
        return np.where(rows < len(self), rows, -1), int(clashes[0]) if len(clashes) else None


def factorize(values: Any) -> tuple[np.ndarray, Any]:
    """Columns repeat themselves, and a hash table that starts small stays in the processor's cache."""
    codes, distinct = pd.factorize(values, size_hint=1024)
    return codes.astype(_CODE), distinct


def objects(values: list[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))  # np.array would unpack tuples


def _clean(text: str) -> str:
    return tidy(text.translate(_PLAIN))


def _is_tidy(texts: list[str]) -> bool:
    joined = f"|{'|'.join(texts)}|"
    if not joined.isprintable() or any(gap in joined for gap in ("  ", "| ", " |")):
        return False
    return joined.isascii() or all(_clean(text) == text for text in filterfalse(str.isascii, texts))


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: Cells
    where: Where
    header: str = ""  # as written, where that is more than the name
    unit: str = ""
    units: Cells | None = None  # where the unit changes from row to row
    over: str = ""  # the step label above it in a two-row header
    over_guessed: bool = False  # the cell above is blank, and `over` is the nearest label to its left
    level: str = ""  # "recipe" or "step", where the layout settles that
    role: str = ""  # what a nested recipe declares it to be

    def at(self, row: int) -> str:
        """The start of a message about one cell."""
        return f"{self.where(row)}, {quote(self.name)}"

    def row_units(self) -> Cells:
        return Cells.repeat(self.unit, len(self.cells)) if self.units is None else self.units

    def take(self, rows: np.ndarray) -> Self:
        units = None if self.units is None else self.units.take(rows)
        return replace(self, cells=self.cells.take(rows), units=units, where=where_taken(self.where, rows))


def stack(columns: Sequence[Column]) -> Column:
    """One column under another, named like the first that has a value."""
    filled = [column for column in columns if column.cells.values] or columns
    one_unit = len({column.unit for column in filled}) == 1 and all(column.units is None for column in filled)
    return replace(
        filled[0],
        cells=Cells.concat([column.cells for column in columns]),
        unit=filled[0].unit if one_unit else "",
        units=None if one_unit else Cells.concat([column.row_units() for column in columns]),
        where=where_stacked([column.where for column in columns], [len(column.cells) for column in columns]),
    )


def where_taken(where: Where, rows: np.ndarray) -> Where:
    return lambda row: where(rows[row]) if rows[row] >= 0 else ""


def where_stacked(wheres: Sequence[Where], lengths: Sequence[int]) -> Where:
    starts = np.cumsum([0, *lengths])

    def where(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        return wheres[part](row - starts[part])

    return where


@dataclass
class Table:
    """Named columns of equal length."""

    place: str  # such as `runs.xlsx, sheet "Anneal"`
    title: str  # names the recipe when no column does
    columns: list[Column]
    where: Where
    length: int
    left_out: dict[str, str] = field(default_factory=dict)
    among_others: bool = False  # one of several files or sheets, so a row number alone names no recipe

    def take(self, rows: np.ndarray) -> Self:
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, where=where_taken(self.where, rows), length=len(rows))
