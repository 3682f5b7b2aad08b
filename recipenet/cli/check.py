"""`recipenet check`: likely mistakes, and an exit status that says whether there are any."""

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .asking import COLLECTION_HELP, Asking, new_parser, note, print_json, print_line

if TYPE_CHECKING:
    from ..assistant import Finding

FOUND_SOMETHING = 3  # 1 is an error, and 2 a wrong flag


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser(
        "check", f"Find likely mistakes. The exit status is {FOUND_SOMETHING} for a finding or an unknown column."
    )
    parser.add_argument(
        "--calibrate",
        metavar="FILE",
        help=f"for this run, set the threshold on clean recipes that the model was not trained on: {COLLECTION_HELP}",
    )
    parser.add_argument(
        "--false-alarms",
        type=float,
        metavar="SHARE",
        help="with --calibrate, the share of them to flag (default: 0.05)",
    )
    return parser


def run(argv: list[str]) -> None:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.false_alarms is not None and not arguments.calibrate:
        parser.error("--false-alarms needs --calibrate")
    if not arguments.recipes.strip():  # a pipeline's unset variable must not pass
        parser.error("there is nothing to check: RECIPE|FILE is empty")

    from modeling_recipenet.errors import quote

    asking = Asking(arguments, "calibrate" if arguments.calibrate else "check")
    if arguments.calibrate:
        share = [] if arguments.false_alarms is None else [arguments.false_alarms]
        asking.assistant.calibrate(asking.read(arguments.calibrate).recipes, *share)
    unchecked, flagged = asking.source.unknown_columns if asking.source else [], 0

    def findings() -> Iterator[tuple[Any, list["Finding"]]]:
        nonlocal flagged
        for name, _, found in asking.answers(asking.assistant.check):
            flagged += bool(found)
            yield name, found

    if arguments.json:
        print_json({"id": name, "findings": found} for name, found in findings())
    else:
        rows = ((name, _rows(asking, index, found)) for index, (name, found) in enumerate(findings()))
        asking.print_tables("Findings", rows)
        if not flagged:
            print_line(f"No findings{' in the columns that the model knows' if unchecked else ''}.")
        elif not asking.is_typed:
            print_line(_summary(flagged, len(asking.recipes), asking.assistant.model.config.checking))
    if unchecked:
        note(f"Not checked: {', '.join(map(quote, unchecked))}. Rename each to a known field, or pass it to --ignore.")
    if flagged or unchecked:
        sys.exit(FOUND_SOMETHING)


def _rows(asking: Asking, index: int, findings: list["Finding"]) -> list[dict[str, str]]:
    from ..reports.answers import finding_rows

    rows = finding_rows(findings)
    if reading := asking.source and asking.source.reading:
        for row, finding in zip(rows, findings, strict=True):
            row["where"] = reading.locate(index, finding.step - 1 if finding.step else None, finding.field)
    return rows


def _summary(flagged: int, count: int, checking: dict[str, Any]) -> str:
    is_rough = checking["recipes"] * checking["false_alarms"] < 1
    return (
        f"Findings in {flagged:,} of {count:,} recipes. "
        f"About {100 * checking['false_alarms']:g}% of clean ones get one"
        + (f", as far as the {checking['recipes']:,} that set the threshold can tell." if is_rough else ".")
    )
