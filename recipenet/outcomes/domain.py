"""Describe what the training recipes covered, so that `Outside` marks few recipes that are like them.

In a literature data set every paper brings a new solvent, and a mark on most rows tells nothing. So each check is tried
on the training recipes, leaving out a group at a time, and those that would mark too many are dropped.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.config_parts import Domain
from modeling_recipenet.recipe import as_recipes, slots_of
from modeling_recipenet.recipe_text import OPERATION
from modeling_recipenet.stored_format import CLS_ID, FIRST_OPERATION_ID
from modeling_recipenet.values import format_number, parse_quantity
from modeling_recipenet.vocabulary import Vocabulary

from ..recipes.unseen import operation_of
from ..training import TokenizedRecipes
from .combinations import candidate_columns, find_combinations, in_combinations
from .features import Columns, token_table
from .formula_domain import elements_of, highest_shares, share_checks
from .outside import WHOLE_RECIPE

_FALSE_ALARMS = 0.06  # the share of recipes like those in training that the optional checks may mark together
_FEW_GROUPS = 2  # a check that no more would set off is always kept
_NEARLY_ALL = 0.95
_SLACKS = (0.0, 0.05, 0.1, 0.2, 0.3)  # in a range's widths
_RANGE_MARK = re.compile(r"\d\D{0,12}?(?:[-–—~]|\.\.| to ) ?[-+]?\.?\d")
_MOST_SEQUENCES = 5000
_MOST_TO_COMBINE = 3000  # recipes

_Check = tuple[Any, ...]  # its kind, then for a field the head token and the field's index


def describe_domain(
    written: Iterable[Any],
    recipes: TokenizedRecipes,
    tokenizer: RecipeNetTokenizer,
    clusters: NDArray,
    columns: Columns,
) -> Domain:
    """`written` are the same recipes before they were tokenized."""
    vocabulary = tokenizer.vocabulary
    names = {CLS_ID: WHOLE_RECIPE, **dict(enumerate(vocabulary.operations, FIRST_OPERATION_ID))}
    rows = np.sort(np.random.default_rng(0).permutation(len(recipes))[: len(recipes.at_most_a_part())])
    sample, clusters = recipes.select(rows), clusters[rows]
    tokens = token_table(sample, vocabulary)
    tokens = tokens.assign(group=clusters[tokens["recipe"]])
    steps, values = tokens[tokens["field"] < 0], tokens[tokens["field"] >= 0]
    checks, shares = dict(_checks(steps, values, clusters, vocabulary)), {}
    if vocabulary.formula_fields:
        checks |= share_checks(_elements(sample, vocabulary), clusters)
        shares = highest_shares((_elements(part, vocabulary) for part in recipes.parts()), vocabulary)
    kept, slacks = _rare_checks(checks, clusters), _slacks(values, len(rows))
    ends = token_table(TokenizedRecipes(_ends_of_ranges(written, vocabulary), tokenizer), vocabulary)
    values = pd.concat([values, ends[ends["field"] >= 0].assign(recipe=-1)])

    # What is extreme or rare is taken from all recipes, so that none of them is outside training.
    runs, length = {tuple(run) for run in _runs(steps).to_numpy().tolist()}, 3 if kept["run", 3] else 2
    for part in recipes.parts() if len(rows) < len(recipes) else ():
        table = token_table(part, vocabulary)
        runs |= {tuple(run) for run in _runs(table[table["field"] < 0]).drop_duplicates().to_numpy().tolist()}
        ordered = table[table["field"] >= 0].sort_values("scaled").assign(recipe=-1)
        extremes = [ordered.drop_duplicates(["head", "field", "token"], keep=end) for end in ("first", "last")]
        values = pd.concat([values, *extremes])

    operations: dict[str, Any] = {names[head]: {} for head in sorted({CLS_ID, *(run[-1] for run in runs)})}
    for (head, index), own in values.groupby(["head", "field"]):
        field, first = vocabulary.fields[index], vocabulary.name_ids[index] + 1
        seen = field.describe(own["token"].to_numpy() - first, own["scaled"].to_numpy(), own["recipe"].to_numpy())
        if "categories" in seen and not kept.get(("moved", head, index), True):
            del seen["categories"]
        seen |= {"slack": slacks[head, index]} if (head, index) in slacks else {}
        if highest := shares.get((head, index)):
            seen["elements"] = highest if kept.get(("shares", head, index), True) else dict.fromkeys(highest, 1)
        takes_new = {} if kept.get(("new", head, index), True) else {"takes_new": True}
        operations[names[head]][field.name] = {"always": bool(kept.get(("missing", head, index))), **seen, **takes_new}

    sequences = sorted({run[-length:] for run in runs}) if kept["run", 2] else []
    places = ((steps["step"] - 0.5) / sample.num_steps[steps["recipe"]]).groupby(steps["head"]).mean()
    return Domain(
        steps=[int(recipes.num_steps.min()), int(recipes.num_steps.max())],
        operations=operations,
        order=[names[head] for head in places.sort_values(kind="stable").index],
        sequences=[[names[head] for head in run] for run in sequences] if len(sequences) <= _MOST_SEQUENCES else [],
        **_combinations(recipes, sample, columns, clusters),
    )


def _elements(recipes: TokenizedRecipes, vocabulary: Vocabulary) -> pd.DataFrame:
    return elements_of(token_table(recipes, vocabulary, with_pieces=True), vocabulary)


def _ends_of_ranges(recipes: Iterable[Any], vocabulary: Vocabulary) -> list[Any]:
    """A recipe of one value for each end of a written range. A token holds only the middle."""
    found = set()
    for recipe in as_recipes(recipes):
        for step, slot in enumerate(slots_of(recipe)):
            for name, value in slot.items():
                if type(value) is str and _RANGE_MARK.search(value):
                    found.add((operation_of(slot) if step else None, name, value))
    ends = list[Any]([""])
    for operation, name, value in sorted(found, key=str):
        index = vocabulary.field_index.find(name)
        if index is not None and vocabulary.fields[index].scale and (span := parse_quantity(value)):
            for own in ({name: format_number(end, span.unit)} for end in (span.low, span.high)):
                ends.append({"fields": own, "steps": []} if operation is None else [{OPERATION: operation, **own}])
    return ends


def _slacks(values: pd.DataFrame, recipes: int) -> dict[tuple[int, int], float]:
    """With many measured fields, most new recipes are a little beyond some range. So the ranges that a single group
    sets get the least slack with which few recipes would be marked, if their own group were left out."""
    numbers, beyond = values[values["is_number"]], []
    for sign in 1, -1:
        ordered = numbers.assign(scaled=sign * numbers["scaled"]).sort_values("scaled", ascending=False)
        by_field = ordered.groupby(["head", "field"])
        is_others = ordered["group"] != by_field["group"].transform("first")
        edge = ordered["scaled"].where(is_others).groupby([ordered["head"], ordered["field"]]).transform("max")
        widths = by_field["scaled"].transform("max") - by_field["scaled"].transform("min")
        beyond.append(ordered.assign(beyond=(ordered["scaled"] - edge) / widths).query("beyond > 0"))
    found = pd.concat(beyond)
    marks = (found["recipe"][found["beyond"] > slack].nunique() / recipes for slack in _SLACKS)
    slack = next((own for own, share in zip(_SLACKS, marks, strict=True) if share <= 2 * _FALSE_ALARMS), _SLACKS[-1])
    return dict.fromkeys(zip(found["head"], found["field"], strict=True), slack) if slack else {}


def _runs(steps: pd.DataFrame) -> pd.DataFrame:
    """Each step's head after those of the two before it, and then each recipe's end. The index is the recipe."""
    ends = steps.drop_duplicates("recipe").assign(step=np.iinfo(np.int16).max, head=CLS_ID)
    heads = pd.concat([steps, ends]).sort_values(["recipe", "step"]).set_index("recipe")["head"]
    return pd.DataFrame(
        {back: heads.groupby("recipe").shift(back, fill_value=CLS_ID).to_numpy() for back in (2, 1, 0)}, heads.index
    )


def _checks(
    steps: pd.DataFrame, values: pd.DataFrame, clusters: NDArray, vocabulary: Vocabulary
) -> Iterator[tuple[_Check, NDArray]]:
    """Each optional check, with the recipes that it would mark if their own group were left out of training."""
    runs = _runs(steps).reset_index()
    runs["group"] = clusters[runs["recipe"]]
    for length, keys in (2, [1, 0]), (3, [2, 1, 0]):
        yield ("run", length), runs["recipe"][runs.groupby(keys)["group"].transform("nunique") == 1].to_numpy()

    labels = values[~values["is_number"] & ~(values["has_pieces"] & values["field"].isin(vocabulary.formula_fields))]
    is_new, is_own = (labels.groupby(keys)["group"].transform("nunique") == 1 for keys in ("token", ["token", "head"]))
    is_new |= labels["token"].isin(np.add(vocabulary.name_ids, 1))  # too rare for a label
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


def _combinations(recipes: TokenizedRecipes, sample: TokenizedRecipes, columns: Columns, clusters: NDArray) -> Any:
    some = np.sort(np.random.default_rng(0).permutation(len(sample))[:_MOST_TO_COMBINE])
    plan, vocabulary = columns.plan, columns.vocabulary
    columns = Columns([plan[index] for index in candidate_columns(plan, vocabulary.piece_ids[0])], vocabulary)
    columns, table = columns.telling(columns.table(sample.select(some)))
    found = find_combinations(columns.plan, table, clusters[some])
    for part in recipes.parts() if found and len(some) < len(recipes) else ():
        is_filled = in_combinations(found, columns.table(part))
        found = [own for index, own in enumerate(found) if not is_filled[:, index].any()]
    used = sorted({index for own in found for index in own["columns"]})
    combinations = [own | {"columns": [used.index(index) for index in own["columns"]]} for own in found]
    return {"columns": [columns.plan[index] for index in used], "combinations": combinations}
