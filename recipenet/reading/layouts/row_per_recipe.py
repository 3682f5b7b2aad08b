"""A row a recipe, with the step in each column's name (`temperature_2`) or in a header row above it."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from modeling_recipenet.errors import RecipeError, quote

from ..limits import check_limit
from ..names import CONVENTIONS, NOTES, field_spelling, is_conventional, key, split_step, split_unit
from ..roles import Roles
from ..row_keys import find_id_columns, first_repeat, read_ids
from ..steps import Steps
from ..table import Cells, Column, Table, stack, where_taken
from .row_per_step import other_columns, roles_used

_GAP = r"[ _.:/#–-]"
_SAYS_STEP = (
    re.compile(rf"(?i)(?:step|stage){_GAP}*(?P<number>\d{{1,6}})(?!\d){_GAP}*(?P<name>.*)"),
    re.compile(rf"(?i)(?P<name>.+?)(?:{_GAP}|\()+(?:step|stage){_GAP}*(?P<number>\d{{1,6}})\)?"),
)
_ONLY_NUMBERED = (
    re.compile(rf"[sS]?(?P<number>\d{{1,6}}){_GAP}+(?P<name>\D.*)"),
    re.compile(rf"(?P<name>.*?[^\d _.:/#(–-])(?:{_GAP}+[sS]?|{_GAP}*\()?(?P<number>\d{{1,6}})\)?"),
)
_NOT_A_STEP = re.compile(r"(?:result|outcome|output|response|measurement|info|general|detail|meta|recipe|id).*")


class _Slot(NamedTuple):
    step: int
    name: str
    operation: str = ""


def recognises(table: Table, roles: Roles) -> bool:
    if any(column.over for column in table.columns) and not roles.pick("step", _unlabelled(table), table.place):
        return bool(_from_upper_row(table, roles))
    if roles.pick("step", table.columns, table.place):
        return False
    if _numbered(table, roles, _SAYS_STEP):
        return True
    operation = roles.pick("operation", table.columns, table.place)
    ids = find_id_columns(table, roles, None if operation else [])
    shared_ids = bool(ids) and (first_repeat([c.cells.codes for c in ids]) is not None or not ids[0].cells.filled.all())
    slots = _series(table, roles)
    names = {key(slot.name) for slot in slots.values()}
    if (roles.saved and slots and not shared_ids) or names & set(CONVENTIONS["operation"]):
        return True
    if (operation and (shared_ids or not ids)) or (shared_ids and len(names) < 2):
        return False
    if len(set(field_spelling(Counter(slot.name for slot in slots.values())).values())) == 1 or shared_ids:
        first, second = sorted(slots, key=lambda column: key(slots[column].name))[:2]
        raise RecipeError(
            f"In {table.place}, {quote(first.name)} and {quote(second.name)} could be one field in two steps, or two "
            "fields of one step. Pass --layout row-per-recipe for the first, or --layout row-per-step for the second."
        )
    # One recipe cannot have an outcome on every row, so rows with outcomes and nothing else to go by are recipes.
    by_row = roles.options.outcomes or (roles.saved and roles.saved["layout"] == "row-per-recipe")
    return bool(slots or (by_row and not operation))


def arrange(table: Table, roles: Roles) -> Steps:
    slots = _from_upper_row(table, roles) or _numbered(table, roles, _SAYS_STEP) or _series(table, roles)
    rest = replace(table, columns=[column for column in table.columns if column not in slots])
    id_columns = find_id_columns(rest, roles, [])
    recipe, ids = read_ids(rest, id_columns, fill_down=False)
    if not id_columns:
        ids = [f"{table.title}/{row + 1}" if table.among_others else str(row + 1) for row in range(table.length)]
    elif repeat := first_repeat([recipe]):
        raise RecipeError(
            f"{id_columns[0].at(repeat[0])}: the recipe {quote(ids[recipe[repeat[0]]])} has two rows (also "
            f"{table.where(repeat[1])}). Give each its own id, or choose another --recipe-id or --layout."
        )
    used = roles_used(id_columns, None, None)
    if not slots:
        columns = other_columns(rest, roles, id_columns, None, roles.pick("operation", rest.columns, table.place))
        return Steps(
            table.place, "", ids, np.arange(table.length), columns, table.where, table.where, used, table.left_out
        )

    numbers = {number: index for index, number in enumerate(sorted({slot.step for slot in slots.values()}))}
    fields = _by_field(table, slots, roles)
    check_limit("cells", len(fields) * len(numbers) * table.length, table.place)
    present = np.zeros((table.length, len(numbers)), bool)
    for column, slot in slots.items():
        present[:, numbers[slot.step]] |= column.cells.filled
    recipe, position = np.nonzero(present)
    blank = Column("", Cells.repeat(None, table.length), table.where)
    columns = []
    for name, by_step in fields.items():
        stacked = stack([by_step.get(number, blank) for number in numbers]).take(position * table.length + recipe)
        role = "operation" if name == "operation" else ""
        columns.append(replace(stacked, name=name, header="", over="", level="step", role=role))
    columns += [replace(column, level="recipe") for column in other_columns(rest, roles, id_columns, None, None)]
    return Steps(
        table.place, "", ids, recipe, columns, table.where, where_taken(table.where, recipe), used, table.left_out
    )


def _by_field(table: Table, slots: dict[Column, _Slot], roles: Roles) -> dict[str, dict[int, Column]]:
    """Each field's column in each step."""
    spelling = field_spelling(Counter(split_unit(slot.name)[0] for slot in slots.values()))
    operations = [key(name) for name in roles.flagged("operation") + roles.remembered("operation")]
    keys = {key(name) for name in spelling}
    operation = next((name for name in (*operations, *CONVENTIONS["operation"], "step", "") if name in keys), None)
    fields: dict[str, dict[int, Column]] = defaultdict(dict)
    for column, slot in slots.items():
        name, unit = split_unit(slot.name) if slot.name != column.header else (slot.name, "")
        name = "operation" if key(name) == operation else spelling.get(name, name)
        if slot.step in fields[name]:
            raise RecipeError(f"{table.place} has two columns for {quote(name)} in step {slot.step}. Rename one.")
        fields[name][slot.step] = replace(column, unit=column.unit or unit)
    for slot in slots.values():
        if slot.operation and slot.step not in fields["operation"]:
            fields["operation"][slot.step] = Column("", Cells.repeat(slot.operation, table.length), table.where)
    return dict(sorted(fields.items(), key=lambda item: item[0] != "operation"))


def _unlabelled(table: Table) -> list[Column]:
    return [column for column in table.columns if not split_step(column.over)]


def _of_a_step(table: Table, roles: Roles) -> list[Column]:
    return [column for column in table.columns if key(column.name) not in roles.of_a_recipe]


def _from_upper_row(table: Table, roles: Roles) -> dict[Column, _Slot]:
    whole = {*CONVENTIONS["recipe_id"], *CONVENTIONS["group"], *CONVENTIONS["fold"]}
    labelled = [column for column in _of_a_step(table, roles) if column.over and key(column.name) not in whole]
    labelled = _without_trailing_columns([column for column in labelled if not NOTES.fullmatch(column.name)])
    numbered = {c: _Slot(split[0], c.name, split[1]) for c in labelled if (split := split_step(c.over))}
    if numbered:
        return numbered
    # The labels are operations, and one may come twice: a step ends with its label, or when a name comes again.
    slots: dict[Column, _Slot] = {}
    step, label, names = 0, "", set[str]()
    for column in labelled:
        if not _NOT_A_STEP.fullmatch(key(column.over)):
            if column.over != label or column.name in names:
                step, label, names = step + 1, column.over, set()
            names.add(column.name)
            slots[column] = _Slot(step, column.name, label)
    return slots


def _without_trailing_columns(labelled: list[Column]) -> list[Column]:
    """The last label runs on over any results after it. They show by having values in recipes that lack that step."""
    names = Counter(column.name for column in labelled)
    shared = [column for column in labelled if column.over == labelled[-1].over and names[column.name] > 1]
    if not shared:
        return labelled
    end = labelled.index(shared[-1]) + 1
    lacking = ~np.any([column.cells.filled for column in shared], axis=0)
    return labelled[:end] + list(takewhile(lambda column: not column.cells.filled[lacking].any(), labelled[end:]))


def _numbered(table: Table, roles: Roles, patterns: tuple[re.Pattern[str], ...]) -> dict[Column, _Slot]:
    known = {key(field["name"]) for field in roles.known_fields}
    slots = {}
    for column in _of_a_step(table, roles):
        match = next(filter(None, (pattern.fullmatch(column.name[:200]) for pattern in patterns)), None)
        if match and key(column.name) not in known:
            slots[column] = _Slot(int(match["number"]), match["name"])
    return slots


def _series(table: Table, roles: Roles) -> dict[Column, _Slot]:
    """Columns that are only numbered. `time1` and `time2` are a series, but `N2` and `ps09` are just names."""
    slots = _numbered(table, roles, _ONLY_NUMBERED)
    stems = {column: key(split_unit(slot.name)[0]) for column, slot in slots.items()}
    numbers = defaultdict(set)
    for column, slot in slots.items():
        numbers[stems[column]].add(slot.step)
    series = {stem for stem, steps in numbers.items() if {0, 1} <= steps or {1, 2} <= steps or {10, 20} <= steps}
    if roles.saved:
        known = {key(field["name"]) for field in roles.known_fields if field["level"] == "step"}
        series = {stem for stem in numbers if stem in known or is_conventional(stem)} or series
    steps = set().union(*(numbers[stem] for stem in series))
    return {
        column: slot
        for column, slot in slots.items()
        if stems[column] in series or (slot.step in steps and not re.search(r"[A-Z][a-z]?\d+$", column.name))
    }
