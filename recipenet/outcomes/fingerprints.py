"""Notice when a model is fine-tuned on measurements that it was trained on.

Its members would then know the recipes that they are meant to leave out, and every score and interval would flatter.
A model keeps the smallest few hashes of its measurements: enough to see an overlap, and no record of any recipe.
"""

import math
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeling_recipenet import RecipeError
from modeling_recipenet.errors import quote
from modeling_recipenet.outcome_types import Outcome
from modeling_recipenet.recipe import as_recipe, slots_of
from modeling_recipenet.trace import as_trace, is_trace

from ..training import Settings
from .targets import Targets

_KEPT = 64
_HASH_BYTES = 6
_DISTINCTIVE = 20  # fewer different results would match by chance
_IN_A_ROW = 12  # enough that a hash cannot be undone by trying values
_CHANCE_SHARE = 0.1  # a repeated recipe may give the same result again


def fingerprints(recipes: Iterable[Any], targets: Targets, settings: Settings) -> list[list[str]]:
    """What to keep for each outcome. Refuses measurements that the model in `settings.init_from` has seen."""
    seen, kept = _kept_by(settings.base.model.config.head_outcomes if settings.base else []), []
    for outcome, own in zip(targets.outcomes, _hashes(recipes, targets), strict=True):
        if _overlap(own, seen):
            raise RecipeError(
                f"{settings.init_from} was trained on some of these measurements of {quote(outcome.name)}, so "
                "scores and intervals would flatter. Give only the new recipes, or leave out --init-from."
            )
        kept.append([f"{number:0{2 * _HASH_BYTES}x}" for number in np.union1d(own, seen)[:_KEPT]])
    return kept


def has_seen(trained: Sequence[Outcome], recipes: Iterable[Any], targets: Targets) -> bool:
    """Whether the model with the outcomes `trained` was trained on some of these measurements."""
    return any(_overlap(own, _kept_by(trained)) for own in _hashes(recipes, targets))


def _kept_by(outcomes: Sequence[Outcome]) -> NDArray:
    return np.array([int(text, 16) for outcome in outcomes for text in outcome.fingerprints or ()], np.int64)


def _overlap(own: NDArray, seen: NDArray) -> bool:
    comparable = own[own <= seen.max(initial=-1)]  # only hashes as small as the kept ones could have matched
    return bool(np.isin(comparable, seen).sum() > _CHANCE_SHARE * len(comparable))


def _hashes(recipes: Iterable[Any], targets: Targets) -> list[NDArray]:
    """For each outcome, the distinct hashes of its measurements."""
    results: list[list[Any]] = [[] for _ in targets.outcomes]
    hashes: list[list[int]] = [[] for _ in targets.outcomes]
    for content, row in zip(map(_content, recipes), targets.values, strict=True):
        for outcome, value, written, own in zip(targets.outcomes, row.tolist(), results, hashes, strict=True):
            if not math.isnan(value):
                written.append(outcome.labels[int(value)] if outcome.labels else f"{value:.6g}")
                own.append(_hash(f"{content} {written[-1]}"))
    for written, own in zip(results, hashes, strict=True):
        if len(set(written)) > _DISTINCTIVE:  # results in a row are known again even beside a new column or unit
            own += (_hash(str(written[start : start + _IN_A_ROW])) for start in range(len(written) - _IN_A_ROW + 1))
    return [np.unique(np.array(own, np.int64)) for own in hashes]


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.casefold().encode(errors="replace"), digest_size=_HASH_BYTES).digest())


def _content(recipe: Any) -> str:
    return str([sorted(map(_written, fields.items())) for fields in slots_of(as_recipe(recipe))])


def _written(field: tuple[str, Any]) -> str:
    """A trace by its readings, whichever form it has."""
    name, value = field
    if type(value) not in (str, float) and is_trace(value) and (trace := as_trace(value)) is not None:
        return f"{name} {blake2b(trace.readings.tobytes()).hexdigest()}"
    return str(field)
