"""The report in the terminal."""

from typing import Any

from rich.console import Console

from ..system.console import plain, table
from .reading import left_out_table
from .tables import ScoreTable, score_tables


def print_report(report: dict[str, Any], console: Console) -> None:
    _print(report, score_tables(report), [*report.get("warnings", []), report["fitted_on"]], console)


def print_evaluation(report: dict[str, Any], console: Console) -> None:
    if report["left_out"]:
        console.print(left_out_table(report["left_out"]))
    _print(report, score_tables(report, is_held_out=False), report["notes"], console)


def _print(report: dict[str, Any], tables: list[ScoreTable], notes: list[str], console: Console) -> None:
    console.print(plain(report["split"]), end="\n\n")
    for scores in tables:
        console.print(table(scores.title, scores.headers, scores.rows))
        for note in scores.notes:
            console.print(plain(note), end="\n\n" if note is scores.notes[-1] else "\n")
    for note in [*report.get("unseen_in_test", []), *notes]:
        console.print(plain(note))
