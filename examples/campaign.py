"""A whole campaign on a simulated ceramic, with the simulation in place of the lab: `python -m examples.campaign`.

It writes the sheet of the first ten runs, and the chart in docs/proposing.md.
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.campaigns.processes import PROCESSES
from recipenet import propose
from recipenet.proposing import write_proposals

_PROCESS, _RESULT = PROCESSES["ceramic"], "strength [MPa]"
_HEADERS = {
    "duration": "duration [h]",
    "speed": "speed [rpm]",
    "temperature": "temperature [°C]",
    "pressure": "pressure [MPa]",
}
_FIRST_RUNS, _BATCHES = 10, 8


def measure(sheet: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Fill in each run's strength."""
    rows = sheet.rename(columns={header: name for name, header in _HEADERS.items()}).groupby("run", sort=False)
    results = {run: round(4 * _PROCESS.measure(steps.to_dict("records"), random)) for run, steps in rows}
    return sheet.assign(**{_RESULT: sheet["run"].map(results)})


def random_runs(count: int, random: np.random.Generator) -> pd.DataFrame:
    rows = [
        {"run": f"run-{run:02}", "step": number} | step
        for run in range(1, count + 1)
        for number, step in enumerate(_PROCESS.steps(_PROCESS.draw(random)), 1)
    ]
    return measure(pd.DataFrame(rows).rename(columns=_HEADERS), random)


def results_of(sheet: pd.DataFrame) -> pd.Series:
    return sheet.groupby("run", sort=False)[_RESULT].first()


if __name__ == "__main__":
    random, root = np.random.default_rng(0), Path(__file__).parent.parent
    unguided = random_runs(_FIRST_RUNS + 5 * _BATCHES, random)
    files = [root / "examples/simulated-campaign.csv"]
    unguided[unguided["run"] <= f"run-{_FIRST_RUNS:02}"].to_csv(files[0], index=False, float_format="%g")
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for batch in range(_BATCHES):
            proposals = propose(files, maximize="strength")
            write_proposals(proposals, path := Path(folder, f"batch-{batch}.csv"))
            measure(pd.read_csv(path), random).to_csv(path, index=False)
            files.append(path)
            print(*proposals.notes)
        results = results_of(pd.concat(map(pd.read_csv, files)))

    figure, runs = Figure(figsize=(6.4, 3.4), layout="constrained"), np.arange(1, len(results) + 1)
    axes = figure.subplots()
    axes.axhline(400, color="#0f172a", linestyle="--", linewidth=0.8, label="best possible, without noise")
    axes.plot(runs, results, ".", color="#2563eb", alpha=0.4, label="each run")
    axes.step(runs, results.cummax(), where="post", color="#2563eb", label="best so far, with proposals")
    axes.step(runs, results_of(unguided).cummax(), where="post", color="#94a3b8", label="best so far, at random")
    axes.set(xlabel="run", ylabel=f"simulated {_RESULT}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper center", ncols=2, fontsize=8)
    figure.savefig(root / "docs/pictures/campaign.png", dpi=130)
