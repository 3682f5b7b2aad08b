"""Figures 2 and 3."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from .findings import Findings
from .methods import NETWORKS, PAPER_PRESET, TRANSFORMERS
from .neural import SCHEDULE
from .protocols import TASKS
from .separation import map_path

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#000000", "#56b4e9", "#f0e442"
_GREY = "#b0b7c0"


def embeddings_figure(findings: Findings, results_folder: Path) -> Figure:
    figure = Figure(figsize=(11, 12.5), layout="constrained")
    colours: dict[str, str] = {}
    marks = {}
    for half, task in zip(figure.subfigures(len(TASKS)).flat, TASKS, strict=True):  # type: ignore[union-attr]
        half.suptitle(task.replace("-", " ").capitalize(), fontweight="bold")
        for axes, cell in zip(half.subplots(2, 4).flat, findings.plan.mapped(task), strict=True):
            axes.set(xticks=[], yticks=[])
            axes.set_title(f"{cell.method}, {cell.iterations:,} iterations", fontsize=9)
            if not (run := findings.of(cell)):
                axes.text(0.5, 0.5, "not measured", ha="center")
                continue
            for operation, points in pd.read_csv(map_path(results_folder, cell)).groupby("operation"):
                colour = colours.setdefault(str(operation), _COLOURS[len(colours) % len(_COLOURS)])
                marks[operation] = axes.scatter(points["x"], points["y"], 9, colour, alpha=0.75, linewidths=0)
            scores = f"nearest neighbour {run['nearest_neighbour_accuracy']:.2f}, silhouette {run['silhouette']:.2f}"
            axes.set_xlabel(scores, fontsize=8.5)
    if marks:
        figure.legend(marks.values(), marks, loc="outside lower center", ncols=len(marks), markerscale=2.5)
    return figure


def time_figure(findings: Findings) -> Figure:
    figure, plan = Figure(figsize=(9, 3.2), layout="constrained"), findings.plan
    colours = [
        _COLOURS[1] if name == PAPER_PRESET else _COLOURS[0] if name in TRANSFORMERS else _GREY for name in NETWORKS
    ]
    cases = plan.turn_iterations * SCHEDULE.per_device_train_batch_size
    for axes, task in zip(figure.subplots(1, len(TASKS), sharex=True, sharey=True), TASKS, strict=True):
        axes.set(title=task.replace("-", " ").capitalize(), xlabel=f"seconds to train on {cases:,} cases")
        axes.spines[["top", "right"]].set_visible(False)
        if seconds := findings.turn_seconds().get(task):
            axes.bar_label(axes.barh(list(seconds), list(seconds.values()), color=colours), fmt="%.2f", padding=3)
            axes.margins(x=0.12)
        else:
            axes.text(0.5, 0.5, "not measured", ha="center", transform=axes.transAxes)
    figure.axes[0].invert_yaxis()
    figure.suptitle(f"{plan.corpora[1]}, {plan.turn_iterations} iterations", fontsize=10)
    return figure
