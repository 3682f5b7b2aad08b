"""Simulated recipes as the files that people keep: each layout and each format."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

Recipes = list[dict[str, Any]]

STEPS_CSV = "CSV, a row a step"
MEASURED_CSV = "CSV, a row a step, measured values"
NESTED_JSON = "JSON Lines, nested"

_UNITS = {"temperature": "°C", "duration": "h", "speed": "rpm", "pressure": "MPa", "purity": "%", "yield": "%"}
_SENSORS = ("power [W]", "bias [V]", "flow [sccm]", "wall [°C]", "vacuum [Pa]", "endpoint")


def row_per_step(recipes: Recipes) -> pd.DataFrame:
    """With units in the cells."""
    rows = [
        {"run": recipe["id"], "step": number, **step, **recipe["fields"], "yield": recipe["outcomes"]["yield"]}
        for recipe in recipes
        for number, step in enumerate(recipe["steps"], 1)
    ]
    return pd.DataFrame(rows).drop(columns="precursors")


def units_in_header(table: pd.DataFrame) -> pd.DataFrame:
    numbers = {name: table[name].str.removesuffix(f" {unit}").astype(float) for name, unit in _UNITS.items()}
    return table.assign(**numbers).rename(columns={name: f"{name} [{unit}]" for name, unit in _UNITS.items()})


class Sheets:
    """The same recipes in each layout."""

    def __init__(self, recipes: Recipes, seed: int) -> None:
        self.recipes, self._seed = recipes, seed
        self.written = row_per_step(recipes)
        self.plain = units_in_header(self.written)

    def measured(self) -> pd.DataFrame:
        """With six instruments' readings in every step, which hardly ever repeat."""
        readings = np.random.default_rng(self._seed).normal(500, 100, (len(_SENSORS), len(self.plain))).round(3)
        return self.plain.assign(**dict(zip(_SENSORS, readings, strict=True)))

    def row_per_recipe(self) -> pd.DataFrame:
        own = ["run", "target", "purity [%]", "operator", "humidity", "yield [%]"]
        wide = self.plain.drop(columns=own[1:]).set_index(["run", "step"]).unstack("step").dropna(axis=1, how="all")
        wide.columns = [f"Step {step} {name}" for name, step in wide.columns]
        return self.plain[own].drop_duplicates().join(wide, on="run")

    @cached_property
    def row_per_field(self) -> pd.DataFrame:
        melted = self.written.melt(["run", "step"], var_name="field", ignore_index=False)
        return melted.dropna().sort_index(kind="stable")

    def column_per_step(self) -> pd.DataFrame:
        across = self.row_per_field.set_index(["run", "field", "step"])["value"].unstack()
        return across.add_prefix("Step ").reset_index()


class Form(NamedTuple):
    suffix: str
    write: Callable[[Sheets, Path], Any]


def _csv(table: Callable[[Sheets], pd.DataFrame]) -> Form:
    return Form(".csv", lambda sheets, path: table(sheets).to_csv(path, index=False))


FILES = {
    STEPS_CSV: _csv(lambda sheets: sheets.plain),
    "CSV, a row a step, units in cells": _csv(lambda sheets: sheets.written),
    MEASURED_CSV: _csv(Sheets.measured),
    "CSV, a row a recipe": _csv(Sheets.row_per_recipe),
    "CSV, a row a field": _csv(lambda sheets: sheets.row_per_field),
    "CSV, a column a step": _csv(Sheets.column_per_step),
    "Excel, a row a step": Form(".xlsx", lambda sheets, path: sheets.plain.to_excel(path, index=False)),
    "Parquet, a row a step": Form(".parquet", lambda sheets, path: sheets.plain.to_parquet(path)),
    "JSON Lines, a row a step": Form(
        ".jsonl", lambda sheets, path: sheets.plain.to_json(path, orient="records", lines=True)
    ),
    NESTED_JSON: Form(".jsonl", lambda sheets, path: path.write_text("\n".join(map(json.dumps, sheets.recipes)))),
}
