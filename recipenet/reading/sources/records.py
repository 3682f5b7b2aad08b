"""Records, whose values come with their names, gathered into columns a chunk at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from modeling_recipenet.values import is_absent

from ..table import Cells, factorize, objects
from .grid import simplified

_CHUNK_VALUES = 10_000  # so few stay in the processor's cache
_CHUNK_NAMES = 32  # each name has its cost in every chunk, so more names get a larger one


class Stated(NamedTuple):
    """The records that have a name, and what they give for it."""

    rows: np.ndarray
    cells: Cells

    @classmethod
    def concat(cls, parts: Iterable["Stated"]) -> "Stated":
        rows, cells = zip(*parts, strict=True)
        return cls(np.concatenate(rows), Cells.concat(cells))

    def without_gaps(self) -> "Stated":
        filled = self.cells.filled
        return Stated(self.rows[filled], Cells(self.cells.codes[filled], self.cells.values))

    def among(self, count: int) -> Cells:
        """With a cell for each of `count` records."""
        codes = np.full(count, -1, self.cells.codes.dtype)
        codes[self.rows] = self.cells.codes
        return Cells(codes, self.cells.values).cleaned()


class Records:
    """`where` begins a message about a record's value, and `check` refuses too many records and names."""

    def __init__(self, where: Callable[[int, str], str], check: Callable[[int, int], None]) -> None:
        self._where, self._check = where, check
        self._parts: defaultdict[str, list[Stated]] = defaultdict(list)
        self._waiting: list[Mapping[Any, Any]] = []
        self._size = self.count = 0

    def extend(self, records: list[Mapping[Any, Any]]) -> None:
        self._waiting += records
        self._size += len(records) + sum(map(len, records))
        if self._size > _CHUNK_VALUES * (1 + len(self._parts) // _CHUNK_NAMES):
            self._gather()

    def columns(self) -> dict[str, Stated]:
        """By name, in the order of their first mention. This empties the records."""
        self._gather()
        return {name: Stated.concat(self._parts.pop(name)) for name in list(self._parts)}

    def _gather(self) -> None:
        records, first = self._waiting, self.count
        self._waiting, self._size, self.count = [], 0, first + len(records)
        names, values = list(chain.from_iterable(records)), _values(records)
        if dict in set(map(type, values)) or set(map(type, set(names))) - {str}:
            records = [dict(_flatten(record)) for record in records]
            names, values = list(chain.from_iterable(records)), _values(records)
        codes, distinct = factorize(objects(names))
        self._check(self.count, len(self._parts.keys() | distinct.tolist()))
        rows = np.repeat(np.arange(first, self.count, dtype=np.int32), list(map(len, records)))
        by_name = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
        as_array = objects(values)
        for name, places in zip(distinct.tolist(), by_name, strict=False):
            own = rows[places]
            cells = simplified(as_array[places], lambda i, own=own, name=name: self._where(own[i], name))  # type: ignore[misc]
            self._parts[name].append(Stated(own, cells))


def _values(records: list[Mapping[Any, Any]]) -> list[Any]:
    return list(chain.from_iterable([record.values() for record in records]))


def _flatten(entry: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An object's values, with `{"gas": {"flow": 5}}` named `gas.flow`."""
    for name, value in entry.items():
        if type(value) is not dict:
            yield f"{prefix}{name}", value
        elif value.keys() == {"value", "unit"}:
            absent = is_absent(value["value"])
            yield f"{prefix}{name}", None if absent else f"{value['value']} {value['unit'] or ''}"
        else:
            yield from _flatten(value, f"{prefix}{name}.")
