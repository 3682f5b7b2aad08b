"""What the page asks of the server. The browser holds the recipe, so a request carries all of it."""

import base64
import secrets
from collections import OrderedDict
from copy import deepcopy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from modeling_recipenet import RecipeError, format_recipe
from modeling_recipenet.recipe import as_recipe, slots_of
from modeling_recipenet.recipe_text import Recipe
from modeling_recipenet.values import END

from ..assistant import Finding, RecipeAssistant, tables
from ..assistant.naming import count_values, named_recipe
from ..assistant.similar import Library
from ..assistant.sources import read_source
from ..outcomes.export import check_destination, write_tables
from ..reading import ReadingOptions
from ..reading.sources import SUFFIXES
from . import editor
from .editor import Mark
from .examples import made_up_examples
from .results import LEVEL, Results, sheet_table
from .timeline import timeline

Message = dict[str, Any]

# The page answers each key press, and one request holds up the others.
MAX_UPLOAD_BYTES, _MAX_RECIPES, _MAX_STEPS, _MAX_VALUES = 20_000_000, 5000, 200, 2000
_KEPT_SHEETS, _OWN_EXAMPLES = 8, 10
_MORE = "The command line has no such limit."


class _Sheet(NamedTuple):
    library: Library
    table: pd.DataFrame


class Page:
    def __init__(self, model: str, recipes: Any) -> None:
        self.name, self.assistant = Path(model).resolve().name, RecipeAssistant.from_pretrained(model)
        self.vocabulary, self.config = self.assistant.tokenizer.vocabulary, self.assistant.model.config
        self.library = None if recipes is None else self.assistant.library(recipes)
        own = self.library.recipes[:_OWN_EXAMPLES] if self.library else []
        self.examples = {str(recipe.get("id") or number): recipe for number, recipe in enumerate(own, 1)}
        if not own or not self.assistant.why_not("complete"):
            self.examples = made_up_examples(self.assistant) | self.examples
        self.sheets: OrderedDict[str, _Sheet] = OrderedDict()
        environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
        environment.globals.update(page=self, tables=tables, editor=editor, line=format_recipe, END=END, LEVEL=LEVEL)
        self.parts: Any = environment.get_template("parts.html").module

    def start(self, request: Message) -> Message:
        can_fill = not self.assistant.why_not("fill")
        return {
            "parts": {name: getattr(self.parts, name)() for name in ("title", "examples", "choices", "hint")},
            "text": format_recipe(next(iter(self.examples.values()))),
            "newOperation": editor.HIDDEN if can_fill else self.vocabulary.operations[0],
            "suffixes": SUFFIXES,
            "maxBytes": MAX_UPLOAD_BYTES,
        }

    def view(self, request: Message) -> Message:
        """The recipe in both its forms, the cells to mark, and the answers unless a cell is wrong."""
        recipe, errors = self._recipe(request)
        shown = {"text": format_recipe(recipe), "table": self._table(recipe, request.get("columns", []))}
        if errors:
            return shown | {
                "marks": [mark._asdict() for mark in errors],
                "parts": {"errors": self.parts.errors(errors)},
            }
        results = self._results(recipe, request)
        marks = [Mark(finding.step, finding.field, "finding", finding.message) for finding in results.findings]
        marks += [
            mark._replace(step=mark.step + 1)
            for mark, f in zip(marks, results.findings, strict=True)
            if f.kind == "order"
        ]
        ahead = results.suggestions[0] if results.suggestions and not recipe.get("finished") else None
        parts = {
            "errors": "",
            "timeline": self.parts.timeline(timeline(recipe, self.vocabulary, {mark.step for mark in marks}, ahead)),
            "answers": self.parts.answers(
                results, request.get("target"), partial(self._applied, recipe), partial(_corrected, recipe)
            ),
            "explanation": self.parts.explanation(results),
            "neighbours": self.parts.neighbours(results.neighbours),
        }
        return shown | {"marks": [mark._asdict() for mark in marks], "parts": parts}

    def endings(self, request: Message) -> Message:
        recipe = self._sound_recipe(request)
        endings = self.assistant.complete(recipe, seed=request["seed"])
        return {"parts": {"endings": self.parts.endings(endings, len(recipe["steps"]))}}

    def upload(self, request: Message) -> Message:
        """The file is gone once it is read. Its recipes stay in memory, under a key that only this browser has."""
        content, name = base64.b64decode(request["content"]), Path(request["name"]).name
        if len(content) > MAX_UPLOAD_BYTES:
            raise RecipeError(f"{name} is larger than {MAX_UPLOAD_BYTES // 10**6} MB. {_MORE}")
        if Path(name).suffix.lower() not in SUFFIXES:
            raise RecipeError(f"{name} is not of a known format. Its name must end in {', '.join(SUFFIXES)}.")
        with TemporaryDirectory() as folder:
            (path := Path(folder, name[-60:])).write_bytes(content)
            recipes, notes, _ = read_source(path, self.assistant.model, self.assistant.tokenizer, ReadingOptions())
        if len(recipes) > _MAX_RECIPES:
            raise RecipeError(f"{name} has {len(recipes):,} recipes, and the page takes {_MAX_RECIPES:,}. {_MORE}")
        recipes = [as_recipe(recipe) for recipe in recipes]
        for recipe in recipes:
            _check_size(recipe)
        key, table = secrets.token_urlsafe(), sheet_table(self.assistant, recipes)
        self.sheets[key] = _Sheet(Library(self.assistant.model.recipenet, self.assistant.tokenizer, recipes), table)
        if len(self.sheets) > _KEPT_SHEETS:
            self.sheets.popitem(last=False)
        flagged = (table.iloc[:, -1] != "").tolist() if table.columns[-1] != "prediction" else [False] * len(table)
        parts = {"sheet": self.parts.sheet(name, recipes, flagged, notes)}
        return {"sheet": key, "parts": parts, "text": format_recipe(recipes[0])}

    def download(self, request: Message) -> Message:
        if not request["wholeSheet"]:
            recipe = self._sound_recipe(request)
            table = self._results(recipe, request).table(recipe)
        elif sheet := self.sheets.get(request["sheet"]):
            table = sheet.table
        else:
            raise RecipeError("The page no longer holds this sheet. Upload it again.")
        with TemporaryDirectory() as folder:
            path = Path(folder, f"{'sheet' if request['wholeSheet'] else 'recipe'}-results").with_suffix(
                request["suffix"]
            )
            check_destination(path, overwrite=False)
            write_tables([table], path)
            return {"name": path.name, "content": base64.b64encode(path.read_bytes()).decode()}

    def _recipe(self, request: Message) -> tuple[Recipe, list[Mark]]:
        recipe, errors = (
            editor.from_cells(request["cells"], self.vocabulary) if "cells" in request else (request["text"], [])
        )
        try:
            recipe = named_recipe(as_recipe(recipe), self.vocabulary)
        except RecipeError as error:
            raise RecipeError(str(error)[0].upper() + str(error)[1:]) from None
        _check_size(recipe)
        return recipe, errors + list(editor.errors_in(recipe, self.assistant.tokenizer))

    def _sound_recipe(self, request: Message) -> Recipe:
        recipe, errors = self._recipe(request)
        if errors:
            raise RecipeError("Correct the marked cells first.")
        return recipe

    def _results(self, recipe: Recipe, request: Message) -> Results:
        sheet = self.sheets.get(request.get("sheet") or "")
        return Results.of(self.assistant, recipe, request.get("target"), sheet.library if sheet else self.library)

    def _table(self, recipe: Recipe, wanted: list[str]) -> str:
        fields = self.vocabulary.fields
        own = editor.columns([recipe["fields"]], [field for field in fields if field.in_recipe], wanted)
        return self.parts.table(recipe, own, editor.columns(recipe["steps"], [f for f in fields if f.in_steps], wanted))

    def _applied(self, recipe: Recipe, suggestion: Any) -> str:
        return format_recipe(self.assistant.apply(recipe, [suggestion]))


def _corrected(recipe: Recipe, finding: Finding) -> str:
    recipe = deepcopy(recipe)
    if finding.kind == "order":
        recipe["steps"].insert(finding.step, recipe["steps"].pop(finding.step - 1))
    else:
        slots_of(recipe)[finding.step][finding.field] = finding.correction
    return format_recipe(recipe)


def _check_size(recipe: Recipe) -> None:
    values = count_values(recipe)
    for what, count, limit in ("steps", len(recipe["steps"]), _MAX_STEPS), ("values", values, _MAX_VALUES):
        if count > limit:
            raise RecipeError(f"A recipe has {count:,} {what}, and the page takes {limit:,}. Use the command line.")
