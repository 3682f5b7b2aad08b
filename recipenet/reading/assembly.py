"""Write parsed columns out as recipes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from .interpretation import Interpretation
from .steps import Steps
from .table import Cells


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Recipes hold no cycles, yet making millions of dicts sets the collector off again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def assemble(steps: Steps, found: Interpretation) -> list[dict[str, Any]]:
    count = len(steps.ids)
    by_level: dict[str, dict[str, Cells]] = {"recipe": {}, "step": {}}
    for column, field in found.inputs:
        by_level[field["level"]][field["name"]] = column.cells
    all_steps = _entries(by_level["step"], len(steps.recipe))
    bounds = np.searchsorted(steps.recipe, np.arange(count + 1)).tolist()
    outcomes = _entries({field["name"]: column.cells for column, field in found.outcomes}, count)
    parts = zip(
        steps.ids,
        _entries(found.labels, count),
        _entries(by_level["recipe"], count),
        pairwise(bounds),
        outcomes,
        strict=True,
    )
    return [
        {
            "id": recipe_id,
            "finished": True,
            **labels,
            "fields": fields,
            "steps": all_steps[start:end],
            "outcomes": results,
        }
        for recipe_id, labels, fields, (start, end), results in parts
    ]


def _entries(columns: dict[str, Cells], count: int) -> list[dict[str, Any]]:
    """One dict a row. Columns are sparse, so each is walked over its filled cells only."""
    entries: list[dict[str, Any]] = [{} for _ in range(count)]
    as_array = np.fromiter(entries, object, count)
    for name, cells in columns.items():
        filled = cells.filled
        values = np.fromiter(cells.values, object, len(cells.values))[cells.codes[filled]].tolist()
        if tuple in set(map(type, cells.values)):
            values = [list(value) if type(value) is tuple else value for value in values]
        for entry, value in zip(as_array[filled].tolist(), values, strict=True):
            entry[name] = value
    return entries
