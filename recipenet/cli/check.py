"""`recipenet check`: likely mistakes, and an exit status that says whether there are any."""

import sys
from typing import TYPE_CHECKING

from .asking import COLLECTION_HELP, Asking, new_parser, note, print_line

if TYPE_CHECKING:
    from ..assistant import Finding

FOUND_SOMETHING = 3  # 1 is an error, and 2 a wrong flag


def run(argv: list[str]) -> None:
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
    findings = asking.assistant.check(asking.recipes)
    unchecked = asking.source.unknown_columns if asking.source else []
    if arguments.json:
        asking.print_json(findings=findings)
    elif any(findings):
        _print_findings(asking, findings)
    else:
        print_line(f"No findings{' in the columns that the model knows' if unchecked else ''}.")
    if unchecked:
        note(f"Not checked: {', '.join(map(quote, unchecked))}. Rename each to a known field, or pass it to --ignore.")
    if any(findings) or unchecked:
        sys.exit(FOUND_SOMETHING)


def _print_findings(asking: Asking, findings: list[list["Finding"]]) -> None:
    from ..assistant.tables import finding_rows

    tables = [finding_rows(found) for found in findings]
    if reading := asking.source and asking.source.reading:
        for index, (rows, found) in enumerate(zip(tables, findings, strict=True)):
            for row, finding in zip(rows, found, strict=True):
                row["where"] = reading.locate(index, finding.step - 1 if finding.step else None, finding.field)
    asking.print_tables("Findings", tables)
    if not asking.is_typed:
        checking = asking.assistant.model.config.checking
        is_rough = checking["recipes"] * checking["false_alarms"] < 1
        print_line(
            f"Findings in {sum(map(bool, findings)):,} of {len(findings):,} recipes. "
            f"About {100 * checking['false_alarms']:g}% of clean ones get one"
            + (f", as far as the {checking['recipes']:,} that set the threshold can tell." if is_rough else ".")
        )
