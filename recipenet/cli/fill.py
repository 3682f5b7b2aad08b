"""`recipenet fill`: what each [MASK] is likely to hide."""

import argparse
from collections.abc import Iterator
from typing import Any

from .asking import Answered, Asking, new_parser, print_json, print_line

_TITLE = "Hidden steps and values"


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser("fill", "Fill the steps and values of a recipe that are written as [MASK].")
    parser.add_argument("--top", type=int, default=3, metavar="N", help="suggestions for a [MASK] (default: 3)")
    parser.epilog = (
        "A recipe may hide up to 64 steps, and a list one item. Fields of the whole recipe cannot be hidden. "
        "Operations are settled first, the surest first, so later probabilities assume the earlier choices."
    )
    return parser


def run(argv: list[str]) -> None:
    arguments = build_parser().parse_args(argv)

    from modeling_recipenet import format_recipe

    from ..reports.answers import suggestion_rows

    asking = Asking(arguments, "fill")
    answers = _refusing_none(asking.answers(asking.assistant.fill, arguments.top))

    def filled(recipe: Any, masks: list[Any]) -> Any:
        return asking.assistant.apply(recipe, [suggestions[0] for suggestions in masks])

    def rows(masks: list[Any]) -> list[dict[str, str]]:
        return [row for suggestions in masks for row in suggestion_rows(suggestions)]

    if arguments.json:
        print_json({"id": name, "masks": masks, "filled": filled(recipe, masks)} for name, recipe, masks in answers)
    elif asking.is_typed:
        [(name, recipe, masks)] = answers
        asking.print_tables(_TITLE, [(name, rows(masks))])
        print_line(format_recipe(filled(recipe, masks)))
    else:
        asking.print_tables(_TITLE, ((name, rows(masks)) for name, _, masks in answers))


def _refusing_none(answers: Iterator[Answered]) -> Iterator[Answered]:
    from modeling_recipenet import RecipeError

    has_mask = False
    for answered in answers:
        has_mask |= bool(answered.answer)
        yield answered
    if not has_mask:
        raise RecipeError("Nothing is hidden. Write [MASK] for a step or a value: 'Mixing -> [MASK] -> Heating'.")
