"""A row a recipe, with the step in each column's name (`temperature_2`) or in a header row above it."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from modeling_recipenet.errors import RecipeError, quote

from ..limits import check_limit
from ..names import CONVENTIONS, NOTES, OPERATION, field_spelling, is_conventional, key, split_step, split_unit
from ..roles import Roles, name_keys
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
_SAYS_OPERATION = (
    re.compile(rf"(?i){OPERATION}{_GAP}+(?P<name>\D.*)"),
    re.compile(rf"(?i)(?P<name>.{{1,200}}?){_GAP}++{OPERATION}"),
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
    if not (operation or shared_ids or slots) and _by_operation(table, roles):
        return True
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
    named = {} if slots or roles.pick("operation", table.columns, table.place) else _by_operation(table, roles)
    slots = slots or named
    rest = replace(table, columns=[column for column in table.columns if column not in slots])
    id_columns = [] if roles.by_row else find_id_columns(rest, roles, [])
    recipe, ids = read_ids(rest, id_columns, fill_down=False)
    if not id_columns:
        ids = [f"{table.title}/{row + 1}" if table.among_others else str(row + 1) for row in range(table.length)]
    elif repeat := first_repeat([recipe]):
        raise RecipeError(
            f"{id_columns[0].at(repeat[0])}: the recipe {quote(ids[recipe[repeat[0]]])} has two rows (also "
            f"{table.where(repeat[1])}). Give each its own id, or choose another --recipe-id or --layout."
        )
    used = roles_used(id_columns, None, None)
    if named:
        used["step_order"] = list(dict.fromkeys(slot.operation for slot in sorted(named.values())))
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
    labelled = [column for column in labelled if not any(map(NOTES.fullmatch, (column.name, column.over)))]
    _refuse_shifted_labels(table, labelled, roles)
    if labelled and not _NOT_A_STEP.fullmatch(key(labelled[-1].over)):
        labelled = _without_trailing_columns(table, labelled, roles)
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


def _refuse_shifted_labels(table: Table, labelled: list[Column], roles: Roles) -> None:
    """A label is taken to stand above its step's first column. Reversed columns and centred labels break that."""
    if not any(column.over_guessed for column in labelled):
        return
    start = table.columns.index(labelled[0])
    before = [column for column in table.columns[:start] if not column.over]
    numbers = [split[0] for column in labelled if (split := split_step(column.over))]
    names = {column.name for column in labelled}
    ids = roles.all_for("recipe_id", table.columns, table.place)
    backwards = numbers[:1] > numbers[-1:] or (bool(ids) and all(table.columns.index(c) > start for c in ids))
    if before and (before[-1].name in names or (backwards and key(before[-1].name) not in roles.of_a_recipe)):
        raise RecipeError(
            f"In {table.place}, {quote(before[-1].name)} has no step above it, but may belong to "
            f"{quote(labelled[0].over)}. Write each step's label above all of its columns, or merge it over them."
        )


def _without_trailing_columns(table: Table, labelled: list[Column], roles: Roles) -> list[Column]:
    """Unless it is merged, nothing ends the last label, and it would run on over the results that follow."""
    if not labelled or not labelled[-1].over_guessed:
        return labelled
    start = max((index for index, column in enumerate(labelled) if not column.over_guessed), default=0)
    of_steps = name_keys(column.name for column in labelled[:start]) | roles.of_a_step
    end = 1 + max(i for i in range(start, len(labelled)) if i == start or key(labelled[i].name) in of_steps)
    present = np.any([column.cells.filled for column in labelled[start:end]], axis=0)
    after = table.columns[table.columns.index(labelled[end - 1]) + 1 :]
    run_on = list(takewhile(lambda column: column.over == labelled[-1].over and column.over_guessed, after))
    for column in run_on:
        filled = column.cells.filled
        if column not in labelled or filled[~present].any() or roles.saved:
            break  # of the whole recipe, and so is what follows it
        closed = len(run_on) < len(after) and not after[len(run_on)].over_guessed
        if not (closed or not filled.any() or (not present.all() and (filled == present).all())):
            raise RecipeError(
                f"In {table.place}, {quote(column.name)} could belong to {quote(column.over)} or to the whole recipe. "
                "Pass it as --step-level for the first, or as --outcome or --recipe-level for the second."
            )
        end += 1
    return labelled[:end]


def _by_operation(table: Table, roles: Roles) -> dict[Column, _Slot]:
    """Columns such as `mixing_duration`. Only their order gives that of the steps, so a saved model remembers it."""
    known = name_keys(field["name"] for field in roles.known_fields)
    found = {}
    for column in _of_a_step(table, roles):
        match = next(filter(None, (pattern.fullmatch(column.name) for pattern in _SAYS_OPERATION)), None)
        if match and key(column.name) not in known and not NOTES.fullmatch(column.name):
            found[column] = match
    order: dict[str, str] = {}
    for name in (*roles.remembered("step_order"), *(match["operation"] for match in found.values())):
        order.setdefault(key(name), name)
    if len(order) < 2 and not any(key(match["name"]) in known for match in found.values()):
        return {}
    steps = {column: key(match["operation"]) for column, match in found.items()}
    return {c: _Slot(list(order).index(step), found[c]["name"], order[step]) for c, step in steps.items()}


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
        series = {stem for stem in numbers if stem in roles.of_a_step or is_conventional(stem)} or series
    steps = set().union(*(numbers[stem] for stem in series))
    return {
        column: slot
        for column, slot in slots.items()
        if stems[column] in series or (slot.step in steps and not re.search(r"[A-Z][a-z]?\d+$", column.name))
    }
