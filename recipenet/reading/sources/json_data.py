"""JSON, and the lists and dicts that it stands for: recipes, or the rows of a table."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import pandas as pd

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.spelling import tidy

from ..limits import check_table
from .frames import from_frame
from .grid import Documents, Grid, is_recipe, numbered, unreadable
from .records import Records
from .text import Text

_NOT_SPACE = re.compile(r"\S")
_ENOUGH_TO_TELL = 20
_ROWS_AT_ONCE = 1000


def load_json(text: Text) -> list[Grid] | Documents:
    """JSON Lines are often saved as .json, so either ending may hold one document or many."""
    documents, path = _documents(text), text.path
    first = list(islice(documents, 2))
    if len(first) == 1:
        return from_json(first[0], path.name, path.stem)
    return from_entries(chain(first, documents), path.name, path.stem)


def _documents(text: Text) -> Iterator[Any]:
    name = text.path.name

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(entries := dict(pairs)) < len(pairs):
            [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise RecipeError(f"{name} has the key {quote(repeated)} twice in one object. Keep one, or rename one.")
        return entries

    decoder, blocks, lines_before = json.JSONDecoder(object_pairs_hook=without_repeats), text.blocks(), 0
    with unreadable(text.path):
        for block in blocks:
            end = 0
            while start := _NOT_SPACE.search(block, end):
                try:
                    document, end = decoder.raw_decode(block, start.start())
                except RecipeError:
                    raise
                except json.JSONDecodeError as error:
                    if not _NOT_SPACE.search(block, error.pos) and (rest := "".join(blocks)):
                        block += rest  # a document of many lines, which is parsed whole
                        continue
                    where = f"line {lines_before + error.lineno} column {error.colno}"
                    raise RecipeError(f"{name} is not valid JSON ({error.msg}: {where}). Correct it there.") from None
                except ValueError as error:
                    raise RecipeError(f"{name} is not valid JSON ({error}). Correct it there.") from None
                yield document
            lines_before += block.count("\n")


def from_json(data: Any, place: str, title: str) -> list[Grid] | Documents:
    if isinstance(data, Mapping):
        entries = list(data.values())
        if is_recipe(data) or not any(isinstance(entry, list | Mapping) for entry in entries):
            data = [data]
        elif all(is_recipe(entry) for entry in entries if isinstance(entry, Mapping)) and is_recipe(entries[0]):
            data = [{"id": name, **entry} for name, entry in data.items() if isinstance(entry, Mapping)]
        elif len(lists := [entry for entry in entries if isinstance(entry, list)]) == 1:
            data = lists[0]  # such as {"version": 2, "recipes": [...]}
        else:
            rows = {row for entry in entries if isinstance(entry, Mapping) for row in entry}
            check_table(max([len(rows), *map(len, lists)]), len(entries), place)
            try:
                return from_frame(pd.DataFrame(data).reset_index(drop=True), place, title)
            except ValueError:
                raise RecipeError(f"{place} holds neither recipes nor a table. Give a list of recipes.") from None
    return from_entries(data if isinstance(data, list) else (), place, title)


def from_entries(entries: Iterable[Any], place: str, title: str) -> list[Grid] | Documents:
    entries = iter(entries)
    if not (rows := list(islice(entries, _ENOUGH_TO_TELL))):
        raise RecipeError(f"There is no recipe in {place}. Give a list of recipes, or of a table's rows.")
    if not all(isinstance(entry, Mapping) and not is_recipe(entry) for entry in rows):
        return Documents(place, chain(rows, entries), numbered(f"{place}, recipe"))
    where, count = numbered(f"{place}, record"), 0
    records = Records(lambda row, _: where(row), lambda rows, columns: check_table(rows, columns, place))
    while rows:
        for index, row in enumerate(rows, count):
            if type(row) is not dict and not isinstance(row, Mapping):
                raise RecipeError(f"{where(index)}: {quote(row)} is not a row, as those before it are. Remove it.")
        records.extend(rows)
        count, rows = count + len(rows), list(islice(entries, _ROWS_AT_ONCE))
    found = records.columns()
    return [Grid(place, title, [stated.among(count) for stated in found.values()], where, [list(map(tidy, found))])]
