"""`recipenet app`: the assistant as a web page."""

import argparse

from .asking import COLLECTION_HELP, MODEL_HELP, show_warnings_as_notes


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="recipenet app", description="Open the assistant as a web page.")
    add = parser.add_argument
    add("model", metavar="MODEL", help=MODEL_HELP)
    add("--recipes", metavar="FILE", help=f"recipes to pick from and to compare with: {COLLECTION_HELP}")
    add("--port", type=int, help="(default: the first free one from 7860)")
    add("--host", default="127.0.0.1", help="the address to listen on; the page has no login (default: 127.0.0.1)")
    arguments = parser.parse_args(argv)
    if arguments.port is not None and not 0 < arguments.port < 2**16:
        parser.error("--port must be from 1 to 65535")

    from modeling_recipenet import RecipeError

    try:
        from ..app import launch
    except ModuleNotFoundError as error:
        raise RecipeError(f"The page needs {error.name}. In a clone of RecipeNet, run: pip install '.[app]'") from None

    show_warnings_as_notes()
    launch(arguments.model, recipes=arguments.recipes, server_name=arguments.host, server_port=arguments.port)
