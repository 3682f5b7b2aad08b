"""The tables of a report, as plain text cells that each view lays out in its own way."""

from typing import Any, NamedTuple

from ..scores import OURS

CLASS_COLUMNS = {"log_loss": "log-loss", "accuracy": "accuracy", "balanced_accuracy": "balanced accuracy"}
_DRIFT = {
    True: "The process drifts: expect the larger error.",
    None: "The process may drift, but these recipes are too few to tell that from chance.",
    False: "That shows no drift.",
}


class ScoreTable(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]
    notes: list[str]


def score_tables(report: dict[str, Any], is_held_out: bool = True) -> list[ScoreTable]:
    """A table for each step task or outcome."""
    tasks = [_task(task, scores, is_held_out) for task, scores in report.get("tasks", {}).items()]
    return tasks + [_outcome(scores, is_held_out) for scores in report.get("outcomes", [])]


def _task(task: str, scores: dict[str, Any], is_held_out: bool) -> ScoreTable:
    unseen = scores["cases_with_unseen_operation"]
    notes = [f"{unseen:,} more cases ask for an operation that the training part lacks."] if unseen else []
    title = f"{task}: {scores['cases']:,} {'test ' * is_held_out}cases"
    return ScoreTable(title, *_methods(scores["methods"], CLASS_COLUMNS), notes)


def _outcome(scores: dict[str, Any], is_held_out: bool) -> ScoreTable:
    columns, notes = CLASS_COLUMNS, [scores["verdict"]] if "verdict" in scores else []
    if scores["metric"] == "mae":
        columns = {"mae": "mean absolute error" + (f" [{scores['unit']}]" if scores["unit"] else "")}
    elif scores["metric"] == "log_error":
        columns = {"log_error": "mean error in decades", "within_factor_2": "share within a factor of 2"}
    if "coverage" in scores:
        notes.append(f"The 90% intervals held {scores['coverage']['0.9']:.1%} of the measured values.")
    notes += scores.get("notes", [])
    if latest := scores.get("latest"):
        notes.append(
            f"Trained on earlier recipes, the model's error on the latest {latest['recipes']:,} was "
            f"{_figure(latest['loss'])}, against {_figure(latest['earlier_loss'])} on the others. "
            + _DRIFT[latest["drifts"]]
        )
    title = f"{scores['name']}: {scores['recipes']:,} {'held-out ' * is_held_out}recipes"
    return ScoreTable(title, *_methods(scores["methods"], columns), notes)


def _methods(methods: dict[str, dict[str, Any]], columns: dict[str, str]) -> tuple[list[str], list[list[str]]]:
    headers = ["method", *columns.values()]
    rows = [[name, *(_figure(scores[key]) for key in columns)] for name, scores in methods.items()]
    if "range" in methods[OURS]:
        headers.insert(2, "95% range")
        for row, scores in zip(rows, methods.values(), strict=True):
            row.insert(2, " to ".join(map(_figure, scores["range"])))
    return headers, rows


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 1000 else f"{number:#.4g}"
