"""Notice when a model is fine-tuned on measurements that it was trained on.

Its members would then know the recipes that they are meant to leave out, and every score and interval would flatter.
A model keeps the smallest few hashes of its measurements: enough to see an overlap, and no record of any recipe.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import numpy as np

from modeling_recipenet import RecipeError
from modeling_recipenet.errors import quote
from modeling_recipenet.recipe import as_recipe

from ..training import Settings
from .targets import Targets

_KEPT = 64
_DISTINCTIVE = 20  # fewer different results would match by chance
_IN_A_ROW = 12  # enough that a hash cannot be undone by trying values
_CHANCE_SHARE = 0.1  # a repeated recipe may give the same result again


def fingerprints(recipes: Sequence[Any], targets: Targets, settings: Settings) -> list[list[str]]:
    """What to keep for each outcome. Refuses measurements that the model in `settings.init_from` has seen."""
    earlier = settings.base.model.config.outcomes if settings.base else []
    seen = {fingerprint for outcome in earlier for fingerprint in outcome.get("fingerprints", ())}
    largest = max(seen, default="")
    contents, kept = [_content(recipe) for recipe in recipes], []
    for outcome, values in zip(targets.outcomes, targets.values.T, strict=True):
        measured = np.flatnonzero(~np.isnan(values)).tolist()
        results = [outcome["labels"][int(values[i])] if "labels" in outcome else f"{values[i]:.6g}" for i in measured]
        texts = [f"{contents[index]} {result}" for index, result in zip(measured, results, strict=True)]
        if len(set(results)) > _DISTINCTIVE:  # results in a row are known again even beside a new column or unit
            texts += [str(results[start : start + _IN_A_ROW]) for start in range(len(results) - _IN_A_ROW + 1)]
        own = {blake2b(text.casefold().encode(errors="replace"), digest_size=6).hexdigest() for text in texts}
        # Only hashes as small as the kept ones could have matched.
        comparable = [fingerprint for fingerprint in own if fingerprint <= largest]
        if len(own & seen) > _CHANCE_SHARE * len(comparable):
            raise RecipeError(
                f"{settings.init_from} was trained on some of these measurements of {quote(outcome['name'])}, so "
                "scores and intervals would flatter. Give only the new recipes, or leave out --init-from."
            )
        kept.append(sorted(own | seen)[:_KEPT])
    return kept


def _content(recipe: Any) -> str:
    recipe = as_recipe(recipe)
    return str([sorted(map(str, fields.items())) for fields in (recipe["fields"], *recipe["steps"])])
