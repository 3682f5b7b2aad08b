"""From any source to recipes, with an account of how each column was read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from modeling_recipenet.values import looks_numeric

from .assembly import assemble
from .gather import gather
from .interpretation import Interpretation
from .limits import check_limit
from .options import ReadingOptions
from .roles import Roles
from .schema import Schema
from .steps import Steps
from .table import Where


@dataclass
class Reading:
    """The recipes of a source, and how they were read."""

    recipes: list[dict[str, Any]]
    schema: dict[str, Any]
    """To be saved with a model, and passed to `read` as `saved`."""
    categorical: list[str]
    """Fields that are categories, though some of their values look like numbers."""
    left_out: dict[str, str]
    """Each column, row, sheet or file that was not used, and why."""
    missing: list[str]
    """The saved model's inputs that the source has no column for."""
    _steps: Steps
    _wheres: dict[tuple[str, str], Where]

    def locate(self, recipe_index: int, step_index: int | None = None, field: str | None = None) -> str:
        """Where a recipe, a step or a value is written, such as `runs.xlsx, sheet "Anneal", row 14`. Counts from 0."""
        steps = self._steps
        level, row, whole = "recipe", recipe_index, steps.where_recipe
        if step_index is not None and step_index < len(self.recipes[recipe_index]["steps"]):
            level, row, whole = "step", int(np.searchsorted(steps.recipe, recipe_index)) + step_index, steps.where_step
        return self._wheres.get((level, field or ""), whole)(row) or whole(row)


def read_recipes(source: Any, **options: Any) -> list[dict[str, Any]]:
    """Read a file, a folder, a DataFrame, a Dataset or a list as recipes. The options are those of `ReadingOptions`.

    >>> import pandas as pd
    >>> runs = pd.DataFrame({"run": "A", "step": [1, 2], "temperature [degC]": [25, 80], "yield": 0.8})
    >>> [recipe] = read_recipes(runs, outcomes=["yield"])
    >>> recipe["steps"], recipe["outcomes"]
    ([{'temperature': '25 °C'}, {'temperature': '80 °C'}], {'yield': 0.8})
    """
    return read(source, ReadingOptions(**options)).recipes


def read(source: Any, options: ReadingOptions | None = None, saved: Mapping[str, Any] | None = None) -> Reading:
    """Read `source`. With `saved`, the `schema` of an earlier reading, read it as that one was read."""
    roles = Roles(options or ReadingOptions(), cast(Schema | None, saved))
    steps = gather(source, roles)
    lengths = np.bincount(steps.recipe, minlength=len(steps.ids))
    check_limit("steps in one recipe", int(lengths.max()), f"The recipe at {steps.where_recipe(int(lengths.argmax()))}")
    check_limit("fields", len(steps.columns), steps.place)

    found = Interpretation(steps, roles)
    categories = [(column, field["name"]) for column, field in found.inputs if field["kind"] != "number"]
    return Reading(
        assemble(steps, found),
        dict(found.schema()),
        [name for column, name in categories if any(map(looks_numeric, column.cells.values))],
        steps.left_out | found.left_out,
        found.missing(),
        replace(steps, columns=[]),
        {(field["level"], field["name"]): column.where for column, field in found.inputs + found.outcomes},
    )
