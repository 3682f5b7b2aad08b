"""Choose, from the training recipes, the aggregates that the shortcut is given."""

import re
from collections import defaultdict
from typing import Any

import pandas as pd

from modeling_recipenet.stored_format import FIRST_FIELD, FIRST_OPERATION_ID
from modeling_recipenet.vocabulary import Vocabulary

from ..training import TokenizedRecipes
from .flat_table import known_values

_LEAST_RECIPES = 6
_LEAST_AMOUNTS = 3  # different ones. With fewer, the count says as much, and the mean would give an amount away.
_MOST_WORDS = 8  # a longer category is a remark, not a name
_MOST_NUMBERS = 256
_MOST_TALLIES = 256
_MOST_PAIRS = 2_000_000  # of a step's categories with its numbers, which a wide step has quadratically many of
_WHOLE_RECIPE = 0


def choose_aggregates(recipes: TokenizedRecipes, vocabulary: Vocabulary) -> dict[str, Any]:
    """The "numbers" and "tallies" of the config's `shortcut`: those that most recipes have."""
    values = known_values(recipes.at_most_a_part(), vocabulary)
    numbers = values[values["is_number"]]
    chosen = _commonest(numbers, ["operation", "field"], _MOST_NUMBERS)
    amounts = numbers.merge(chosen.reset_index(names="amount"))[["recipe", "step", "amount", "value"]]

    groups = _groups(vocabulary)
    members = pd.Series(groups).explode().astype(int).rename_axis("group").reset_index(name="token")
    counted = values.merge(members)[["recipe", "step", "operation", "group"]]
    weighed = _weigh(counted[counted["group"] >= len(vocabulary.operations)], amounts)
    tallies = _commonest(
        pd.concat([counted.assign(amount=-1), weighed]), ["operation", "group", "amount"], _MOST_TALLIES
    )

    described = []
    for operation, field_id in chosen.to_numpy().tolist():
        scale = vocabulary.fields[field_id - FIRST_FIELD].scale
        assert scale is not None
        described.append({"operation": _index(operation), "field": field_id - FIRST_FIELD, "offset": scale.offset})
    return {
        "numbers": described,
        "tallies": [
            {"operation": _index(operation), "tokens": groups[group], **({"amount": amount} if amount >= 0 else {})}
            for operation, group, amount in tallies.to_numpy().tolist()
        ],
    }


def _groups(vocabulary: Vocabulary) -> list[list[int]]:
    """Token ids: each operation, and for each word the categories of a field that have it."""
    groups: list[tuple[int, ...]] = [(FIRST_OPERATION_ID + index,) for index in range(len(vocabulary.operations))]
    for field in vocabulary.fields:
        by_word = defaultdict(list)
        for token, category in enumerate(field.categories, vocabulary.value_ids(field.name).start + 1):
            words = dict.fromkeys(re.findall(r"\w+", category.casefold()))
            for word in words if 0 < len(words) <= _MOST_WORDS else [category]:
                by_word[word].append(token)
        groups += map(tuple, by_word.values())
    return list(map(list, dict.fromkeys(groups)))


def _weigh(categories: pd.DataFrame, amounts: pd.DataFrame) -> pd.DataFrame:
    """Each category of a step with each number of that step. The recipe's own numbers are no amounts."""
    categories, step = categories[categories["step"] > 0], ["recipe", "step"]
    pairs = (categories.groupby(step).size() * amounts.groupby(step).size()).sum()
    weighed = categories.sample(frac=min(1, _MOST_PAIRS / max(pairs, 1)), random_state=0).merge(amounts, on=step)
    return weighed[weighed.groupby(["group", "amount"])["value"].transform("nunique") >= _LEAST_AMOUNTS]


def _commonest(rows: pd.DataFrame, keys: list[str], most: int) -> pd.DataFrame:
    recipes = rows.groupby(keys)["recipe"].nunique()
    return recipes[recipes >= _LEAST_RECIPES].nlargest(most).index.to_frame(index=False)


def _index(operation: int) -> int | None:
    return None if operation == _WHOLE_RECIPE else operation - FIRST_OPERATION_ID
