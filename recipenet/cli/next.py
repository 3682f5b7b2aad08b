"""`recipenet next`: the likely next steps with their conditions, or whole endings."""

import argparse

from ..system.output import print_data
from .asking import Asking, new_parser, print_json


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser("next", "Suggest the next step of a recipe, or its end.")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="suggestions for a recipe (default: 5)")
    parser.add_argument("--complete", action="store_true", help="sample whole, different endings instead")
    parser.add_argument("--count", type=int, default=3, metavar="N", help="endings for a recipe (default: 3)")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same endings (default: 0)")
    parser.epilog = (
        "A field is listed if at least a quarter of such steps state it, in the unit that the recipe uses or else the "
        "model's. --complete leaves out the rarest choices, and puts endings with different operations first. An "
        "ending that grows longer than any training recipe has no [END]."
    )
    return parser


def run(argv: list[str]) -> None:
    arguments = build_parser().parse_args(argv)

    from modeling_recipenet import format_recipe

    from ..reports.answers import suggestion_rows
    from ..system.console import visible

    asking = Asking(arguments, "complete" if arguments.complete else "next_step")
    if arguments.complete:
        endings = asking.answers(asking.assistant.complete, arguments.count, arguments.seed)
        if arguments.json:
            return print_json({"id": name, "endings": found} for name, _, found in endings)
        return print_data(  # a line each, to be given to another command as it is
            visible(format_recipe(recipe) if asking.is_typed else f"{name}  {format_recipe(recipe)}") + "\n"
            for name, _, found in endings
            for recipe in found
        )
    suggestions = asking.answers(asking.assistant.next_step, arguments.top)
    if arguments.json:
        return print_json({"id": name, "suggestions": found} for name, _, found in suggestions)
    return asking.print_tables("Next step", ((name, suggestion_rows(found)) for name, _, found in suggestions))
