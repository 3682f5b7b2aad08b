"""The first screen: bring a sheet, see how it was read, and say which columns are outcomes."""

from contextlib import suppress
from typing import NamedTuple

from dataset_scripts import simulate
from modeling_recipenet import RecipeError

from ...reading import Reading, schema_of
from ...reports.reading import input_rows, outcome_rows
from ..files import Upload
from ..questions import COLUMN_ROLES, controls_for
from ..rendering import parts
from ..sheets import recipe_sheet
from ..visit import FOR_THE_MODEL, FOR_TRAINING, Message, Visit

_EXAMPLE_RUNS = 80
_EXAMPLE_UNITS = {"temperature": "°C", "duration": "h", "speed": "rpm", "pressure": "MPa", "purity": "%"}
_OF_THE_LAYOUT = ("recipe_id", "step", "field_column", "value_column", "group", "fold", "time", "weight")


class Column(NamedTuple):
    name: str
    use: str  # "input", or an option such as "outcomes"
    description: str
    values: str = ""
    is_one_a_run: bool = False  # as an outcome or a group must be


def screen(visit: Visit) -> Message:
    shown, can_train = parts("sheet"), visit.kept.allows_training
    if not visit.uploads:
        return {"parts": {"screen": shown.welcome(visit)}}
    purpose = FOR_TRAINING if can_train else FOR_THE_MODEL
    try:
        reading = visit.reading() if can_train else visit.runs().reading
    except RecipeError as error:
        return {"parts": {"screen": shown.unread(visit, purpose, *visit.questions(error, purpose))}}
    columns = _columns(reading, [upload.name for upload in visit.uploads])
    names = list(dict.fromkeys(column.name for column in columns))
    controls = controls_for([upload.path for upload in visit.uploads], visit.source(purpose)[1], names)
    left_out = {what: why for what, why in reading.left_out.items() if what not in names}
    return {"parts": {"screen": shown.read(visit, purpose, reading, columns, left_out, controls, COLUMN_ROLES)}}


def upload(visit: Visit) -> Message:
    """Even a file that cannot be read becomes the sheet, so that no answer of the earlier one is taken for its."""
    earlier = visit.uploads if visit.request.get("adds") else []
    uploads = list(earlier)
    for file in visit.request["uploads"]:
        if Upload.of(file).key not in [own.key for own in uploads]:
            uploads.append(Upload.of(file, [own.name for own in uploads]))
    keys = [visit.kept.uploads.add(own, own.key) for own in uploads]
    return {"set": {"files": keys}, "go": "sheet"} if earlier else _replaced(visit, keys)


def example(visit: Visit) -> Message:
    recipes = [
        recipe
        | {
            "id": f"run-{number}",
            "fields": {name: recipe["fields"][name] for name in ("target", "purity")},
            "outcomes": {"yield": recipe["outcomes"]["yield"]},
        }
        for number, recipe in enumerate(simulate(_EXAMPLE_RUNS, seed=3), 1)
    ]
    schema = schema_of([(name, "step", unit) for name, unit in _EXAMPLE_UNITS.items()], {"yield": "%"})
    table = recipe_sheet(recipes, schema | {"roles": {"group": ["lot"]}})
    made = Upload("simulated-runs.csv", table.to_csv(index=False).encode())
    answer = _replaced(visit, [visit.kept.uploads.add(made, made.key)])
    return {"set": answer["set"] | {FOR_TRAINING: {"outcomes": ["yield"]}}, "go": "sheet"}


def _replaced(visit: Visit, keys: list[str]) -> Message:
    """A newer copy of the sheet keeps the user's choices. Any other begins with those that the model remembers."""
    before = {name: visit.request.get(name) for name in ("files", FOR_TRAINING, FOR_THE_MODEL, "goal")}
    changes: Message = {"files": keys, "earlierSheet": before if before["files"] else None, "reopen": True}
    came_with_model = visit.model is not None and not visit.model.trained_on
    with suppress(RecipeError):
        if visit.choices(FOR_TRAINING) and _names(visit.reading()) == _names(visit.changed(changes).reading()):
            return {"set": changes, "go": "runs" if came_with_model else "sheet"}
    changes |= {FOR_TRAINING: {}, FOR_THE_MODEL: {}, "goal": {}}
    try:
        reading = visit.changed(changes).runs().reading
        measured = {name for recipe in reading.recipes for name in recipe.get("outcomes") or ()}
        changes[FOR_TRAINING] = {
            "outcomes": [outcome["name"] for outcome in reading.schema["outcomes"] if outcome["name"] in measured],
            "ignore": [name for name, why in reading.left_out.items() if why == "ignored"],
        }
        is_for_the_model = len(reading.schema["fields"]) > 1 or not reading.left_out or not visit.kept.allows_training
    except RecipeError:
        is_for_the_model = came_with_model
    return {"set": changes, "go": "runs" if is_for_the_model else "sheet"}


def _names(reading: Reading) -> set[str]:
    return {field["name"] for field in (*reading.schema["fields"], *reading.schema["outcomes"])}


def _columns(reading: Reading, files: list[str]) -> list[Column]:
    is_flat = all(len(recipe["steps"]) <= 1 for recipe in reading.recipes)
    columns = [
        Column(
            name, "input", f"{kind}{f' in {unit}' if unit else ''}, of each {level}", span, is_flat or level == "recipe"
        )
        for name, level, kind, unit, _, span in input_rows(reading)
    ]
    for name, kind, unit, count, span in outcome_rows(reading):
        description = f"{kind}{f' in {unit}' if unit else ''}, measured in {count} runs"
        columns.append(Column(name, "outcomes", description, span, True))
    roles = reading.schema["roles"]
    columns += [Column(name, role, "", "", role == "group") for role in _OF_THE_LAYOUT for name in roles.get(role, ())]
    for what, why in reading.left_out.items():
        if not any(file in what for file in files):  # a row, a sheet or a file is no column
            columns.append(Column(what, "ignore", "" if why == "ignored" else why, "", why != "is empty"))
    return columns
