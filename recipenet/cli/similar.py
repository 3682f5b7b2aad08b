"""`recipenet similar`: the nearest recipes in a file or a data set, and what differs."""

import argparse

from .asking import COLLECTION_HELP, Asking, new_parser, print_json


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser("similar", "Find the nearest recipes, and the fields that differ.")
    parser.add_argument("--among", required=True, metavar="FILE", help=f"the recipes to search: {COLLECTION_HELP}")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="neighbours for a recipe (default: 5)")
    parser.epilog = (
        "Similarity is the cosine of two embeddings. Steps are paired by their operations, and units and spellings "
        "make no difference. The table shows six differences, and JSON all. A recipe is not its own neighbour."
    )
    return parser


def run(argv: list[str]) -> None:
    arguments = build_parser().parse_args(argv)

    from ..reports.answers import neighbour_rows

    asking = Asking(arguments)
    neighbours = asking.answers(asking.assistant.similar, asking.read(arguments.among).recipes, arguments.top)
    if arguments.json:
        print_json({"id": name, "neighbours": found} for name, _, found in neighbours)
    else:
        asking.print_tables("Nearest recipes", ((name, neighbour_rows(found)) for name, _, found in neighbours))
