"""Real campaigns to replay: a pool of recipes whose outcomes are known, and hidden until a method picks them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from recipenet.reading import read_recipes

from ..peers.lab_table import LABS, LabSet, automatic_table
from ..peers.outcome_tables import find_file

BATCH, BATCHES = 5, 6
_MOST_RECIPES, _FIRST_RUNS, _BEST_SHARE = 700, 12, 0.05
_SETS = LABS | {"crossed-barrel": LabSet("toughness"), "suzuki": LabSet("yield [%]")}
POOLS = (
    "alphaflow-sequence",
    "carbon-dots",
    "cu-alloys",
    "perovskite-devices",
    "battery-formation",
    "crossed-barrel",
    "suzuki",
)


@dataclass(eq=False)
class Pool:
    """One shuffle of a data set. Higher values are better."""

    name: str
    seed: int
    outcome: str = ""  # the benchmarked one, unless named

    def __post_init__(self) -> None:
        rows, random = _rows(self.name), np.random.default_rng(self.seed)
        measured = rows.groupby("recipe_id", sort=False)[self.outcome or _SETS[self.name].outcome].first().dropna()
        chosen = measured.iloc[random.permutation(len(measured))[:_MOST_RECIPES]]
        self.ids, self.values = chosen.index, chosen.to_numpy()
        self.ranks = rankdata(-self.values, "min")
        self.is_best = self.ranks <= round(_BEST_SHARE * len(chosen))
        self.first_runs = np.flatnonzero(~self.is_best)[:_FIRST_RUNS].tolist()

    @cached_property
    def table(self) -> NDArray:
        """The peers' columns, each from 0 to 1. A gap gets the median and an indicator."""
        rows = _rows(self.name).drop(columns=_outcomes(self.name))
        table = automatic_table(rows[rows["recipe_id"].isin(self.ids)]).loc[self.ids].astype(float)
        numbers = np.hstack([table.fillna(table.median()), table.isna()]).astype(float)
        numbers = numbers[:, np.ptp(numbers, axis=0) > 0]
        return (numbers - numbers.min(axis=0)) / np.ptp(numbers, axis=0)

    @cached_property
    def recipes(self) -> list[dict[str, Any]]:
        """Inputs alone: ids and groups follow the outcome in most files."""
        return [_recipes(self.name)[str(name)] for name in self.ids]


Picker = Callable[[Pool, list[int], list[int], int], list[int]]  # from the runs and the rest, with a seed


def replay(pool: Pool, pick: Picker) -> dict[str, Any]:
    runs, ranks, seconds = list(pool.first_runs), [], 0.0
    for batch in range(BATCHES):
        rest, start = sorted(set(range(len(pool.values))) - set(runs)), process_time()
        runs += pick(pool, runs, rest, BATCHES * pool.seed + batch)
        seconds += process_time() - start
        ranks.append(int(pool.ranks[runs].min()))
    return {"found": int(pool.is_best[runs].sum()), "best_rank_by_batch": ranks, "seconds": round(seconds, 2)}


def _outcomes(name: str) -> list[str]:
    return [_SETS[name].outcome, *_SETS[name].others]


@cache
def _rows(name: str) -> pd.DataFrame:
    return pd.read_csv(find_file(name), low_memory=False)


@cache
def _recipes(name: str) -> dict[str, dict[str, Any]]:
    recipes = read_recipes(find_file(name), ignore=_outcomes(name))
    return {recipe["id"]: {"fields": recipe["fields"], "steps": recipe["steps"]} for recipe in recipes}
