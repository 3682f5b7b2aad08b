"""Tokenized recipes, kept in Arrow. Those of a data set on disk are cached beside it and memory-mapped."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset
from datasets.fingerprint import Hasher
from datasets.table import InMemoryTable, Table
from numpy.typing import NDArray

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.encoding import TOKEN
from modeling_recipenet.recipe import rows_of
from modeling_recipenet.stored_format import OPERATION_FIELD

_CACHE_VERSION = 1  # raise it when the same vocabulary and recipes would give other rows


class TokenizedRecipes:
    """Unseen operations are read as unknown here, and unseen fields passed over: callers report them."""

    def __init__(self, recipes: Dataset | Sequence[Any], tokenizer: RecipeNetTokenizer) -> None:
        table: Table
        if isinstance(recipes, Dataset):
            table = recipes.map(
                lambda columns, indices: _tokenize(rows_of(columns), tokenizer, indices[0]),
                batched=True,
                with_indices=True,
                remove_columns=recipes.column_names,
                new_fingerprint=Hasher.hash([_CACHE_VERSION, recipes._fingerprint, tokenizer.vocabulary.to_json()]),
                desc="Tokenizing",
            ).data
        else:
            table = InMemoryTable(pa.table(_tokenize(recipes, tokenizer, 0)))
        self._tokens = table.select(["tokens"])
        self.lengths: NDArray = table["length"].to_numpy()
        self.num_steps: NDArray = table["num_steps"].to_numpy()
        self.procedures: NDArray = table["procedure"].to_numpy()  # equal for copies of one procedure within a group

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, indices: NDArray) -> tuple[NDArray, NDArray]:
        """The `TOKEN`s of these recipes end to end, and the recipe, counted within `indices`, of each token."""
        rows = self._tokens.fast_gather(indices)["tokens"].to_pylist()
        return np.frombuffer(bytearray().join(rows), TOKEN), np.repeat(np.arange(len(indices)), self.lengths[indices])


def _tokenize(recipes: Sequence[Any], tokenizer: RecipeNetTokenizer, first_index: int) -> dict[str, Any]:
    tokens, lengths = tokenizer.encoders[False](recipes, first_index)
    recipe_of = np.repeat(np.arange(len(lengths)), lengths)
    ends = np.cumsum(lengths) * TOKEN.itemsize
    starts = ends - lengths * TOKEN.itemsize
    step_starts = starts + np.bincount(recipe_of[tokens["step_ids"] == 0], minlength=len(lengths)) * TOKEN.itemsize
    raw, rows, procedures = tokens.tobytes(), [], []
    for index, (recipe, start, step_start, end) in enumerate(zip(recipes, starts, step_starts, ends, strict=True)):
        rows.append(raw[start:end])
        group = recipe.get("group") if isinstance(recipe, dict) else None
        owner = f"{first_index + index}" if group is None else f"group {group}".casefold()
        procedures.append(blake2b(owner.encode() + raw[step_start:end], digest_size=8).digest())
    return {
        "tokens": rows,
        "length": lengths,
        "num_steps": np.bincount(recipe_of[tokens["field_ids"] == OPERATION_FIELD], minlength=len(lengths)),
        "procedure": np.frombuffer(b"".join(procedures), np.int64),
    }
