"""Find inputs that are all but a copy of an outcome. A model that reads one scores well and predicts nothing."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.stored_format import FIRST_FIELD

from ..reading.names import split_unit
from ..subsets import sample
from .flat_table import token_table
from .targets import Outcome, Targets

_MIN_CORRELATION = 0.98
_MIN_TRIMMED_CORRELATION = 0.995  # without the tenth that agree least, such as 0 or -999 for "not measured"
_MIN_SHARE_OF_ERRORS_REMOVED = 0.95
_MIN_RECIPES = 10
_MAX_RECIPES = 2000  # enough to tell


def refuse_copies(
    recipes: Sequence[Any], targets: Targets, tokenizer: RecipeNetTokenizer, allowed: Collection[str]
) -> None:
    """Stop at the first field, not named in `allowed`, one of whose values alone gives an outcome away."""
    allowed_ids = {_field_id(tokenizer, name) for name in allowed}
    chosen, indices = sample(recipes, _MAX_RECIPES)
    for field_id, is_number, column in _columns(token_table(chosen, tokenizer)):
        for outcome, values in zip(targets.outcomes, targets.values[indices[column.index]].T, strict=True):
            both = ~np.isnan(values)
            if field_id not in allowed_ids and _is_copy(column.to_numpy()[both], is_number, outcome, values[both]):
                name = quote(tokenizer.vocabulary.fields[field_id - FIRST_FIELD].name)
                raise RecipeError(
                    f"The input {name} is all but a copy of the outcome {quote(outcome['name'])}. If it is measured "
                    f"after the recipe has run, pass --outcome {name} or --ignore {name}. If it is known beforehand, "
                    f"pass --allow {name}."
                )


def _field_id(tokenizer: RecipeNetTokenizer, name: str) -> int:
    known = tokenizer.vocabulary.field_index.find(name) is not None
    return tokenizer.vocabulary.find_field(name if known else split_unit(name)[0])[0]


def _columns(tokens: pd.DataFrame) -> Iterator[tuple[int, bool, pd.Series]]:
    for (field_id, is_number), rows in tokens[tokens["field"] >= FIRST_FIELD].groupby(["field", "is_number"]):
        by_recipe = rows.groupby("recipe")["value"]
        yield field_id, is_number, by_recipe.last()
        if by_recipe.ngroups < len(rows):
            yield field_id, is_number, by_recipe.first()
            for place in ("operation", "step") if is_number else ():
                for _, there in rows.groupby(place):
                    if len(there) >= by_recipe.ngroups / 2:
                        yield field_id, is_number, there.groupby("recipe")["value"].last()


def _is_copy(column: NDArray, is_number: bool, outcome: Outcome, values: NDArray) -> bool:
    if len(values) < _MIN_RECIPES or np.ptp(column) == 0 or np.ptp(values) == 0:
        return False
    if is_number and "labels" not in outcome:
        # Ranks see through a change of unit or a logarithm.
        ranks = rankdata([column, values], axis=1)
        correlation = np.corrcoef(ranks)[0, 1]
        gaps = np.abs(ranks[0] - (ranks[1] if correlation > 0 else len(values) + 1 - ranks[1]))
        kept = rankdata(ranks[:, np.argsort(gaps)[: len(gaps) - len(gaps) // 10]], axis=1)
        trimmed = np.corrcoef(kept)[0, 1] if np.ptp(kept, axis=1).all() and len(np.unique(kept[1])) > 5 else 0
        return bool(abs(correlation) >= _MIN_CORRELATION or abs(trimmed) >= _MIN_TRIMMED_CORRELATION)
    folds = KFold(_MIN_RECIPES // 2, shuffle=True, random_state=0)
    if "labels" in outcome:
        guesses = cross_val_predict(DecisionTreeClassifier(max_leaf_nodes=32), column[:, None], values, cv=folds)
        wrong, blind = (guesses != values).mean(), 1 - np.bincount(values.astype(int)).max() / len(values)
    else:
        guesses = cross_val_predict(DecisionTreeRegressor(), column[:, None], values, cv=folds)
        wrong, blind = np.abs(guesses - values).mean(), np.abs(values - np.median(values)).mean()
    return bool(wrong <= (1 - _MIN_SHARE_OF_ERRORS_REMOVED) * blind)
