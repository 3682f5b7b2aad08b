"""`recipenet check`: likely mistakes, and an exit status that says whether there are any."""

import sys

from .asking import COLLECTION_HELP, Asking, new_parser, print_line

FOUND_SOMETHING = 3  # 1 is an error, and 2 a wrong flag


def run(argv: list[str]) -> None:
    parser = new_parser("check", f"Find likely mistakes. The exit status is {FOUND_SOMETHING} if there is a finding.")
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

    from ..assistant.tables import finding_rows

    asking = Asking(arguments, "calibrate" if arguments.calibrate else "check")
    if arguments.calibrate:
        share = [] if arguments.false_alarms is None else [arguments.false_alarms]
        asking.assistant.calibrate(asking.read(arguments.calibrate)[0], *share)
    findings = asking.assistant.check(asking.recipes)
    flagged = sum(map(bool, findings))
    if arguments.json:
        asking.print_json(findings=findings)
    else:
        tables = [finding_rows(found) for found in findings]
        for index, (rows, found) in enumerate(zip(tables, findings, strict=True) if asking.reading else ()):
            for row, finding in zip(rows, found, strict=True):
                assert asking.reading is not None
                row["where"] = asking.reading.locate(index, finding.step - 1 if finding.step else None, finding.field)
        asking.print_tables("Findings", tables)
        if not flagged:
            print_line("No findings.")
        elif not asking.is_typed:
            expected = asking.assistant.model.config.checking["false_alarms"]
            print_line(
                f"Findings in {flagged:,} of {len(findings):,} recipes. "
                f"About {100 * expected:g}% of clean ones get one."
            )
    if flagged:
        sys.exit(FOUND_SOMETHING)
