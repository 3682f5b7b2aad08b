"""What the server does for each action of the page. The browser's own time is not counted."""

import base64
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from modeling_recipenet import format_recipe
from recipenet.app.page import Page

from ..sheets import NESTED_JSON, Recipes
from .inputs import Inputs, forward_pass
from .library import size_of
from .timing import Case, warm

_SHEETS = (20, 1000)


def page(inputs: Inputs) -> Iterator[Case]:
    open_page = cache(lambda folder: Page(str(folder), None))

    def request(action: str, served: Page, recipes: Recipes) -> Callable[[], Any]:
        typed = {"text": format_recipe(recipes[0]), "seed": 0, "suffix": ".xlsx", "wholeSheet": len(recipes) > 1}
        if len(recipes) > 1:
            content = base64.b64encode(inputs.file(NESTED_JSON, len(recipes)).read_bytes())
            typed |= {"name": "runs.jsonl", "content": content}
            typed |= {"sheet": served.upload(typed)["sheet"]} if action == "download" else {}
        return partial(getattr(served, action), typed)

    def measure(action: str, model: Callable[[], Path], recipes: Recipes) -> list[float]:
        return warm(request(action, open_page(model()), recipes), forward_pass(model(), recipes))

    one, sheets = inputs.recipes(1), [inputs.recipes(count) for count in _SHEETS]
    models: dict[str, Callable[[], Path]] = {
        "steps": inputs.step_model,
        "an outcome": partial(inputs.outcome_model, NESTED_JSON),
    }
    actions = {
        "Open the page": ("start", [one]),
        "Edit a recipe": ("view", [one, inputs.route]),
        "Sample endings": ("endings", [[one[0] | {"steps": one[0]["steps"][:2]}]]),
        "Upload a sheet": ("upload", sheets),
        "Download as Excel": ("download", [one, sheets[-1]]),
    }
    for name, (action, sizes) in actions.items():
        for about in ["steps"] if action in ("start", "endings") else models:
            for recipes in sizes:
                measuring = partial(measure, action, models[about], recipes)
                yield Case(f"{name}, for {about}", size_of(recipes), "forward pass", measuring)
