"""`recipenet next`: the likely next steps with their conditions, or whole endings."""

from .asking import Asking, new_parser, print_line


def run(argv: list[str]) -> None:
    parser = new_parser("next", "Suggest the next step of a recipe, or its end.")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="suggestions for a recipe (default: 5)")
    parser.add_argument("--complete", action="store_true", help="sample whole, different endings instead")
    parser.add_argument("--count", type=int, default=3, metavar="N", help="endings for a recipe (default: 3)")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same endings (default: 0)")
    arguments = parser.parse_args(argv)

    from modeling_recipenet import format_recipe

    from ..assistant.tables import suggestion_rows

    asking = Asking(arguments, "complete" if arguments.complete else "next_step")
    if arguments.complete:
        endings = asking.assistant.complete(asking.recipes, arguments.count, arguments.seed)
        if arguments.json:
            return asking.print_json(endings=endings)
        for name, recipes in zip(asking.ids, endings, strict=True):
            for recipe in recipes:  # a line each, to be given to another command as it is
                print_line(format_recipe(recipe) if asking.is_typed else f"{name}  {format_recipe(recipe)}")
        return None
    suggestions = asking.assistant.next_step(asking.recipes, arguments.top)
    if arguments.json:
        return asking.print_json(suggestions=suggestions)
    return asking.print_tables("Next step", [suggestion_rows(found) for found in suggestions])
