"""`recipenet inspect`: show how a file is read, before anything is trained on it."""

import argparse
import json
from typing import TYPE_CHECKING

from rich.console import Console

from ..system.console import plain, table
from .asking import stdout_needs_ascii
from .reading_flags import add_reading_flags, reading_options

if TYPE_CHECKING:
    from ..reading import Reading


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="recipenet inspect", description="Show how a file is read as recipes.")
    parser.add_argument("file", help="a CSV, TSV, Excel, Parquet or JSON file, or a folder of them")
    parser.add_argument("--json", action="store_true", help="print the recipes, and list what is left out on stderr")
    add_reading_flags(parser)
    return parser


def run(argv: list[str]) -> None:
    arguments = build_parser().parse_args(argv)

    # After parsing, so that --help need not wait for pandas.
    from ..reading import read
    from ..reports.reading import inputs_table, left_out_table, notes_table, outcomes_table

    reading = read(arguments.file, reading_options(arguments))
    console = Console(stderr=arguments.json)
    if arguments.json:
        ascii_only = stdout_needs_ascii()
        print(
            "[",
            ",\n".join(json.dumps(recipe, ensure_ascii=ascii_only, default=dict) for recipe in reading),
            "]",
            sep="\n",
        )
    else:
        console.print(plain(_summary(reading)))
        roles = {role.replace("_", " "): ", ".join(names) for role, names in reading.schema["roles"].items()}
        roles.pop("ignore", None)
        if roles:
            console.print(table("Roles", ("role", "column"), roles.items()))
        console.print(inputs_table(reading))
        if reading.schema["outcomes"]:
            console.print(outcomes_table(reading))
    if reading.notes:
        console.print(notes_table(reading))
    if reading.left_out:
        console.print(left_out_table(reading.left_out))


def _summary(reading: "Reading") -> str:
    lengths = [len(recipe["steps"]) for recipe in reading.recipes]
    span = " to ".join(f"{length:,}" for length in sorted({min(lengths), max(lengths)}))
    recipes = "1 recipe" if len(lengths) == 1 else f"{len(lengths):,} recipes"
    return f"{recipes} of {span} step{'' if span == '1' else 's'}. Layout: {reading.schema['layout']}."
