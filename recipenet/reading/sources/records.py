"""Sources whose values come with their names: JSON, DataFrames and Datasets."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.recipe import LIST_TYPES
from modeling_recipenet.spelling import tidy
from modeling_recipenet.values import is_absent

from ..limits import check_limit, check_table
from ..names import key
from ..table import Cells, Where
from .grid import Documents, Grid, cells_of, numbered

_NOT_SPACE = re.compile(r"\S")


def load_json(text: str, path: Path) -> list[Grid] | Documents:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(entries := dict(pairs)) < len(pairs):
            [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
            raise RecipeError(f"{path.name} has the key {quote(name)} twice in one object. Keep one, or rename one.")
        return entries

    # JSON Lines are often saved as .json, so either ending may hold one document or many.
    decoder, documents, end = json.JSONDecoder(object_pairs_hook=without_repeats), [], 0
    while start := _NOT_SPACE.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.start())
        except RecipeError:
            raise
        except ValueError as error:
            raise RecipeError(f"{path.name} is not valid JSON ({error}). Correct it there.") from None
        documents.append(document)
    return from_json(documents[0] if len(documents) == 1 else documents, path.name, path.stem)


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
    if not isinstance(data, list) or not data:
        raise RecipeError(f"There is no recipe in {place}. Give a list of recipes, or of a table's rows.")
    if all(isinstance(entry, Mapping) and not is_recipe(entry) for entry in data):
        records = [dict(flatten(entry)) for entry in data]
        names = list(dict.fromkeys(chain.from_iterable(records)))
        check_table(len(records), len(names), place)
        where = numbered(f"{place}, record")
        columns = [cells_of([record.get(name) for record in records], where) for name in names]
        return [Grid(place, title, columns, where, [[tidy(name) for name in names]])]
    return Documents(place, data, numbered(f"{place}, recipe"))


def is_recipe(entry: Any) -> bool:
    return isinstance(entry, Mapping) and any(
        isinstance(value, LIST_TYPES) and key(str(name)) == "steps" for name, value in entry.items()
    )


def flatten(entry: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An object's values, with `{"gas": {"flow": 5}}` named `gas.flow`."""
    for name, value in entry.items():
        if type(value) is not dict:
            yield f"{prefix}{name}", value
        elif value.keys() == {"value", "unit"}:
            absent = is_absent(value["value"])
            yield f"{prefix}{name}", None if absent else f"{value['value']} {value['unit'] or ''}"
        else:
            yield from flatten(value, f"{prefix}{name}.")


def load_parquet(path: Path) -> list[Grid] | Documents:
    """A small file may unpack to any size, which its footer tells."""
    footer = parquet.read_metadata(path)
    groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
    check_table(footer.num_rows, footer.num_columns, path.name)
    check_limit("bytes", sum(group.total_byte_size for group in groups), f"{path.name}, unpacked,")
    return from_frame(pd.read_parquet(path), path.name, path.stem)


def from_dataset(dataset: Any) -> list[Grid] | Documents:
    check_table(len(dataset), len(dataset.features), "the Dataset")
    dataset = dataset.with_format(None)
    labels = {name: feature for name, feature in dataset.features.items() if hasattr(feature, "int2str")}
    if len(dataset) and is_recipe(dataset[0]):
        return Documents("the Dataset", list(dataset), numbered("the Dataset, recipe"))
    frame = dataset.to_pandas()
    for name, feature in labels.items():
        frame[name] = frame[name].map(dict(enumerate(feature.names)))
    return from_frame(frame, "the Dataset", "1")


def from_frame(frame: pd.DataFrame, place: str, title: str) -> list[Grid] | Documents:
    check_table(len(frame), len(frame.columns), place)
    if any(frame.index.names) or frame.index.inferred_type == "string":
        frame = frame.reset_index(names=[name or "id" for name in frame.index.names], allow_duplicates=True)
    if len(frame) and is_recipe(frame.iloc[0].to_dict()):
        return Documents(place, frame.to_dict("records"), numbered(f"{place}, recipe"))
    where = numbered(f"{place}, row")
    names = [
        ["" if is_absent(name) or str(name).startswith("Unnamed: ") else tidy(name) for name in level]
        for level in map(frame.columns.get_level_values, range(frame.columns.nlevels))
    ]
    return [Grid(place, title, [_from_series(series, where) for _, series in frame.items()], where, names)]


def _from_series(series: pd.Series, where: Where) -> Cells:
    if series.dtype == np.float32:
        return Cells.of(series.to_numpy().astype(str).astype(float))  # 0.1, not 0.10000000149
    if pd.api.types.is_any_real_numeric_dtype(series):
        return Cells.of(series)
    if pd.api.types.infer_dtype(series) == "string":
        cells = Cells.as_written(series)
        return Cells(cells.codes, list(map(str, cells.values))).cleaned()  # numpy has strings of its own
    return cells_of(series.tolist(), where)
