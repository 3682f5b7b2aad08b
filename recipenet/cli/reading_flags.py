"""The flags that say how to read a file, shared by every command that takes one."""

import argparse
from dataclasses import fields

from ..reading.options import FLAGS, ReadingOptions


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading", "Columns with conventional names are found without these.")
    for option in fields(ReadingOptions):
        flag = FLAGS[option.name]
        settings = {name: value for name, value in option.metadata.items() if name != "flag"}
        if "choices" not in settings:
            settings.setdefault("metavar", "COLUMN")
        spellings = dict.fromkeys([flag, f"--{flag[2:].replace('-', '_')}"])
        group.add_argument(
            *spellings, dest=option.name, action="append" if option.default == () else "store", **settings
        )


def reading_options(namespace: argparse.Namespace) -> ReadingOptions:
    return ReadingOptions(**{option.name: getattr(namespace, option.name) for option in fields(ReadingOptions)})
