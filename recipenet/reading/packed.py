"""The distinct values of a column of measurements, which hardly repeat, kept as arrays.

As Python objects they would take most of a reading's time, and at a million recipes gigabytes.
"""

from collections.abc import Iterator, Sequence, Set
from itertools import chain
from operator import indexOf
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeling_recipenet.values import MAX_MAGNITUDE, MAX_NUMBER_LENGTH, format_number

_FEW = 256
_AT_ONCE = 2**12


def hardly_repeat(distinct: int, rows: int) -> bool:
    return distinct > max(_FEW, rows / 16)


class Packed(Sequence[Any]):
    """Reads like a list."""

    array: Any

    def pick(self, places: np.ndarray) -> list[Any]:
        raise NotImplementedError

    def keep(self, wanted: np.ndarray) -> Self:
        raise NotImplementedError

    def numbers(self, decimal: str | None) -> np.ndarray | None:
        """What `parse_plain_numbers` gives, or None if that has to be asked."""
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        return self.pick(np.array(places, int)) if isinstance(places, range) else self.pick(np.array([places]))[0]

    def __iter__(self) -> Iterator[Any]:
        starts = range(0, len(self), _AT_ONCE)
        return chain.from_iterable(self.pick(np.arange(at, min(at + _AT_ONCE, len(self)))) for at in starts)

    def index(self, value: Any, *_: int) -> int:
        return indexOf(self, value)


class Texts(Packed):
    def __init__(self, array: pa.StringArray) -> None:
        self.array = array

    def pick(self, places: np.ndarray) -> list[str]:
        return as_list(self.array.take(places))

    def keep(self, wanted: np.ndarray) -> Self:
        return type(self)(self.array.filter(wanted))

    def __contains__(self, value: object) -> bool:
        return isinstance(value, str) and pc.index(self.array, value).as_py() >= 0

    def among(self, texts: Set[str]) -> np.ndarray:
        return pc.is_in(self.array, pa.array(list(texts), pa.string())).to_numpy(zero_copy_only=False)

    def joined(self, mark: str) -> str:
        return pc.binary_join(pa.ListArray.from_arrays([0, len(self)], self.array), mark)[0].as_py()

    def unusual(self, short: int) -> np.ndarray:
        """The places of the texts that are `short`, or hold a space or anything but printable ASCII."""
        _, offsets, data = self.array.buffers()
        bounds = np.frombuffer(offsets, np.int32)[self.array.offset :][: len(self) + 1]
        characters = np.frombuffer(data, np.int8)[bounds[0] : bounds[-1]]
        found = np.diff(bounds) <= short
        odd = np.flatnonzero((characters <= ord(" ")) | (characters == 127))
        found[np.searchsorted(bounds, odd + bounds[0], side="right") - 1] = True
        return np.flatnonzero(found)

    def numbers(self, decimal: str | None) -> np.ndarray | None:
        texts = self.array
        if decimal == ",":  # a point groups thousands, and must fail
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "!"), ",", ".")
        try:
            numbers = texts.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return None
        is_short = (pc.max(pc.binary_length(texts)).as_py() or 0) <= MAX_NUMBER_LENGTH
        return numbers if is_short and _are_tame(numbers) else None


class Numbers(Packed):
    """With a unit, each reads as the text that `format_number` gives."""

    def __init__(self, array: np.ndarray, unit: str = "") -> None:
        self.array, self.unit = array, unit

    def pick(self, places: np.ndarray) -> list[Any]:
        numbers = self.array[places]
        if not self.unit:
            return numbers.tolist()
        digits, sizes = pa.array(numbers).cast(pa.string()), np.abs(numbers)
        texts = as_list(pc.binary_join_element_wise(digits, self.unit, " "))
        # Arrow writes every digit, and changes to an exponent at other sizes.
        differs = (pc.binary_length(digits).to_numpy() > 12) | (sizes >= 1e10) | ((sizes < 1e-4) & (sizes > 0))
        for place, number in zip(np.flatnonzero(differs).tolist(), numbers[differs].tolist(), strict=True):
            texts[place] = format_number(number, self.unit)
        return texts

    def keep(self, wanted: np.ndarray) -> Self:
        return type(self)(self.array[wanted], self.unit)

    def numbers(self, decimal: str | None) -> np.ndarray | None:
        return self.array if not self.unit and _are_tame(self.array) else None

    def __contains__(self, value: object) -> bool:
        return (bool(self.unit) or not isinstance(value, str)) and super().__contains__(value)


def _are_tame(numbers: np.ndarray) -> bool:
    return bool(np.abs(numbers).max(initial=0) <= MAX_MAGNITUDE)


def release_memory() -> None:
    """Arrow keeps what it has freed, which after a large file is more than the table itself."""
    pa.default_memory_pool().release_unused()


def as_list(texts: pa.Array) -> list[str]:
    return texts.to_numpy(zero_copy_only=False).tolist()
