"""`recipenet evaluate`: the scores of a saved model."""

import argparse
import json

from .reading_flags import add_reading_flags, reading_options


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="recipenet evaluate", description="Score a model on recipes, as training does."
    )
    parser.add_argument("model", help="a model's folder, a shipped model such as solgel, or OWNER/NAME on the Hub")
    parser.add_argument("data", help="a file, a data set such as solgel, or OWNER/NAME on the Hub")
    parser.add_argument("--split", metavar="PART", help="the part of a data set (default: test)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_flags(parser)
    parser.epilog = (
        "Every recipe of a file is scored. A model was fitted to all of its own sheet, so give it new recipes. What "
        "cannot be scored, such as a new operation or class, is counted and named. --json has the keys of "
        "report.json."
    )
    return parser


def run(argv: list[str]) -> None:
    arguments = build_parser().parse_args(argv)

    from rich.console import Console

    from ..jobs.evaluating import evaluate
    from ..reports.terminal import print_evaluation
    from ..system.console import quiet_libraries

    quiet_libraries()
    report = evaluate(arguments.model, arguments.data, arguments.split, reading_options(arguments))
    if arguments.json:
        print(json.dumps(report, indent=1))
    else:
        print_evaluation(report, Console())
