"""Describe what the training recipes covered, so that `Outside` marks few recipes that are like them.

In a literature data set every paper brings a new solvent, and a mark on most rows tells nothing. So each check is tried
on the training recipes, leaving out a group at a time, and those that would mark too many are dropped.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modeling_recipenet.config_parts import Domain
from modeling_recipenet.stored_format import CLS_ID, FIRST_OPERATION_ID
from modeling_recipenet.vocabulary import Vocabulary

from ..training import TokenizedRecipes
from .combinations import candidate_columns, find_combinations, in_combinations
from .features import Columns, token_table
from .outside import WHOLE_RECIPE

_FALSE_ALARMS = 0.06  # the share of recipes like those in training that the optional checks may mark together
_FEW_GROUPS = 2  # a check that no more would set off is always kept
_NEARLY_ALL = 0.95
_MOST_SEQUENCES = 5000
_MOST_TO_COMBINE = 3000  # recipes

_Check = tuple[Any, ...]  # its kind, then for a field the head token and the field's index


def describe_domain(recipes: TokenizedRecipes, vocabulary: Vocabulary, clusters: NDArray) -> Domain:
    names = {CLS_ID: WHOLE_RECIPE, **dict(enumerate(vocabulary.operations, FIRST_OPERATION_ID))}
    rows = np.sort(np.random.default_rng(0).permutation(len(recipes))[: len(recipes.at_most_a_part())])
    sample, clusters = recipes.select(rows), clusters[rows]
    tokens = token_table(sample, vocabulary)
    tokens = tokens.assign(group=clusters[tokens["recipe"]])
    steps, values = tokens[tokens["field"] < 0], tokens[tokens["field"] >= 0]
    kept = _rare_checks(dict(_checks(steps, values, clusters)), clusters)

    # What is extreme or rare is taken from all recipes, so that none of them is outside training.
    runs, length = {tuple(run) for run in _runs(steps).to_numpy().tolist()}, 3 if kept["run", 3] else 2
    for part in recipes.parts() if len(rows) < len(recipes) else ():
        table = token_table(part, vocabulary)
        runs |= {tuple(run) for run in _runs(table[table["field"] < 0]).drop_duplicates().to_numpy().tolist()}
        ordered = table[table["field"] >= 0].sort_values("scaled").assign(recipe=-1)
        ends = [ordered.drop_duplicates(["head", "field", "token"], keep=end) for end in ("first", "last")]
        values = pd.concat([values, *ends])

    operations: dict[str, Any] = {names[head]: {} for head in sorted({CLS_ID, *(run[-1] for run in runs)})}
    for (head, index), own in values.groupby(["head", "field"]):
        field, first = vocabulary.fields[index], vocabulary.name_ids[index] + 1
        seen = field.describe(own["token"].to_numpy() - first, own["scaled"].to_numpy(), own["recipe"].to_numpy())
        if "categories" in seen and not kept.get(("moved", head, index), True):
            del seen["categories"]
        takes_new = {} if kept.get(("new", head, index), True) else {"takes_new": True}
        operations[names[head]][field.name] = {"always": bool(kept.get(("missing", head, index))), **seen, **takes_new}

    sequences = sorted({run[-length:] for run in runs}) if kept["run", 2] else []
    places = ((steps["step"] - 0.5) / sample.num_steps[steps["recipe"]]).groupby(steps["head"]).mean()
    return Domain(
        steps=[int(recipes.num_steps.min()), int(recipes.num_steps.max())],
        operations=operations,
        order=[names[head] for head in places.sort_values(kind="stable").index],
        sequences=[[names[head] for head in run] for run in sequences] if len(sequences) <= _MOST_SEQUENCES else [],
        **_combinations(recipes, sample, vocabulary, clusters),
    )


def _runs(steps: pd.DataFrame) -> pd.DataFrame:
    """Each step's head after those of the two before it, and then each recipe's end. The index is the recipe."""
    ends = steps.drop_duplicates("recipe").assign(step=np.iinfo(np.int16).max, head=CLS_ID)
    heads = pd.concat([steps, ends]).sort_values(["recipe", "step"]).set_index("recipe")["head"]
    return pd.DataFrame(
        {back: heads.groupby("recipe").shift(back, fill_value=CLS_ID).to_numpy() for back in (2, 1, 0)}, heads.index
    )


def _checks(steps: pd.DataFrame, values: pd.DataFrame, clusters: NDArray) -> Iterator[tuple[_Check, NDArray]]:
    """Each optional check, with the recipes that it would mark if their own group were left out of training."""
    runs = _runs(steps).reset_index()
    runs["group"] = clusters[runs["recipe"]]
    for length, keys in (2, [1, 0]), (3, [2, 1, 0]):
        yield ("run", length), runs["recipe"][runs.groupby(keys)["group"].transform("nunique") == 1].to_numpy()

    labels = values[~values["is_number"]]
    is_new, is_own = (labels.groupby(keys)["group"].transform("nunique") == 1 for keys in ("token", ["token", "head"]))
    for (head, field), own in labels.assign(new=is_new, moved=is_own & ~is_new).groupby(["head", "field"]):
        for kind in "new", "moved":
            yield (kind, head, field), own["recipe"][own[kind]].to_numpy()

    slots = pd.concat([steps, pd.DataFrame({"recipe": np.arange(len(clusters)), "step": 0, "head": CLS_ID})])
    places = {head: (own["recipe"].to_numpy(), own["step"].to_numpy()) for head, own in slots.groupby("head")}
    for (head, field), own in values.groupby(["head", "field"]):
        recipe, step = places[head]
        lacks = ~np.isin(recipe * 2**16 + step, own["recipe"] * 2**16 + own["step"])
        if lacks.mean() <= 1 - _NEARLY_ALL:
            yield ("missing", head, field), recipe[lacks]


def _rare_checks(checks: dict[_Check, NDArray], clusters: NDArray) -> dict[_Check, bool]:
    """Whether each check is kept. Those that mark least come first."""
    marked, kept = np.zeros(len(clusters), bool), {}
    for check, rows in sorted(checks.items(), key=lambda pair: len(np.unique(pair[1]))):
        with_it = marked | np.isin(np.arange(len(clusters)), rows)
        kept[check] = with_it.mean() <= _FALSE_ALARMS or len(np.unique(clusters[rows])) <= _FEW_GROUPS
        marked = with_it if kept[check] else marked
    return kept


def _combinations(
    recipes: TokenizedRecipes, sample: TokenizedRecipes, vocabulary: Vocabulary, clusters: NDArray
) -> Any:
    some = np.sort(np.random.default_rng(0).permutation(len(sample))[:_MOST_TO_COMBINE])
    plan = Columns.fit(sample.select(some), vocabulary).plan
    columns = Columns([plan[index] for index in candidate_columns(plan)], vocabulary)
    columns, table = columns.telling(columns.table(sample.select(some)))
    found = find_combinations(columns.plan, table, clusters[some])
    for part in recipes.parts() if found and len(some) < len(recipes) else ():
        is_filled = in_combinations(found, columns.table(part))
        found = [own for index, own in enumerate(found) if not is_filled[:, index].any()]
    used = sorted({index for own in found for index in own["columns"]})
    combinations = [own | {"columns": [used.index(index) for index in own["columns"]]} for own in found]
    return {"columns": [columns.plan[index] for index in used], "combinations": combinations}
