"""Fit a vocabulary to training recipes, in one pass."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from .errors import RecipeError, quote
from .number_scale import NumberScale
from .recipe import LIST_TYPES, PlacedError, as_recipes, is_operation_key, slots_of
from .recipe_text import OPERATION
from .spelling import NameIndex, merge_spellings, tidy
from .values import END, MASK, UNKNOWN, infer_unit, is_absent, read_number
from .vocabulary import CLS, PAD, UNNAMED_OPERATION, Field, Vocabulary

MAX_FIELDS = 4096
MAX_OPERATIONS = 4096
MAX_CATEGORIES = 512
_GROUP_COUNT_CAP = 64  # past this a category is simply common
_MOST_TRACKED = 50_000  # values of a field whose groups are noted. Only measurements differ more often.


@dataclass
class _Sightings:
    """What the recipes held under one field name."""

    counts: Counter[Any] = field(default_factory=Counter)
    groups: defaultdict[Any, set[Any]] = field(default_factory=lambda: defaultdict(set))
    first_place: dict[Any, tuple[Any, int, int]] = field(default_factory=dict)
    levels: set[bool] = field(default_factory=set)  # True for a step, False for the whole recipe
    lists: int = 0
    singles: int = 0

    def add(self, value: Any, group: Any, place: tuple[Any, int, int]) -> None:
        is_list = isinstance(value, LIST_TYPES)
        for item in value if is_list else (value,):
            if type(item) is bool:
                item = str(item)  # or it would be counted as the number 0 or 1
            if item not in self.counts:
                if is_absent(item) or item in (MASK, UNKNOWN):
                    continue
                self.first_place[item] = place
            self.counts[item] += 1
            self.levels.add(place[2] > 0)
            if (groups := self.groups.get(item)) is None:
                if type(item) is not float and len(self.groups) < _MOST_TRACKED:
                    self.groups[item] = {group}
            elif len(groups) < _GROUP_COUNT_CAP and type(item) is not float:
                groups.add(group)
        self.lists += is_list
        self.singles += not is_list

    def absorb(self, other: "_Sightings") -> None:
        self.counts.update(other.counts)
        for value, groups in other.groups.items():
            self.groups[value] |= groups
        self.first_place = other.first_place | self.first_place
        self.levels |= other.levels
        self.lists += other.lists
        self.singles += other.singles


def fit_vocabulary(
    recipes: Iterable[Any], categorical: Collection[str] = (), base: Vocabulary | None = None
) -> Vocabulary:
    """Fit on training recipes. With `base`, keep all that it knows, scales and units too, and add what is new."""
    operations, sightings, lengths = _survey(recipes)
    base = base or Vocabulary([], [], 0)
    operation_names = [*base.operations, *_new_categories(operations, base.operation_index)]
    for name in {PAD, CLS, END}.intersection(operation_names):
        raise RecipeError(f'{name} cannot be an operation. Rename it, or mark the end with "finished": True.')
    for what, count, limit in (
        ("fields", len(sightings), MAX_FIELDS),
        ("operations", len(operation_names), MAX_OPERATIONS),
    ):
        if count > limit:
            raise RecipeError(f"The recipes have {count:,} different {what}, and the limit is {limit:,}.")

    fields = list(base.fields)
    forced = NameIndex(map(tidy, categorical))
    for name, seen in sorted(sightings.items()):
        if (index := base.field_index.find(name)) is not None:
            fields[index] = _extend(fields[index], seen)
            continue
        unit = None if seen.lists or forced.find(name) is not None else infer_unit(seen.counts)
        scale = None if unit is None else _fit_scale(name, seen, unit)
        fields.append(_extend(Field(name, False, False, unit or "", scale, is_list=seen.lists > seen.singles), seen))
    return Vocabulary(operation_names, fields, max(*lengths, base.longest_recipe))


def _survey(recipes: Iterable[Any]) -> tuple[_Sightings, dict[str, _Sightings], set[int]]:
    operations, lengths = _Sightings(), set()
    by_spelling: defaultdict[Any, _Sightings] = defaultdict(_Sightings)
    for index, recipe in enumerate(as_recipes(recipes)):
        group = index if is_absent(recipe.get("group")) else str(recipe["group"])
        lengths.add(len(recipe["steps"]))
        for step, fields in enumerate(slots_of(recipe)):
            place, operation = (recipe.get("id"), index, step), None
            try:
                for name, value in fields.items():
                    if step and is_operation_key(name):
                        operation = value
                    else:
                        by_spelling[name].add(value, group, place)
                if step:
                    name = OPERATION
                    operations.add(UNNAMED_OPERATION if is_absent(operation) else operation, group, place)
            except TypeError:  # unhashable
                problem = f"{quote(fields.get(name))} is nested. A value is a number, a text or a list of texts."
                raise PlacedError(problem, recipe, index, step, name) from None
    if not any(lengths):
        raise RecipeError("There are no steps to learn from. Give at least one recipe with a step.")

    uses: Counter[str] = Counter()
    for name, seen in by_spelling.items():
        uses[tidy(name)] += seen.counts.total()
    names = merge_spellings(uses) | {name: name for name in uses if len(name) == 1}  # T is not t
    sightings: defaultdict[str, _Sightings] = defaultdict(_Sightings)
    for name, seen in by_spelling.items():
        if seen.counts:
            sightings[names[tidy(name)]].absorb(seen)
    return operations, sightings, lengths


def _new_categories(seen: _Sightings, known: NameIndex) -> dict[str, int]:
    """Categories that `known` lacks, commonest first, with the number of groups that use each."""
    counts: Counter[str] = Counter()
    for value, count in seen.counts.items():
        counts[tidy(value)] += count
    names = merge_spellings(counts)
    totals: Counter[str] = Counter()
    groups: defaultdict[str, set[Any]] = defaultdict(set)
    for value, count in seen.counts.items():
        name = names[tidy(value)]
        totals[name] += count
        groups[name] |= seen.groups.get(value) or set(range(min(count, _GROUP_COUNT_CAP)))
    spread = {name: min(len(groups[name]), _GROUP_COUNT_CAP) for name in totals if not known.covers(name)}
    return {name: spread[name] for name in sorted(spread, key=lambda name: (-spread[name], -totals[name], name))}


def _extend(entry: Field, seen: _Sightings) -> Field:
    entry = replace(
        entry, in_steps=entry.in_steps or True in seen.levels, in_recipe=entry.in_recipe or False in seen.levels
    )
    if entry.scale is not None:
        return entry
    new = _new_categories(seen, entry.category_index)
    kept = list(new)[:MAX_CATEGORIES]
    return replace(
        entry,
        categories=[*entry.categories, *kept],
        category_counts=[*entry.category_counts, *(new[name] for name in kept)],
        num_rare=len(new) - len(kept),
    )


def _fit_scale(name: str, seen: _Sightings, unit: str) -> NumberScale:
    numbers = []
    for value in seen.counts:
        try:
            numbers.append(read_number(value, unit))
        except RecipeError as error:
            recipe_id, index, step = seen.first_place[value]
            raise PlacedError(str(error), {"id": recipe_id}, index, step, name) from None
    return NumberScale.fit(numbers, list(seen.counts.values()))
