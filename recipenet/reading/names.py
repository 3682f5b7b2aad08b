"""What a column's name says: its unit, its step, and the role that such a name conventionally has."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from modeling_recipenet.errors import RecipeError, nearest_known, quote
from modeling_recipenet.spelling import MAX_NAME_LENGTH, merge_spellings, tidy
from modeling_recipenet.units import is_known_unit

from .table import Column

CLOCK_FORMAT = re.compile(r"(?i)\[?h+\]?:mm(?::ss)?|m+:ss")
NOTES = re.compile(
    r"(?i)(?:.*[ _])?(?:notes?|comments?|remarks?|description|observations?|bemerkung(?:en)?)(?:[ _]?\d+)?"
)
# A closed list, since "inlet_temperature" and "starting_material" name no operation.
OPERATION = (
    r"(?P<operation>(?:(?:pre|post|re)-?)?(?:(?:mix|quench|anneal|sinter|wash|etch|soak)(?:ing)?|(?:bak|cur|rins)(?:e|ing)"
    r"|(?:stirr|blend|mill|grind|knead|heat|cool|temper|dry|clean|polish|coat|press|roll|cast|mou?ld|melt|boil|mash"
    r"|roast|fir|age?|siev|calcin|weld|spray|sputter|harden|forg)ing|deposition|extrusion|compression|pyrolysis"
    r"|(?:calcin|granul|filtr|ferment|distill|sonic|evapor|incub|centrifug|(?:crystall|homogen)i[sz]|precipit)ation))"
)
_MAX_HEADER_LENGTH = 200  # longer text is a title, and is not searched for units or steps
_NUMBERED = ("id", "no", "nr", "number", "")
_RECIPE_NOUNS = ("recipe", "run", "experiment", "trial", "sample", "specimen", "wafer", "batch", "lot", "route")

GROUPS = (*(noun + ending for noun in ("lot", "batch", "paper") for ending in (*_NUMBERED, "name", "code")), "doi")

# Best first, as `key` spells them.
CONVENTIONS: dict[str, tuple[str, ...]] = {
    "recipe_id": (
        *(noun + ending for noun in _RECIPE_NOUNS for ending in (*_NUMBERED, "name")),
        *("heatid", "heatno", "heatnumber", "id"),
    ),
    "step": (
        *(noun + ending for noun in ("step", "seq", "sequence") for ending in _NUMBERED),
        *("stepindex", "stepnum", "steporder"),
    ),
    "operation": (
        *("operation", "op", "operationname", "operationtype", "unitoperation"),
        *("steptype", "stepname", "processstep", "process", "action"),
    ),
    "field_column": ("field", "parameter", "attribute", "variable", "property", "fieldname", "parametername", "param"),
    "value_column": ("value", "fieldvalue", "parametervalue", "val"),
    "group": ("group", "groupid"),
    "fold": ("fold", "folds", "foldid", "cvfold"),
}
_CONVENTIONAL = frozenset(name for names in CONVENTIONS.values() for name in names)
_UNIT_IN_HEADER = re.compile(
    r"(?P<a>.+?) ?\[(?P<square>[^\[\]]*)\]|(?P<b>.+?) ?\((?P<round>[^()]*)\)|(?P<c>.+?)(?:,| /| in)? (?P<bare>°[CF]|%)"
)
_STEP_LABEL = re.compile(r"(?i)(?:(?:step|stage|s)[ _.#-]*)?(\d{1,9})(?:\.0)?(?:(?: ?[:.)_–-] ?| )\(?(\D.*?)\)?)?\.?")


@lru_cache(maxsize=65536)
def key(name: str) -> str:
    """A name without case, spacing or underscores: `Recipe ID` and `recipe_id` are one name."""
    return re.sub(r"[\s_.:#-]", "", unicodedata.normalize("NFKC", name[:MAX_NAME_LENGTH]).casefold())


def is_conventional(name: str) -> bool:
    return key(name) in _CONVENTIONAL


def is_operation(label: object) -> bool:
    return bool(re.fullmatch(OPERATION, str(label), re.IGNORECASE))


def split_unit(header: str) -> tuple[str, str]:
    """The name and the unit in `temperature [degC]`. Round brackets may hold other things, so they need a real unit."""
    match = _UNIT_IN_HEADER.fullmatch(header) if len(header) <= _MAX_HEADER_LENGTH else None
    if match is None:
        return header, ""
    unit = (match["square"] or match["round"] or match["bare"] or "").strip()
    if match["b"] and unit != "-" and not is_unit(unit):
        return header, ""
    return (match["a"] or match["b"] or match["c"]).rstrip("_ "), "" if unit in ("-", "–", "1") else unit


def is_unit(text: str) -> bool:
    return is_known_unit(text) or bool(CLOCK_FORMAT.fullmatch(text))


def split_step(label: object) -> tuple[int, str] | None:
    """The number and the operation (or "") in a label such as `3`, `Step 3` or `Step 3: Cooling`."""
    text = tidy(label)
    match = _STEP_LABEL.fullmatch(text) if len(text) <= _MAX_HEADER_LENGTH else None
    return (int(match[1]), match[2] or "") if match else None


def one_spelling(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each spelling to the commonest of its name. A stray full stop makes no new name."""
    bare = {name: name[:-1] if name.endswith(".") and name[:-1] in counts else name for name in counts}
    merged = merge_spellings({name: count for name, count in counts.items() if bare[name] == name})
    return {name: merged.get(bare[name], name) for name in counts}


def field_spelling(counts: Mapping[str, int]) -> dict[str, str]:
    """`one_spelling` for the names of fields, among which T is a temperature and t a time."""
    return one_spelling(counts) | {name: name for name in counts if len(name) == 1}


def matching(name: str, columns: Iterable[Column]) -> list[Column]:
    """The columns that `name` fits best: to the letter if any does, else in any case, with or without a unit."""
    name, columns = tidy(name), list(columns)
    return (
        [column for column in columns if name in (column.header, column.name)]
        or [column for column in columns if key(name) in (key(column.header), key(column.name))]
        or [column for column in columns if key(split_unit(name)[0]) == key(split_unit(column.name)[0])]
    )


def find(name: str, columns: Iterable[Column]) -> Column | None:
    """The one column that `name` means, if any."""
    found = matching(name, columns)
    if len(found) > 1:
        choices = " or ".join(quote(column.header or column.name) for column in found[:3])
        raise RecipeError(f"The column {quote(name)} could be {choices}. Give each a name of its own.")
    return found[0] if found else None


def conventional(role: str, columns: Iterable[Column]) -> list[Column]:
    """The columns whose names suggest `role`, best first. `batch [kg]` is an amount, not an id."""
    names = CONVENTIONS[role]
    found = [column for column in columns if key(column.name) in names and column.cells.values]
    found = [column for column in found if role == "value_column" or not is_unit(column.unit)]
    return sorted(found, key=lambda column: names.index(key(column.name)))


def no_such_column(place: str, name: str, flag: str, columns: Sequence[Column], advice: str = "") -> RecipeError:
    nearest = nearest_known(name, [column.name for column in columns])
    return RecipeError(f"{place} has no column {quote(name)} for {flag}. {nearest} {advice}".rstrip())
