"""Sources whose values come with their names: JSON, DataFrames and Datasets."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeling_recipenet.errors import RecipeError, quote
from modeling_recipenet.spelling import tidy
from modeling_recipenet.values import is_absent

from ..limits import check_limit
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
            try:
                return from_frame(pd.DataFrame(data).reset_index(drop=True), place, title)
            except ValueError:
                raise RecipeError(f"{place} holds neither recipes nor a table. Give a list of recipes.") from None
    if not isinstance(data, list) or not data:
        raise RecipeError(f"There is no recipe in {place}. Give a list of recipes, or of a table's rows.")
    if all(isinstance(entry, Mapping) and not is_recipe(entry) for entry in data):
        rows = [dict(flatten(entry)) for entry in data]
        names = list(dict.fromkeys(name for row in rows for name in row))
        check_limit("cells", len(rows) * len(names), place)
        where = numbered(f"{place}, record")
        columns = [cells_of([row.get(name) for row in rows], where) for name in names]
        return [Grid(place, title, columns, where, [[tidy(name) for name in names]])]
    return Documents(place, data, numbered(f"{place}, recipe"))


def is_recipe(entry: Any) -> bool:
    return isinstance(entry, Mapping) and any(
        isinstance(value, list | tuple | np.ndarray) and key(str(name)) == "steps" for name, value in entry.items()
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


def from_dataset(dataset: Any) -> list[Grid] | Documents:
    dataset = dataset.with_format(None)
    labels = {name: feature for name, feature in dataset.features.items() if hasattr(feature, "int2str")}
    if len(dataset) and is_recipe(dataset[0]):
        return Documents("the Dataset", list(dataset), numbered("the Dataset, recipe"))
    frame = dataset.to_pandas()
    for name, feature in labels.items():
        frame[name] = frame[name].map(dict(enumerate(feature.names)))
    return from_frame(frame, "the Dataset", "1")


def from_frame(frame: pd.DataFrame, place: str, title: str) -> list[Grid] | Documents:
    check_limit("columns", frame.shape[1], place)
    check_limit("cells", frame.size, place)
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
    if pd.api.types.is_any_real_numeric_dtype(series) or isinstance(series.dtype, pd.StringDtype):
        return Cells.of(series.array)
    return cells_of(series.tolist(), where)
