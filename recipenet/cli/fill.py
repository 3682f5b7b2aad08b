"""`recipenet fill`: what each [MASK] is likely to hide."""

from .asking import Asking, new_parser, print_line


def run(argv: list[str]) -> None:
    parser = new_parser("fill", "Fill the steps and values of a recipe that are written as [MASK].")
    parser.add_argument("--top", type=int, default=3, metavar="N", help="suggestions for a [MASK] (default: 3)")
    arguments = parser.parse_args(argv)

    from modeling_recipenet import RecipeError, format_recipe

    from ..assistant.tables import suggestion_rows

    asking = Asking(arguments, "fill")
    masks = asking.assistant.fill(asking.recipes, arguments.top)
    if not any(masks):
        raise RecipeError("Nothing is hidden. Write [MASK] for a step or a value: 'Mixing -> [MASK] -> Heating'.")
    filled = [
        asking.assistant.apply(recipe, [suggestions[0] for suggestions in found])
        for recipe, found in zip(asking.recipes, masks, strict=True)
    ]
    if arguments.json:
        asking.print_json(masks=masks, filled=filled)
        return
    rows = [[row for suggestions in found for row in suggestion_rows(suggestions)] for found in masks]
    asking.print_tables("Hidden steps and values", rows)
    if asking.is_typed:
        print_line(format_recipe(filled[0]))
