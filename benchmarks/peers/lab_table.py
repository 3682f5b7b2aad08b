"""The lab-sized data sets, and the automatic table that their peers share."""

from typing import NamedTuple

import pandas as pd

from .outcome_tables import FlatTable, find_file


class LabSet(NamedTuple):
    outcome: str  # the benchmarked column
    others: tuple[str, ...] = ()  # measured too, so never an input


LABS = {
    "battery-formation": LabSet("cycle_life", ("first_cycle_efficiency",)),
    "alphaflow-sequence": LabSet("reward"),
    "alphaflow-volume-time": LabSet("absorption_peak [nm]", ("peak_valley_ratio", "peak_intensity")),
    "pedot-films": LabSet("conductivity [S/cm]", ("coverage [%]",)),
    "carbon-dots": LabSet("quantum_yield [%]"),
    "cu-alloys": LabSet("hardness [HV]", ("conductivity_iacs [%]", "yield_strength [MPa]", "tensile_strength [MPa]")),
    "perovskite-devices": LabSet("pce [%]"),
    "bfo-films": LabSet("pure"),
}
_NOT_INPUTS = ("recipe_id", "group", "fold", "step")


def read_lab_table(name: str) -> FlatTable:
    rows, (outcome, others) = pd.read_csv(find_file(name), low_memory=False), LABS[name]
    recipes = rows.groupby("recipe_id", sort=False).first()
    return FlatTable(
        automatic_table(rows.drop(columns=[outcome, *others])), recipes[[outcome, *others]], recipes["fold"]
    )


def automatic_table(rows: pd.DataFrame) -> pd.DataFrame:
    """From a row a step (`recipe_id`, `operation` and fields, in order) to a row a recipe, with NaN for gaps.

    It has the recipe's own fields; each step's fields by operation and occurrence; each number's sum, highest and last
    value within an operation; and counts of operations and categories. Categories are one-hot.
    """
    ids, fields = rows["recipe_id"], rows.drop(columns=list(_NOT_INPUTS), errors="ignore")
    varies = (fields.groupby(ids).nunique(dropna=False) > 1).any().drop("operation")
    steps, operations = fields[varies.index[varies]], rows["operation"]
    occurrence = rows.groupby([ids, operations]).cumcount().rename("occurrence") + 1
    numbers = steps.select_dtypes("number").groupby([ids, operations])
    parts = {
        "own": fields[varies.index[~varies]].groupby(ids).first(),
        "step": steps.set_index([ids, operations, occurrence]).unstack(["operation", "occurrence"]),
        "sum": numbers.sum(min_count=1).unstack(),
        "highest": numbers.max().unstack(),
        "last": numbers.last().unstack(),
        "count": pd.get_dummies(steps.select_dtypes(exclude="number").join(operations)).groupby(ids).sum(),
    }
    named = [part.set_axis([f"{kind} {name}" for name in part.columns], axis=1) for kind, part in parts.items()]
    table = pd.concat(named, axis=1).dropna(axis="columns", how="all").loc[ids.unique()]
    # A category that only the test fold has is a constant column in training, so encoding once leaks nothing.
    table = pd.get_dummies(table).astype(float)
    return table.loc[:, table.nunique(dropna=False) > 1]
