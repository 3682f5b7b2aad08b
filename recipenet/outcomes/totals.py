"""Choose which totals an outcome model is given, and scale them, from its training recipes."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from modeling_recipenet.embeddings import KNOTS
from modeling_recipenet.stored_format import FIRST_FIELD, FIRST_OPERATION_ID
from modeling_recipenet.totals import summarize
from modeling_recipenet.vocabulary import Vocabulary

from ..training import TokenizedRecipes
from .flat_table import known_values

_LEAST_REPEATED = 0.05  # the share of recipes that must give the field in several steps of the operation
_MOST_TOTALS = 32
_DECIMALS = 3  # in spreads: closer values differ by rounding alone


def fit_totals(recipes: TokenizedRecipes, vocabulary: Vocabulary, known: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The config's `totals`. Those that are `known` from a model to fine-tune stay first, as their weights do."""
    recipes = recipes.at_most_a_part()
    numbers = known_values(recipes, vocabulary).query("is_number and step > 0")
    numbers = numbers.assign(operation=numbers["operation"] - FIRST_OPERATION_ID, field=numbers["field"] - FIRST_FIELD)
    is_repeated = numbers.groupby(["operation", "field", "recipe"]).size() > 1
    shares = is_repeated.groupby(["operation", "field"]).sum() / len(recipes)
    shares = shares.drop([(total["operation"], total["field"]) for total in known], errors="ignore")
    totals = list(known)
    for operation, field in shares[shares >= _LEAST_REPEATED].nlargest(_MOST_TOTALS - len(known)).index.tolist():
        own, scale = numbers.query("operation == @operation and field == @field"), vocabulary.fields[field].scale
        assert scale is not None
        offset, (groups, users) = scale.offset, pd.factorize(own["recipe"])
        values = summarize(
            torch.tensor(own["scaled"].to_numpy()), torch.tensor(offset), torch.tensor(groups), len(users)
        )
        knots = [
            np.quantile(np.unique(column.round(_DECIMALS)), np.linspace(0, 1, KNOTS)).round(_DECIMALS + 2).tolist()
            for column in values.double().numpy().T
        ]
        totals.append({"operation": operation, "field": field, "offset": offset, "knots": knots})
    return totals
