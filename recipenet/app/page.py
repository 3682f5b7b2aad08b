"""Which function answers which request. The tab holds its own work, so a request carries all that it needs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from modeling_recipenet import RecipeError

from ..reading.sources import SUFFIXES
from .files import MAX_UPLOAD_BYTES
from .models import Model
from .rendering import parts
from .screens import model, next_runs, recipe, runs, sheet
from .visit import Kept, Message, Visit
from .wording import in_page_words

_SCREENS: dict[str, Callable[[Visit], Message]] = {
    "sheet": sheet.screen,
    "model": model.screen,
    "runs": runs.screen,
    "recipe": recipe.screen,
    "next": next_runs.screen,
}
_FOR_ANYONE: dict[str, Callable[[Visit], Message]] = {
    "upload": sheet.upload,
    "downloadRuns": runs.download,
    "view": recipe.view,
    "reasons": recipe.reasons,
    "curves": recipe.curves,
    "endings": recipe.endings,
    "downloadRecipe": recipe.download,
}
_IF_ALLOWED: dict[str, Callable[[Visit], Message]] = {
    "exampleSheet": sheet.example,
    "exampleModel": model.example,
    "train": model.train,
    "progress": model.progress,
    "stop": model.stop,
    "openModel": model.open_file,
    "downloadModel": model.download,
    "propose": next_runs.propose,
    "downloadNext": next_runs.download,
}


class Page:
    def __init__(self, name: str | None, recipes: Any = None, allow_training: bool = False) -> None:
        if name is None and recipes is not None:
            raise RecipeError("--recipes are compared with by a model. Name one, or bring the sheet on the page.")
        self.served = None if name is None else Model(name, Path(name).resolve().name, recipes)
        self._kept = Kept(self.served, allow_training)
        self._actions = {"start": self._start, "screen": _screen, **_FOR_ANYONE} | (
            _IF_ALLOWED if allow_training else {}
        )

    def answer(self, request: Message) -> Message:
        """It may hold `parts` of the page as HTML, changes to `set` in the tab's state, a `file`, or an `error`."""
        if request["action"] not in self._actions:
            return {"error": "The owner of this page has not allowed that."}
        try:
            return self._actions[request["action"]](Visit(self._kept, request))
        except RecipeError as error:
            return {"error": in_page_words(error)}

    def _start(self, visit: Visit) -> Message:
        return {"name": self.served.name if self.served else "", "suffixes": SUFFIXES, "maxBytes": MAX_UPLOAD_BYTES}


def _screen(visit: Visit) -> Message:
    if gone := visit.gone():
        what = " and ".join(
            name for key, name in {"files": "sheet", "model": "model", "training": "training"}.items() if key in gone
        )
        return {"set": gone, "again": True, "error": f"The server no longer holds your {what}, so bring it again."}
    screens = [name for name in _SCREENS if name != "next" or visit.kept.allows_training]
    name = asked if (asked := visit.request.get("screen")) in screens else "recipe" if visit.model else "sheet"
    try:
        answer = _SCREENS[name](visit)
    except RecipeError as error:
        answer = {"parts": {"screen": parts("common").blocked(error)}}
    answer["parts"]["header"] = parts("common").header(visit, screens, name)
    return answer | {"screen": name}
