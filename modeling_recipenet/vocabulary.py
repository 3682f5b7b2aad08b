"""All that is fitted to data (operations, fields, categories, units, number scales), and the token ids it implies."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import accumulate

from .errors import RecipeError, nearest_known, quote
from .number_scale import NumberScale
from .recipe_text import format_name, format_value
from .spelling import NameIndex
from .stored_format import FIRST_FIELD, FIRST_OPERATION_ID, FORMAT_VERSION, check_format_version
from .values import END, MASK, UNKNOWN, format_number

PAD = "[PAD]"
CLS = "[CLS]"
UNNAMED_OPERATION = "Step"  # the operation of a step that names none


@dataclass
class Field:
    """A field of steps, of whole recipes, or of both. It holds numbers if it has a `scale`, else categories."""

    name: str
    in_steps: bool
    in_recipe: bool
    unit: str = ""
    scale: NumberScale | None = None
    categories: list[str] = field(default_factory=list)
    category_counts: list[int] = field(default_factory=list)  # groups of recipes that use each, counted up to a cap
    num_rare: int = 0  # training categories past the limit, which are read as unknown
    is_list: bool = False

    @cached_property
    def category_index(self) -> NameIndex:
        return NameIndex(self.categories)

    @cached_property
    def value_names(self) -> list[str]:
        """What each of the field's value tokens stands for: a bin, or the unknown category and then the known."""
        if self.scale is None:
            return [UNKNOWN, *self.categories]
        bins = [
            format_number(high, self.unit)
            if low == high
            else f"{format_number(low)} to {format_number(high, self.unit)}"
            for low, high in zip(self.scale.lows, self.scale.highs, strict=True)
        ]
        lowest, highest = (format_number(end, self.unit) for end in (self.scale.lows[0], self.scale.highs[-1]))
        return [f"below {lowest}", *bins, f"above {highest}"]


@dataclass
class Vocabulary:
    """Token ids run: special tokens, operations, then for each field its name followed by its values."""

    operations: list[str]
    fields: list[Field]
    longest_recipe: int

    @cached_property
    def operation_index(self) -> NameIndex:
        return NameIndex(self.operations)

    @cached_property
    def field_index(self) -> NameIndex:
        return NameIndex(entry.name for entry in self.fields)

    @cached_property
    def name_ids(self) -> list[int]:
        """The id of each field's name token. Its value tokens follow it."""
        sizes = [1 + len(entry.value_names) for entry in self.fields]
        return list(accumulate(sizes, initial=FIRST_OPERATION_ID + len(self.operations)))[:-1]

    @cached_property
    def tokens(self) -> list[str]:
        tokens = [PAD, CLS, MASK, UNKNOWN, END, *map(format_name, self.operations)]
        for entry in self.fields:
            prefix = f"{format_name(entry.name)}="
            values = entry.value_names if entry.scale else map(format_value, entry.value_names)
            tokens += [prefix, *(prefix + value for value in values)]
        return tokens

    def find_field(self, name: str) -> tuple[int, Field]:
        """A field's id, as in `field_ids`, and the field."""
        index = self.field_index.find(name)
        if index is None:
            known = nearest_known(name, (entry.name for entry in self.fields))
            raise RecipeError(f"the model does not know the field {quote(name)}. {known}")
        return FIRST_FIELD + index, self.fields[index]

    def value_ids(self, name: str) -> slice:
        """The token ids of a field's values, to index logits with."""
        field_id, entry = self.find_field(name)
        first = self.name_ids[field_id - FIRST_FIELD] + 1
        return slice(first, first + len(entry.value_names))

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> "Vocabulary":
        stored = json.loads(text)
        check_format_version(stored.pop("format_version"))
        fields = [Field(**{**f, "scale": f["scale"] and NumberScale(**f["scale"])}) for f in stored.pop("fields")]
        return cls(fields=fields, **stored)
