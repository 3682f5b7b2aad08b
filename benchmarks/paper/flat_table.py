"""Cases flattened and padded, as the paper's baselines read them: a column for each step position and field."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeling_recipenet import RecipeNetConfig
from modeling_recipenet.configuration_recipenet import NEXT_STEP
from modeling_recipenet.stored_format import FIRST_FIELD, FIRST_OPERATION_ID, NO_FIELD

from .protocols import TEST, TRAIN, VALIDATION, ProtocolCases, Split

LEAST_FILLED = 0.03  # of the training cases. Rarer columns would multiply the cost of every Transformer baseline.
_PLACES = (2**13,) * 3  # positions, fields and items of a list: each above the tokenizer's limit


class Rows(NamedTuple):
    codes: NDArray  # [cases, categorical columns]: 0 where empty, and commoner categories first
    numbers: NDArray  # [cases, numeric columns]: scaled as RecipeNet's are; NaN where empty


class FlatTable:
    """Made of the tokens that RecipeNet reads, so both have the same categories and scales.

    Positions count from a recipe's start. A case that lies past the last position loses its earliest steps instead.
    """

    def __init__(self, split: Split, task: str) -> None:
        config = RecipeNetConfig.from_tokenizer(split.tokenizer, "paper", step_tasks=[task])
        cases = {part: ProtocolCases(split, config, task, part) for part in (TRAIN, VALIDATION, TEST)}
        self._is_next = task == NEXT_STEP
        tokens, rows = _values(cases[TRAIN])
        keys, counts = np.unique(_column_keys(tokens, rows), return_counts=True)
        self._keys = keys[counts >= LEAST_FILLED * len(cases[TRAIN].step)]
        positions, fields, _ = np.unravel_index(self._keys, _PLACES)
        self._last_position = positions.max()
        self.share_of_values = float(counts[np.isin(keys, self._keys)].sum() / counts.sum())

        self._is_number = np.isin(fields - FIRST_FIELD, config.numeric_fields)
        self._first_ids = np.array([0] * FIRST_FIELD + [first - 1 for first in config.first_value_ids])
        sizes = np.array([0, FIRST_OPERATION_ID + len(config.operations), *(1 + size for size in config.field_sizes)])
        self.code_fields: NDArray = fields[~self._is_number]
        self.cardinalities: list[int] = sizes[self.code_fields].tolist()
        self.num_numbers = int(self._is_number.sum())
        self.rows = {part: self._flatten(found) for part, found in cases.items()}

    @property
    def notes(self) -> dict[str, float]:
        return {"columns": len(self._keys), "share_of_values": self.share_of_values}

    def _flatten(self, cases: ProtocolCases) -> Rows:
        tokens, rows = _values(cases)
        shift = np.maximum(0, cases.step - self._is_next - self._last_position)[rows] * (tokens["step_ids"] > 0)
        fits = (shift == 0) | (tokens["step_ids"] > shift)
        tokens["step_ids"] -= shift.astype(tokens["step_ids"].dtype)
        tokens, rows = tokens[fits], rows[fits]
        keys = _column_keys(tokens, rows)
        has_column = np.isin(keys, self._keys)
        tokens, cells = tokens[has_column], (rows[has_column], np.searchsorted(self._keys, keys[has_column]))
        codes = np.zeros((len(cases.step), len(self._keys)), np.int64)
        numbers = np.full(codes.shape, np.nan, np.float32)
        codes[cells], numbers[cells] = tokens["input_ids"] - self._first_ids[tokens["field_ids"]], tokens["numbers"]
        return Rows(codes.compress(~self._is_number, axis=1), numbers.compress(self._is_number, axis=1))


flat_table = lru_cache(maxsize=4)(FlatTable)


def _values(cases: ProtocolCases) -> tuple[NDArray, NDArray]:
    tokens, rows, _ = cases.visible(np.arange(len(cases.step)))
    is_value = tokens["field_ids"] != NO_FIELD
    return tokens[is_value], rows[is_value]


def _column_keys(tokens: NDArray, rows: NDArray) -> NDArray:
    """For each token, its position, field and place in that field's list, as one number."""
    firsts = np.ravel_multi_index((tokens["step_ids"], tokens["field_ids"], 0), _PLACES)
    index = np.arange(len(tokens))
    starts_list = np.append(True, (np.diff(firsts) != 0) | (np.diff(rows) != 0))
    return firsts + index - np.maximum.accumulate(index * starts_list)
