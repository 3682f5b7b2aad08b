"""`recipenet inspect`: show how a file is read, before anything is trained on it."""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .reading_flags import add_reading_flags, reading_options

if TYPE_CHECKING:
    from recipenet.reading import Reading

_SHOWN_CATEGORIES = 3


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="recipenet inspect", description="Show how a file is read as recipes.")
    parser.add_argument("file", help="a CSV, TSV, Excel, Parquet or JSON file, or a folder of them")
    parser.add_argument("--json", action="store_true", help="print the recipes, and list what is left out on stderr")
    add_reading_flags(parser)
    arguments = parser.parse_args(argv)

    from recipenet.reading import read  # after parsing, so that --help need not wait for pandas

    reading = read(arguments.file, reading_options(arguments))
    console = Console(stderr=arguments.json)
    if arguments.json:
        ascii_only = "utf" not in (sys.stdout.encoding or "").lower()
        print("[", ",\n".join(json.dumps(recipe, ensure_ascii=ascii_only) for recipe in reading.recipes), "]", sep="\n")
    else:
        console.print(_plain(_summary(reading)))
        roles = {role.replace("_", " "): ", ".join(names) for role, names in reading.schema["roles"].items()}
        roles.pop("ignore", None)
        if roles:
            console.print(_table("Roles", ("role", "column"), roles.items()))
        console.print(inputs_table(reading))
        if reading.schema["outcomes"]:
            console.print(outcomes_table(reading))
    if reading.left_out:
        console.print(left_out_table(reading))


def inputs_table(reading: "Reading") -> Table:
    """The fields that a model would be given: level, kind, unit, how often they have a value, and their range."""
    values = {
        "recipe": _collect(recipe["fields"] for recipe in reading.recipes),
        "step": _collect(step for recipe in reading.recipes for step in recipe["steps"] if isinstance(step, dict)),
    }
    rows = [
        (field["name"], field["level"], *_describe(field, values[field["level"]][field["name"]]))
        for field in reading.schema["fields"]
    ]
    return _table("Inputs", ("field", "of each", "kind", "unit", "values", "range"), rows)


def outcomes_table(reading: "Reading") -> Table:
    values = _collect(recipe["outcomes"] for recipe in reading.recipes)
    rows = [(field["name"], *_describe(field, values[field["name"]])) for field in reading.schema["outcomes"]]
    return _table("Outcomes", ("outcome", "kind", "unit", "recipes", "range"), rows)


def left_out_table(reading: "Reading") -> Table:
    return _table("Left out", ("what", "why"), reading.left_out.items())


def _summary(reading: "Reading") -> str:
    lengths = [len(recipe["steps"]) for recipe in reading.recipes]
    span = " to ".join(f"{length:,}" for length in sorted({min(lengths), max(lengths)}))
    recipes = "1 recipe" if len(lengths) == 1 else f"{len(lengths):,} recipes"
    return f"{recipes} of {span} step{'' if span == '1' else 's'}. Layout: {reading.schema['layout']}."


def _collect(entries: Iterable[Mapping[str, Any]]) -> defaultdict[str, Counter[Any]]:
    values: defaultdict[str, list[Any]] = defaultdict(list)
    for entry in entries:
        for name, value in entry.items():
            values[name] += value if isinstance(value, list) else [value]
    return defaultdict(Counter, {name: Counter(found) for name, found in values.items()})


def _describe(field: Mapping[str, str], counts: Counter[Any]) -> tuple[str, str, str, str]:
    from modeling_recipenet.values import MASK, read_number

    del counts[MASK]
    if field["kind"] == "number":
        numbers = [read_number(value, field["unit"]) for value in counts]
        span = " to ".join(f"{number:.7g}" for number in sorted({min(numbers), max(numbers)})) if numbers else ""
    else:
        span = ", ".join(name for name, _ in counts.most_common(_SHOWN_CATEGORIES))
        span += f" and {len(counts) - _SHOWN_CATEGORIES:,} more" if len(counts) > _SHOWN_CATEGORIES else ""
    return field["kind"], field["unit"], f"{counts.total():,}", span


def _table(title: str, headers: Iterable[str], rows: Iterable[Iterable[str]]) -> Table:
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for header in headers:
        table.add_column(header, overflow="fold", justify="right" if header in ("values", "recipes") else "left")
    for row in rows:
        table.add_row(*map(_plain, row))
    return table


def _plain(text: str) -> Text:
    """A user's text as it is: never markup, never a terminal code, and printable in any locale."""
    encoding = sys.stdout.encoding or "utf-8"
    visible = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
    return Text(visible.encode(encoding, "backslashreplace").decode(encoding))
