"""Write the example sheets from the simulated process: `python examples/make_sheets.py`."""

from pathlib import Path
from typing import Any

import pandas as pd

from dataset_scripts import simulate
from modeling_recipenet.values import read_number

_UNITS = {"temperature": "°C", "duration": "h", "speed": "rpm", "pressure": "MPa", "purity": "%", "yield": "%"}
_COLUMNS = [
    "run",
    "lot",
    "step",
    "operation",
    "temperature",
    "duration",
    "atmosphere",
    "speed",
    "pressure",
    "target",
    "purity",
]


def sheet(recipes: list[dict[str, Any]], outcomes: list[str]) -> pd.DataFrame:
    """A row a step, with units in the header."""
    rows = [
        {"run": recipe["id"].replace("simulated", "run"), "lot": recipe["group"], "step": number}
        | step
        | recipe["fields"]
        | recipe["outcomes"]
        for recipe in recipes
        for number, step in enumerate(recipe["steps"], 1)
    ]
    table = pd.DataFrame(rows)[_COLUMNS + outcomes]
    for name in _UNITS.keys() & set(table):
        table[name] = table[name].map(
            lambda cell, unit=_UNITS[name]: f"{read_number(cell, unit):g}", na_action="ignore"
        )
    return table.rename(columns={name: f"{name} [{unit}]" for name, unit in _UNITS.items()})


if __name__ == "__main__":
    recipes, folder = list(simulate(405, seed=3)), Path(__file__).parent
    next(step for step in recipes[-1]["steps"] if step["operation"] == "Heating")["temperature"] = "1600 °C"
    sheet(recipes[:400], ["yield"]).to_csv(folder / "simulated-runs.csv", index=False)
    sheet(recipes[:120], ["yield"]).to_csv(folder / "simulated-lab.csv", index=False)
    sheet(recipes[400:], []).to_csv(folder / "simulated-new-runs.csv", index=False)
