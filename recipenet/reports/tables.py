"""The tables of a report, as plain text cells that each view lays out in its own way."""

from typing import Any, NamedTuple

_CLASS_COLUMNS = {"log_loss": "log-loss", "accuracy": "accuracy", "balanced_accuracy": "balanced accuracy"}


class ScoreTable(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]
    notes: list[str]


def score_tables(report: dict[str, Any]) -> list[ScoreTable]:
    """A table for each step task or outcome."""
    return [*(_task(*item) for item in report.get("tasks", {}).items()), *map(_outcome, report.get("outcomes", []))]


def _task(task: str, scores: dict[str, Any]) -> ScoreTable:
    unseen = scores["cases_with_unseen_operation"]
    notes = [f"{unseen:,} more cases ask for an operation that the training part lacks."] if unseen else []
    return ScoreTable(f"{task}: {scores['cases']:,} test cases", *_methods(scores["methods"], _CLASS_COLUMNS), notes)


def _outcome(scores: dict[str, Any]) -> ScoreTable:
    columns, notes = _CLASS_COLUMNS, [scores["verdict"]]
    if scores["metric"] == "mae":
        columns = {"mae": "mean absolute error" + (f" [{scores['unit']}]" if scores["unit"] else "")}
        notes.append(f"The 90% intervals held {scores['coverage']['0.9']:.1%} of the measured values.")
    return ScoreTable(
        f"{scores['name']}: {scores['recipes']:,} held-out recipes", *_methods(scores["methods"], columns), notes
    )


def _methods(methods: dict[str, dict[str, Any]], columns: dict[str, str]) -> tuple[list[str], list[list[str]]]:
    headers = ["method", *columns.values()]
    rows = [[name, *(_figure(scores[key]) for key in columns)] for name, scores in methods.items()]
    if "range" in methods["RecipeNet"]:
        headers.insert(2, "95% range")
        for row, scores in zip(rows, methods.values(), strict=True):
            row.insert(2, " to ".join(map(_figure, scores["range"])))
    return headers, rows


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 1000 else f"{number:#.4g}"
