"""Parse a column's distinct cells into a recipe's values: all numbers of one kind, or all categories."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.spelling import tidy
from modeling_recipenet.units import convert, display_unit
from modeling_recipenet.values import (
    MASK,
    Quantity,
    decimal_marks,
    format_number,
    format_quantity,
    infer_unit,
    looks_numeric,
    parse_plain_numbers,
    parse_quantity,
)

from .limits import check_limit
from .names import CLOCK_FORMAT, one_spelling
from .packed import Numbers, Packed, Texts, hardly_repeat
from .row_keys import number_rows
from .table import Cells, Column

# Among numbers these mean "no value". Elsewhere they may be answers: no atmosphere, or sodium.
_NO_NUMBER = frozenset(["na", "n.a.", "n/a", "nan", "none", "null", "?", "tbd", "missing", "-", "−"])
_SHORT_CLOCK = re.compile(r"\d{1,9}:[0-5]\d")
_DURATION_NAME = re.compile(r"(?i)time|duration|dauer|hold|dwell")
_WRITTEN_LIST = re.compile(r"""\[\s*(?:(?:"[^"]*"|'[^']*')\s*+,?\s*+)*+\]""")


@dataclass
class DecimalMarks:
    """What settles whether 1,250 is a thousand times 1.250: the column, a flag, its table, or the saved model."""

    given: str | None
    in_table: set[str]
    remembered: str

    @classmethod
    def of(cls, columns: Iterable[Column], given: str | None, remembered: str) -> "DecimalMarks":
        return cls(given, set().union(*(_marks_in(column.cells) for column in columns)), remembered)

    def choose(self, column: Column) -> str | None:
        """The mark to parse the column with. With None, the parser refuses what could be read in two ways."""
        if not self.given and self.in_table == {"."}:
            return "."
        marks = _marks_in(column.cells) or ({self.given} if self.given else self.in_table)
        if len(marks) == 1:
            return next(iter(marks))
        if self.given:
            return self.given
        if not marks and self.remembered != ",":
            return None
        _refuse_thousands(column, ".")
        return None if marks else ","


def _marks_in(cells: Cells) -> set[str]:
    if isinstance(cells.values, Numbers):
        return set()
    return decimal_marks([cells.values.joined("\n")] if isinstance(cells.values, Texts) else cells.values)


def refuse_unsettled_marks(tables: Sequence[tuple[Sequence[Column], str]]) -> None:
    """Files come from different computers, so one's decimal mark settles nothing in another. Each has its separator."""
    if len(tables) == 1 and tables[0][1] != ";":
        return
    shown = [DecimalMarks.of(columns, None, "").in_table for columns, _ in tables]
    commas = any("," in marks for marks in shown)
    for (columns, separator), marks in zip(tables, shown, strict=True):
        # Excel separates cells with semicolons where the comma is decimal, and there a point groups thousands.
        doubtful = ("." if commas or separator == ";" else "") + ("," if len(tables) > 1 else "")
        for column in columns if doubtful and not marks else ():
            if is_numeric(column):
                _refuse_thousands(column, doubtful)


def _refuse_thousands(column: Column, marks: str) -> None:
    pattern = re.compile(rf"[-+]?[1-9]\d{{0,2}}[{marks}]\d{{3}}(?![\d.,])")
    for code, value in enumerate(column.cells.values):
        if isinstance(value, str) and pattern.match(value):
            raise _cell_error(column, column.cells.first_row(code), "could be thousands or a decimal", "--decimal")


def is_numeric(column: Column) -> bool:
    """Whether most of a column is numbers, which makes the rest mistakes."""
    cells = column.cells
    if isinstance(cells.values, Texts) and cells.values and Texts(cells.values.array[:1000]).numbers(".") is not None:
        return True
    if any(parse_plain_numbers(cells.values[:1000], mark) for mark in ".,"):
        return True
    commonest = sorted(zip(cells.values, cells.counts(), strict=True), key=lambda entry: -entry[1])[:1000]
    counts = {value: count for value, count in commonest if value != MASK and not _is_no_number(value)}
    if counts and all(isinstance(value, str) and _SHORT_CLOCK.fullmatch(value) for value in counts):
        return bool(column.unit or _DURATION_NAME.search(column.name))  # else ratios, such as 1:10
    if column.unit and any(map(looks_numeric, counts)):
        return True
    return infer_unit(counts) is not None


def read_numbers(column: Column, known_unit: str | None, marks: DecimalMarks) -> tuple[Column, str]:
    """The column as numbers and quantities, and its unit. `known_unit` is the unit that the model was trained with."""
    decimal = marks.choose(column)
    if column.units is not None and column.units.filled[column.cells.filled].all() and len(column.units.values) == 1:
        column = replace(column, unit=column.units.values[0], units=None)
    if column.units is None and not CLOCK_FORMAT.fullmatch(column.unit) and (plain := _plain(column.cells, decimal)):
        cells, numbers = plain
        unit = _usable(column, 0, column.unit) or known_unit or ""
        field_unit = unit if known_unit is None else known_unit
        if len(numbers):
            _check_kind(column, int(np.argmax(cells.filled)), unit, field_unit)
        if hardly_repeat(len(numbers), len(cells)):
            cells = Cells.of_numbers(cells.codes, numbers, unit)
        else:
            cells = cells.recode([format_number(number, unit) if unit else number for number in numbers.tolist()])
        return replace(column, cells=cells), field_unit

    units, filled = column.row_units(), np.flatnonzero(column.cells.filled)
    pairs = np.full(len(column.cells), -1, column.cells.codes.dtype)
    pairs[filled], firsts = number_rows(
        [cells.codes[filled] for cells in (column.cells, column.units) if cells is not None]
    )
    rows, written_cells = filled[firsts].tolist(), column.cells.tolist(filled[firsts])
    quantities = [
        _quantity(column, row, value, unit or "", decimal)
        for row, value, unit in zip(rows, written_cells, units.tolist(filled[firsts]), strict=True)
    ]
    written: Counter[str] = Counter()
    for quantity, count in zip(quantities, np.bincount(pairs[filled]).tolist(), strict=True):
        if quantity and quantity.unit:
            written[quantity.unit] += count
    field_unit = _commonest(written, column.unit) if known_unit is None else known_unit
    first_rows = {quantity.unit: row for quantity, row in zip(quantities[::-1], rows[::-1], strict=True) if quantity}
    for unit, row in sorted(first_rows.items(), key=lambda item: item[1]):
        _check_kind(column, row, unit, field_unit)
    if "" in first_rows and written:
        clocks = any(":" in str(value) for value in column.cells.values)
        if clocks or any(convert(1, unit, field_unit) != 1 for unit in written):
            others = " and ".join(sorted({*written, field_unit})[:3]) if not clocks else "hh:mm:ss"
            raise _cell_error(column, first_rows[""], f"has no unit, and this field is given in {others}")
        if "%" in written:
            for quantity, row in zip(quantities, rows, strict=True):
                if quantity and not quantity.unit and 0 < abs(quantity.high) <= 1:
                    raise _cell_error(column, row, "could be a fraction or a percentage, as other cells have a % sign")
    values = [
        format_quantity(quantity if quantity.unit else quantity._replace(unit=field_unit))
        if quantity
        else (MASK if value == MASK else None)
        for quantity, value in zip(quantities, written_cells, strict=True)
    ]
    return replace(column, cells=Cells(pairs, values).recode(values), units=None), field_unit


def _plain(cells: Cells, decimal: str | None) -> tuple[Cells, np.ndarray] | None:
    """If all are plain numbers or say that there is none: the cells that have one, and each value's number."""
    if isinstance(cells.values, Packed) and (packed := cells.values.numbers(decimal)) is not None:
        return cells, packed
    if isinstance(cells.values, Texts):
        cells = cells.without({*_NO_NUMBER, "NA", "None"})
        if (packed := cast(Texts, cells.values).numbers(decimal)) is not None:
            return cells, packed
    numbers = parse_plain_numbers(list(cells.values), decimal)
    return None if numbers is None else (cells, np.array(numbers))


def refuse_fractions(column: Column, low: float, high: float, marks: DecimalMarks) -> None:
    """A cell that shows 82% holds 0.82, and a DataFrame keeps only that. The percentages of training tell which."""
    if column.unit or column.units is not None:
        return
    values = [value for value in column.cells.values if value != MASK and not _is_no_number(value)]
    numbers = parse_plain_numbers(values, marks.choose(column)) or [0]
    largest = max(numbers)
    # By ratio, a hundred times the number is nearer to the training range than the number is.
    if 0 < largest <= 1 and largest < low and 100 * largest / high < low / largest:
        row = column.cells.first_row(column.cells.values.index(values[numbers.index(largest)]))
        problem = f"could mean {100 * largest:g} % or {largest:g} %, and the model knows about {low:g} to {high:g} %"
        raise _cell_error(column, row, problem, "percentages with [%] in the header")


def _is_no_number(value: Any) -> bool:
    return isinstance(value, str) and value.lower() in _NO_NUMBER


def _quantity(column: Column, row: int, value: Any, unit: str, decimal: str | None) -> Quantity | None:
    """One cell, in its own unit or else in `unit`."""
    if value == MASK or _is_no_number(value):
        return None
    if isinstance(value, str) and _SHORT_CLOCK.fullmatch(value):
        if unit.count(":") != 1:
            raise _cell_error(column, row, "could be hours or minutes", "a header such as duration [hh:mm] or [mm:ss]")
        value = value.replace(":", " min ") + " s" if unit.lower().endswith("ss") else f"{value}:00"
    elif unit.lower() in ("mm:ss", "m:ss") and re.fullmatch(r"(?!0+:00)\d+:\d\d:00", str(value)):
        # Excel takes a typed 1:30 for an hour and a half, whatever the header says.
        raise _cell_error(column, row, f"is in hours, but the header says {unit}", "the header [hh:mm:ss]")
    try:
        quantity = parse_quantity(value, decimal)
    except RecipeError as error:
        raise _cell_error(column, row, str(error), "--decimal" if "," in str(value) else "") from None
    if quantity is None or (not quantity.unit and CLOCK_FORMAT.fullmatch(unit)):
        what = f"a duration in {unit}" if quantity else "a number"
        raise _cell_error(column, row, f"is not {what}, but this field holds numbers", "--categorical or --ignore")
    return quantity._replace(unit=_usable(column, row, quantity.unit or unit))


def _usable(column: Column, row: int, unit: str) -> str:
    """A unit as recipes spell it, once it is sure that the tokenizer can read it back."""
    if not unit:
        return ""
    unit = display_unit(unit.replace(" / ", "/"))
    quantity = parse_quantity(f"1 {unit}")
    if quantity is None or quantity.unit != unit:
        raise RecipeError(
            f"{column.at(row)}: {quote(unit)} cannot be read as a unit. Write it as one word, such as mL/min."
        )
    return unit


def _commonest(written: Counter[str], header_unit: str) -> str:
    if header_unit and not CLOCK_FORMAT.fullmatch(header_unit):
        return display_unit(header_unit.replace(" / ", "/"))
    inferred = infer_unit({f"1 {unit}": count for unit, count in written.items()})
    return inferred or max(written, key=written.__getitem__, default="")


def _check_kind(column: Column, row: int, unit: str, field_unit: str) -> None:
    try:
        Quantity(1, 1, unit).to(field_unit)
    except RecipeError as error:
        shown = "" if unit in str(column.cells[row]) else f"in {unit} "
        raise _cell_error(column, row, f"{shown}{error}") from None


def _cell_error(column: Column, row: int, problem: str, remedy: str = "") -> RecipeError:
    advice = f"Correct the cell, or use {remedy}." if remedy else "Correct the cell or move it to its own column."
    return RecipeError(f"{column.at(row)}: {quote(tidy(column.cells[row]))} {problem}. {advice}")


def read_categories(column: Column, split: bool) -> Column:
    """The column as text, each name in its commonest spelling. With `split`, every cell is a list."""
    cells = column.cells.map(lambda value: _category(value, split))
    counts: Counter[str] = Counter()
    for code, (value, count) in enumerate(zip(cells.values, cells.counts(), strict=True)):
        for name in value if isinstance(value, tuple) else (value,):
            counts[name] += count
            if len(name) > 200:
                check_limit("characters in one value", len(name), column.at(cells.first_row(code)))
    spell: Callable[[str], str] = one_spelling(counts).__getitem__
    return replace(column, cells=cells.map(lambda v: tuple(map(spell, v)) if isinstance(v, tuple) else spell(v)))


def _category(value: Any, split: bool) -> str | tuple[str, ...] | None:
    if isinstance(value, tuple) or value == MASK:
        return value
    text = value if isinstance(value, str) else tidy(value)
    if text.startswith("[") and _WRITTEN_LIST.fullmatch(text):  # as pandas saves a list in a CSV file
        items = [item[1:-1] for item in re.findall(r""""[^"]*"|'[^']*'""", text)]
    elif split:
        items = text.split(";" if ";" in text else ",")
    else:
        return text
    return tuple(item.strip() for item in items if item.strip()) or None
