"""Lookup tables. They learn nothing, so their scores are what a protocol gives away."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from .cells import Answers, Cell
from .protocols import TRAIN, Split


def verb_lookup(split: Split, cell: Cell) -> Answers:
    """From the masked step's own verb."""
    return _lookup(lambda steps, offset: str(steps[offset].get("verb")).lower(), split, cell)


def copy_lookup(split: Split, cell: Cell) -> Answers:
    """From the training cases whose earlier steps are exactly the same."""
    return _lookup(lambda steps, offset: repr(steps[:offset]), split, cell)


def _lookup(key_of: Callable[[list[Any], int], str], split: Split, cell: Cell) -> Answers:
    def keys(part: int) -> list[str]:
        cases = split.cases(cell.task, part)
        return [key_of(split.recipes[split.recipe_of[case]]["steps"], split.offset_of[case]) for case in cases]

    answers = split.answers[split.cases(cell.task, TRAIN)]
    prior = np.bincount(answers, minlength=len(split.operations)) / len(answers)
    counts: defaultdict[str, np.ndarray] = defaultdict(prior.copy)  # worth one case, so it only breaks ties
    for key, answer in zip(keys(TRAIN), answers, strict=True):
        counts[key][answer] += 1
    asked = keys(cell.part)
    found = np.array([counts.get(key, prior) for key in asked])
    share = float(np.mean([key in counts for key in asked]))
    return Answers(found / found.sum(axis=1, keepdims=True), {"share_found": share})
