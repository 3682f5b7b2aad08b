"""Recipes as the flat table that a tree needs, made from the same tokens that the network reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.stored_format import FIRST_FIELD, MASK_ID, NO_FIELD, OPERATION_FIELD, UNKNOWN_ID
from modeling_recipenet.vocabulary import Vocabulary

from ..training import TokenizedRecipes

_MAX_POSITIONS = 30
_MAX_COLUMNS = 600


def token_table(recipes: Sequence[Any], tokenizer: RecipeNetTokenizer) -> pd.DataFrame:
    """A row a value: recipe, step, operation, field, whether it is a number, and the number or the category's id.

    "token" and "scaled" are the tokenizer's `input_ids` and `numbers`.
    """
    tokens, lengths = tokenizer.encoders[False](recipes)
    return _table(tokens, np.repeat(np.arange(len(recipes)), lengths), tokenizer.vocabulary)


def known_values(recipes: TokenizedRecipes, vocabulary: Vocabulary) -> pd.DataFrame:
    """As `token_table`, without hidden values and the steps of hidden or unknown operations."""
    table = _table(*recipes.take(np.arange(len(recipes))), vocabulary)
    return table[(table["token"] != MASK_ID) & ~table["operation"].isin([MASK_ID, UNKNOWN_ID])]


def _table(tokens: np.ndarray, recipe_of: np.ndarray, vocabulary: Vocabulary) -> pd.DataFrame:
    fields, ids, value = tokens["field_ids"], tokens["input_ids"], tokens["input_ids"].astype(float)
    is_number = np.zeros(len(tokens), dtype=bool)
    for field_id, field in enumerate(vocabulary.fields, FIRST_FIELD):
        if field.scale is not None:
            is_number[rows := fields == field_id] = True
            value[rows] = field.scale.invert(tokens["numbers"][rows])
    heads = np.maximum.accumulate(np.where(fields == OPERATION_FIELD, np.arange(len(tokens)), 0))
    table = {
        "recipe": recipe_of,
        "step": tokens["step_ids"],
        "operation": np.where(tokens["step_ids"] > 0, ids[heads], 0),
        "field": fields,
        "is_number": is_number,
        "value": value,
        "token": ids,
        "scaled": tokens["numbers"],
    }
    return pd.DataFrame(table)[fields != NO_FIELD]


def flat_table(tokens: pd.DataFrame, num_recipes: int, training: np.ndarray) -> np.ndarray:
    """A column for each position and field, the count of each category, and each number's sum, highest and last
    value within each operation. Of very many columns, those that most training recipes fill are kept."""
    numbers, categories = tokens[tokens["is_number"] & (tokens["step"] > 0)], tokens[~tokens["is_number"]]
    by_operation = numbers.groupby(["recipe", "operation", "field"])["value"]
    parts = [
        tokens[tokens["step"] <= _MAX_POSITIONS].groupby(["recipe", "step", "field"])["value"].min(),
        categories.groupby(["recipe", "field", "value"]).size(),
        *(by_operation.agg(how) for how in ("sum", "max", "last")),
    ]
    cells = pd.concat(
        [part.rename_axis(["recipe", "a", "b"]) for part in parts], keys=range(len(parts)), names=["part"]
    )
    rows = cells.index.get_level_values("recipe").to_numpy()
    columns, _ = cells.index.droplevel("recipe").factorize()
    filled = np.bincount(columns[np.isin(rows, training)], minlength=columns.max() + 1)
    place = np.argsort(np.argsort(-filled, kind="stable"))[columns]
    table = np.full((num_recipes, min(int(np.count_nonzero(filled)), _MAX_COLUMNS)), np.nan)
    kept = place < table.shape[1]
    table[rows[kept], place[kept]] = cells.to_numpy()[kept]
    return table
