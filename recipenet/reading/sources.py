"""Files, folders and frames, loaded by libraries into grids of cells or lists of nested recipes."""

import datetime
import io
import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine as calamine
from bs4 import UnicodeDammit

from modeling_recipenet.errors import RecipeError, nearest_known, quote
from modeling_recipenet.spelling import tidy
from modeling_recipenet.values import format_number, is_absent

from .limits import check_limit
from .names import key
from .options import ReadingOptions
from .table import Cells, Where

TEXT = (".csv", ".tsv", ".txt", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
PARQUET = (".parquet", ".pq")
SUFFIXES = TEXT + WORKBOOKS + JSON + PARQUET
_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 4_000  # sniffing costs far more than parsing
_NOT_SPACE = re.compile(r"\S")


@dataclass
class Grid:
    """A rectangle of cells as it was saved, with any titles and header rows still in it."""

    place: str
    title: str
    columns: list[Cells]
    where: Where
    names: list[list[str]] = field(default_factory=list)  # the header rows, where the format keeps them apart
    delimited: bool = False  # a stray separator can shift its cells


@dataclass
class Documents:
    """Recipes that are nested already."""

    place: str
    recipes: list[Any]
    where: Where


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def list_folder(folder: Path, left_out: dict[str, str]) -> list[Path]:
    """A folder's readable files, with `run2` before `run10`."""
    paths = sorted(folder.iterdir(), key=lambda path: re.sub(r"\d+", lambda match: match[0].zfill(20), path.name))
    paths = [path for path in paths if not path.name.startswith((".", "~$"))]
    files = [path for path in paths if path.is_file() and path.suffix.lower() in SUFFIXES]
    left_out.update({path.name: "not a file of a known format" for path in set(paths) - set(files)})
    if not files:
        raise RecipeError(f"The folder {folder} has no file to read. Files must end in {', '.join(SUFFIXES)}.")
    return files


def load(source: Any, options: ReadingOptions) -> list[Grid] | Documents:
    """One file or object. Only a workbook gives several grids."""
    if is_path(source):
        return _load_file(Path(source).expanduser(), options)
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the DataFrame", "1")
    if hasattr(source, "features") and hasattr(source, "to_pandas"):  # a Dataset, whose package is slow to import
        return _from_dataset(source)
    if isinstance(source, Mapping) and any(hasattr(split, "features") for split in source.values()):
        raise RecipeError(f"This is a set of splits. Choose one of {', '.join(map(quote, source))}.")
    if isinstance(source, Mapping | list | tuple | np.ndarray | pd.Series):
        return _from_json(source if isinstance(source, Mapping) else list(source), "the recipes", "1")
    raise RecipeError(
        f"Cannot read a {type(source).__name__}. Give a path, a DataFrame, a Dataset or a list of recipes."
    )


def _load_file(path: Path, options: ReadingOptions) -> list[Grid] | Documents:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise RecipeError(f"There is no file {path}. Check its name and folder.")
    if suffix not in SUFFIXES:
        raise RecipeError(f"{path.name} is not of a known format. Its name must end in {', '.join(SUFFIXES)}.")
    if not path.stat().st_size:
        raise RecipeError(f"{path.name} is empty. Save or export it again.")
    check_limit("bytes", path.stat().st_size, path.name)
    try:
        if suffix in WORKBOOKS:
            return _load_workbook(path, options.sheet)
        if suffix in PARQUET:
            return _from_frame(pd.read_parquet(path), path.name, path.stem)
        text = _decode(path, options.encoding)
        return _load_json(text, path) if suffix in JSON else [_load_delimited(text, path, options.separator)]
    except (OSError, RecursionError, zipfile.BadZipFile, calamine.CalamineError, pa.ArrowException) as error:
        raise RecipeError(f"{path.name} cannot be read as a {suffix} file ({error}). Save it again.") from None


def _decode(path: Path, encoding: str | None) -> str:
    data = path.read_bytes()
    try:
        # Statistical guessers mistake a short file whose only accent is a degree sign, so the order is fixed.
        text = data.decode(encoding) if encoding else UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    except (LookupError, UnicodeError) as error:
        raise RecipeError(f"{path.name} cannot be read as {encoding} ({error}). Correct --encoding.") from None
    return (text if isinstance(text, str) else text.unicode_markup or "").lstrip("\ufeff").replace("\0", "")


def _load_delimited(text: str, path: Path, separator: str | None) -> Grid:
    lines = text[: 2**20].splitlines()[:_SAMPLE_LINES]
    sample = "\n".join(line[: _SAMPLE_CHARACTERS // 4] for line in lines)[:_SAMPLE_CHARACTERS]
    try:
        if separator is None:
            dialect = clevercsv.Detector().detect(sample, delimiters=list(_SEPARATORS))
            separator = (dialect and dialect.delimiter) or ","
        separator = "\t" if separator in ("\\t", "tab") else separator
        width = 1 + max((line.count(separator) for line in lines), default=0)
        check_limit("columns", width, path.name)
        check_limit("cells", width * (text.count("\n") or text.count("\r")), path.name)
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            engine="c",
            names=range(width + 1),  # one to spare, so that a row with a stray separator is named, not guessed at
            index_col=False,
            dtype=object,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except RecipeError:
        raise
    except (ValueError, clevercsv.Error) as error:
        raise RecipeError(
            f"{path.name} cannot be split into cells ({str(error).strip()}). "
            "Check that row's quotes and separators, or pass --separator."
        ) from None
    if width == 1 and any(mark in sample for mark in _SEPARATORS):
        raise RecipeError(f"It is not clear what separates the cells of {path.name}. Pass --separator.")
    columns = [Cells.of(frame[index].to_numpy()) for index in frame]
    return Grid(path.name, path.stem, columns, _numbered(f"{path.name}, row"), delimited=True)


def _load_workbook(path: Path, chosen: str | None) -> list[Grid]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_limit("bytes", sum(member.file_size for member in archive.infolist()), f"{path.name}, unpacked,")
    with calamine.CalamineWorkbook.from_path(path) as book:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        if chosen is not None:
            names = [name for name in book.sheet_names if name.strip().casefold() == chosen.strip().casefold()]
            if not names:
                nearest = nearest_known(chosen, book.sheet_names)
                raise RecipeError(f"{path.name} has no sheet {quote(chosen)}. {nearest}")
        return [_load_sheet(book, name, path) for name in names]


def _load_sheet(book: calamine.CalamineWorkbook, name: str, path: Path) -> Grid:
    place = f"{path.name}, sheet {quote(name)}"
    has_merges = path.suffix.lower() != ".ods"
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    height, width = (end + 1 for end in sheet.end or (-1, -1))
    check_limit("cells", height * width, place)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top : bottom + 1] if left < width else ():
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    where = _numbered(f"{place}, row")
    columns = [cells_of(column, where) for column in zip(*rows, strict=True)]
    return Grid(place, name, columns, where)


def _load_json(text: str, path: Path) -> list[Grid] | Documents:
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
    return _from_json(documents[0] if len(documents) == 1 else documents, path.name, path.stem)


def _from_json(data: Any, place: str, title: str) -> list[Grid] | Documents:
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
                return _from_frame(pd.DataFrame(data).reset_index(drop=True), place, title)
            except ValueError:
                raise RecipeError(f"{place} holds neither recipes nor a table. Give a list of recipes.") from None
    if not isinstance(data, list) or not data:
        raise RecipeError(f"There is no recipe in {place}. Give a list of recipes, or of a table's rows.")
    if all(isinstance(entry, Mapping) and not is_recipe(entry) for entry in data):
        rows = [dict(flatten(entry)) for entry in data]
        names = list(dict.fromkeys(name for row in rows for name in row))
        check_limit("cells", len(rows) * len(names), place)
        where = _numbered(f"{place}, record")
        columns = [cells_of([row.get(name) for row in rows], where) for name in names]
        return [Grid(place, title, columns, where, [[tidy(name) for name in names]])]
    return Documents(place, data, _numbered(f"{place}, recipe"))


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


def _from_dataset(dataset: Any) -> list[Grid] | Documents:
    dataset = dataset.with_format(None)
    labels = {name: feature for name, feature in dataset.features.items() if hasattr(feature, "int2str")}
    if len(dataset) and is_recipe(dataset[0]):
        return Documents("the Dataset", list(dataset), _numbered("the Dataset, recipe"))
    frame = dataset.to_pandas()
    for name, feature in labels.items():
        frame[name] = frame[name].map(dict(enumerate(feature.names)))
    return _from_frame(frame, "the Dataset", "1")


def _from_frame(frame: pd.DataFrame, place: str, title: str) -> list[Grid] | Documents:
    check_limit("columns", frame.shape[1], place)
    check_limit("cells", frame.size, place)
    if any(frame.index.names) or frame.index.inferred_type == "string":
        frame = frame.reset_index(names=[name or "id" for name in frame.index.names], allow_duplicates=True)
    if len(frame) and is_recipe(frame.iloc[0].to_dict()):
        return Documents(place, frame.to_dict("records"), _numbered(f"{place}, recipe"))
    where = _numbered(f"{place}, row")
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


def cells_of(raw: Iterable[Any], where: Where) -> Cells:
    """Cells from values of any Python type."""
    simple = (str, float, int, type(None))
    return Cells.of([cell if type(cell) in simple else _simplify(cell, where, row) for row, cell in enumerate(raw)])


def _simplify(cell: Any, where: Where, row: int) -> Any:
    if cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, list | tuple | set | np.ndarray):
        if not all(isinstance(item, str) for item in cell):
            raise RecipeError(f"{where(row)}: {quote(cell)} is a list, which may only hold text. Give one value.")
        return tuple(tidy(item) for item in (sorted(cell) if isinstance(cell, set) else cell) if item.strip()) or None
    if isinstance(cell, Mapping):
        raise RecipeError(f"{where(row)}: {quote(cell)} holds several values. Give each a column of its own.")
    if isinstance(cell, datetime.timedelta):
        return format_number(cell.total_seconds(), "s")
    if isinstance(cell, Real) and not isinstance(cell, bool):
        return float(str(cell)) if isinstance(cell, np.float32) else float(cell)
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def _numbered(prefix: str) -> Callable[[int], str]:
    return lambda row: f"{prefix} {row + 1}"
