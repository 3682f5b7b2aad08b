"""Which column has which role: the user's flag decides, then the saved model, then convention."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cached_property

from modeling_recipenet.errors import RecipeError, quote

from .names import CONVENTIONS, conventional, find, key, matching, no_such_column, split_unit
from .options import FLAGS, ReadingOptions
from .schema import Field, Schema
from .table import Column

KEPT_AS_FIELDS = ("categorical", "lists", "recipe_level", "step_level")
_OF_A_RECIPE = ("outcomes", "group", "fold", "time", "weight")


class Roles:
    def __init__(self, options: ReadingOptions, saved: Schema | None, by_row: bool = False) -> None:
        for option in fields(options):
            value, choices = getattr(options, option.name), option.metadata.get("choices")
            if choices and value is not None and value not in choices:
                raise RecipeError(f"{FLAGS[option.name]} is {quote(value)}. Choose {' or '.join(map(quote, choices))}.")
        self.options = options
        self.saved = saved
        self.by_row = by_row  # each row is a recipe, whatever it holds
        self.no_group = key(str(options.group)) == "none" and options.group is not None

    def flagged(self, role: str) -> list[str]:
        names = self.options.fold_column if role == "fold" else getattr(self.options, role)
        return [] if names is None else list(names) if isinstance(names, tuple | list) else [names]

    def remembered(self, role: str) -> list[str]:
        if self.saved is None:
            return []
        if role == "outcomes":
            return [outcome["name"] for outcome in self.saved["outcomes"]]
        return self.saved["roles"].get(role, [])

    @cached_property
    def known_fields(self) -> list[Field]:
        return self.saved["fields"] if self.saved else []

    @cached_property
    def of_a_recipe(self) -> set[str]:
        """The keys of the names that are known to describe a whole recipe, wherever their columns stand."""
        names = [name for role in _OF_A_RECIPE for name in self.flagged(role) + self.remembered(role)]
        names += [*self.options.recipe_level, *(f["name"] for f in self.known_fields if f["level"] == "recipe")]
        return name_keys(names) - name_keys(f["name"] for f in self.known_fields if f["level"] == "step")

    @cached_property
    def of_a_step(self) -> set[str]:
        """The keys of the names that are known to describe each step."""
        return name_keys([*self.options.step_level, *(f["name"] for f in self.known_fields if f["level"] == "step")])

    @cached_property
    def _spoken_for(self) -> set[str]:
        names = [name for role in (*KEPT_AS_FIELDS, "ignore", "outcomes") for name in self.flagged(role)]
        names += [field["name"] for field in self.known_fields] + self.remembered("outcomes")
        return name_keys(names) - {"operation"} | name_keys(self.options.ignore)

    def named(self, role: str, columns: Sequence[Column], place: str, advice: str = "") -> list[Column]:
        """The columns that a flag or the saved model gives this role. Only a flag's new name must be there."""
        found = []
        for name in self.flagged(role) or self.remembered(role):
            if (column := find(name, columns)) is not None:
                found.append(column)
            elif role == "group" and self.no_group:
                break
            elif self.flagged(role) and not name_keys([name]) <= name_keys(self.remembered(role)):
                raise no_such_column(place, name, FLAGS[role], columns, advice)
        return list(dict.fromkeys(found))

    def candidates(self, role: str, columns: Sequence[Column]) -> list[Column]:
        """The columns that convention suggests, unless they have been given another use."""
        if role not in CONVENTIONS or (role == "group" and self.no_group):
            return []
        others = ("recipe_id", "step", "operation") + (("time", "weight") if role != "step" else ())
        taken = self._spoken_for | name_keys(name for other in others if other != role for name in self.flagged(other))
        return [column for column in conventional(role, columns) if key(column.name) not in taken]

    def unspoken(self, columns: Sequence[Column]) -> list[Column]:
        """The columns that neither a flag nor the saved model has a use for."""
        taken = self._spoken_for | name_keys(self.flagged("fold") + self.flagged("weight"))
        return [column for column in columns if key(column.name) not in taken]

    def all_for(self, role: str, columns: Sequence[Column], place: str) -> list[Column]:
        return self.named(role, columns, place) or self.candidates(role, columns)

    def pick(self, role: str, columns: Sequence[Column], place: str) -> Column | None:
        found = self.all_for(role, columns, place)
        return found[0] if found else None

    def covered(self, role: str, columns: Sequence[Column]) -> list[Column]:
        """The columns that a flag such as --ignore covers."""
        return [column for name in self.flagged(role) for column in matching(name, columns)]

    def drop_ignored(self, columns: Sequence[Column], left_out: dict[str, str]) -> list[Column]:
        wanted = [column for role in _OF_A_RECIPE for column in self.covered(role, columns)]
        known = {field["name"] for field in self.known_fields}
        earlier = [column for name in self.remembered("ignore") for column in matching(name, columns)]
        ignored = self.covered("ignore", columns) + [c for c in earlier if c not in wanted and c.name not in known]
        left_out.update({column.name: "ignored" for column in ignored})
        return [column for column in columns if column not in ignored]


def name_keys(names: Iterable[str]) -> set[str]:
    return {key(split_unit(str(name))[0]) for name in names}
