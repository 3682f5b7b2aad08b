"""Every run of the sheet, measured beside predicted, or for a step model with its findings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from modeling_recipenet import RecipeError
from modeling_recipenet.errors import quote
from modeling_recipenet.grid import significant
from modeling_recipenet.outcome_types import Outcome
from modeling_recipenet.recipe import slots_of
from modeling_recipenet.recipe_text import OPERATION, Recipe
from modeling_recipenet.values import parse_plain_numbers
from modeling_recipenet.vocabulary import UNNAMED_OPERATION

from ...recipes.naming import as_text
from ...reports.answers import figure, percent
from ..files import download_table
from ..rendering import parts
from ..results import interval_texts
from ..runs import Edit, Runs
from ..sheets import download_recipes, sheet_cell
from ..visit import FOR_THE_MODEL, Message, Visit

_MOST_SETTINGS = 8


class Cell(NamedTuple):
    text: str
    order: float | str  # to sort by
    detail: str = ""


class Row(NamedTuple):
    key: str
    name: str
    changes: str
    answers: list[Cell]
    remark: str
    settings: list[Cell]


def screen(visit: Visit) -> Message:
    model, shown = visit.needed_model(), parts("runs")
    if not visit.uploads:
        raise RecipeError("This needs a sheet of runs. Bring one first.")
    try:
        runs = visit.runs()
    except RecipeError as error:
        return {
            "parts": {"screen": parts("sheet").unread(visit, FOR_THE_MODEL, *visit.questions(error, FOR_THE_MODEL))}
        }
    edits = runs.edits(visit.request.get("drafts", {}))
    outcomes = model.predictor.outcomes if model.predictor else []
    columns = {outcome.name: _outcome_columns(runs, outcome) for outcome in outcomes}
    settings, rows = _telling_settings(runs.recipes), []
    for place, recipe, answer, edit in _with_edits(runs, edits):
        cells = [
            _cell(kind, outcome, recipe, answer, runs, edit) for outcome in outcomes for kind in columns[outcome.name]
        ]
        values = _settings(recipe)
        own = [_value_cell(values.get(name)) for name in settings]
        remark = list(answer.values())[-1] if answer else f"Its edit cannot be read. {edits[place].changes}"
        changes = edit.changes if edit and edit.recipe else ""
        rows.append(Row(runs.keys[place], str(recipe["id"]), changes, cells, remark, own))
    return {"parts": {"screen": shown.screen(visit, runs, outcomes, columns, runs.answers.columns[-1], settings, rows)}}


def download(visit: Visit) -> Message:
    runs, suffix = visit.runs(), visit.request["suffix"]
    edits = runs.edits(visit.request.get("drafts", {}))
    for place, (edited, _) in edits.items():
        if edited is None:
            raise RecipeError(f"Your edit of {quote(runs.recipes[place]['id'])} cannot be read. Open it and mend it.")
    if visit.request["what"] == "recipes":
        recipes = [recipe for _, recipe, _, _ in _with_edits(runs, edits, has_answers=False)]
        return download_recipes(f"{runs.name}-recipes{suffix}", recipes, runs.model.schema)
    rows = []
    for _, recipe, answer, edit in _with_edits(runs, edits):
        changes = {"edited": edit.changes if edit else ""} if edits else {}
        rows.append(answer | {"id": recipe["id"]} | dict(_measured_cells(recipe, runs)) | changes | runs.gaps)
    return download_table(f"{runs.name}-results{suffix}", pd.DataFrame(rows), "Results")


def _measured_cells(recipe: Recipe, runs: Runs) -> Iterator[tuple[str, Any]]:
    for outcome in runs.model.schema["outcomes"]:
        name, held_out = outcome["name"], runs.held_out.get(outcome["name"], {}).get(str(recipe["id"]))
        if (value := (recipe.get("outcomes") or {}).get(name)) is not None:
            yield sheet_cell(f"{name} measured", value, outcome)
        if held_out is not None:
            yield sheet_cell(
                f"{name} held out", significant(held_out, 5) if isinstance(held_out, float) else held_out, outcome
            )


def _with_edits(
    runs: Runs, edits: Mapping[int, Edit], has_answers: bool = True
) -> Iterator[tuple[int, Recipe, dict[str, Any], Edit | None]]:
    """An edit takes its run's place. But a measurement belongs to the run as it was made, so there the edit follows."""
    answers = runs.answers.to_dict("records") if has_answers else [{}] * len(runs.recipes)
    edited = runs.edited_answers(edits) if has_answers else {}
    for place, (recipe, answer) in enumerate(zip(runs.recipes, answers, strict=True)):
        edit, is_measured = edits.get(place), bool(recipe.get("outcomes"))
        if not edit or is_measured:
            yield place, recipe, answer, None
        if edit:
            name = f"{recipe['id']} edited" if is_measured else recipe["id"]
            own: Recipe = {"id": name, "group": recipe.get("group"), "outcomes": {}}
            yield place, (edit.recipe or recipe) | own, edited.get(place, {}), edit


def _outcome_columns(runs: Runs, outcome: Outcome) -> list[str]:
    is_measured = any(outcome.name in (recipe.get("outcomes") or ()) for recipe in runs.recipes)
    return ["measured"] * is_measured + ["predicted"] + ["held out"] * (outcome.name in runs.held_out)


def _cell(kind: str, outcome: Outcome, recipe: Recipe, answer: dict[str, Any], runs: Runs, edit: Edit | None) -> Cell:
    if kind == "measured":
        value = (recipe.get("outcomes") or {}).get(outcome.name)
        return _value_cell(None if value is None else as_text(value).removesuffix(f" {outcome.unit}"))
    if kind == "held out":
        value = None if edit else runs.held_out[outcome.name].get(str(recipe["id"]))
        return Cell(figure(value, 3), value) if outcome.is_number and value is not None else _value_cell(value)
    if not answer:
        return _value_cell(None)
    if outcome.labels:
        label = answer[outcome.name]
        return Cell(str(label), str(label), percent(answer[f"{outcome.name} probability {label}"]))
    unit = f" [{outcome.unit}]" if outcome.unit else ""
    numbers = [answer[f"{outcome.name}{part}{unit}"] for part in (" low", "", " high")]
    low, text, high = interval_texts(*numbers)
    return Cell(text, numbers[1], f"{low} to {high}")


def _value_cell(value: Any) -> Cell:
    text = "" if value is None else as_text(value)
    numbers = parse_plain_numbers([text.partition(" ")[0].lstrip("<>")]) if text else None
    return Cell(text, numbers[0] if numbers else text)


def _settings(recipe: Recipe) -> dict[str, Any]:
    """By a name such as "Heating 2, temperature"."""
    found, seen = dict[str, Any](), Counter[str]()
    for slot in slots_of(recipe):
        operation = "" if slot is recipe["fields"] else str(slot.get(OPERATION, UNNAMED_OPERATION))
        seen[operation] += 1
        step = f"{operation} {seen[operation]}" if seen[operation] > 1 else operation * (operation != UNNAMED_OPERATION)
        found |= {f"{step}, {name}".removeprefix(", "): value for name, value in slot.items() if name != OPERATION}
    return found


def _telling_settings(recipes: Sequence[Recipe]) -> list[str]:
    """Of those that vary, the ones that most runs have."""
    values = defaultdict(list)
    for recipe in recipes:
        for name, value in _settings(recipe).items():
            values[name].append(str(value))
    varying = [name for name, own in values.items() if len(set(own)) > 1]
    kept = set(sorted(varying, key=lambda name: -len(values[name]))[:_MOST_SETTINGS])
    return [name for name in varying if name in kept]
