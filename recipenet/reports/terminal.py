"""The report in the terminal."""

from typing import Any

from rich.console import Console

from ..console import plain, table
from .tables import score_tables


def print_report(report: dict[str, Any], console: Console) -> None:
    console.print(plain(report["split"]), end="\n\n")
    for scores in score_tables(report):
        console.print(table(scores.title, scores.headers, scores.rows))
        for note in scores.notes:
            console.print(plain(note), end="\n\n" if note is scores.notes[-1] else "\n")
    for note in [*report.get("unseen_in_test", []), report["fitted_on"]]:
        console.print(plain(note))
