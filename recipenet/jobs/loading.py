"""A job's data: a data set with its own split, or a sheet."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from datasets import Dataset, DatasetDict

from modeling_recipenet.errors import RecipeError, quote

from ..outcomes.targets import measured
from ..reading import Reading, read
from ..reading.data_sets import open_data_set
from ..recipes.splits import find_clusters, why_too_few
from ..recipes.subsets import subset
from .job import Job

_IN_THE_REPORT = ("description", "citation", "license", "limits", "examples", "hub_dataset")


def load_data(job: Job) -> tuple[DatasetDict | Dataset | Reading, dict[str, Any]]:
    """The recipes, and what the report says of their source. An option for reading makes a sheet of a data set."""
    data = open_data_set(job.dataset)
    if data is None:
        return _read_grouped(job.dataset, job)
    said = asdict(data.about) | {"hub_dataset": data.hub_name}
    source = {key: said[key] for key in _IN_THE_REPORT if said[key]}
    if not data.needs_reading(job.reading):
        return DatasetDict(data.parts) if data.about.is_split_by_group else data.whole(), source
    reading, said_of_groups = _read_grouped(data.whole(), replace(job, reading=data.reading_options(job.reading)))
    return reading, source | said_of_groups


def _read_grouped(source: Any, job: Job) -> tuple[Reading, dict[str, Any]]:
    """A group that was found by its name is given up where it leaves too few to split by."""
    reading = _read(source, job)
    if job.reading.group or not (column := reading.schema["roles"].get("group")):
        return reading, {}
    places, columns, _ = measured(reading, [outcome["name"] for outcome in reading.schema["outcomes"]])
    recipes: Any = subset(reading, places) if columns else reading
    known = {name: np.array([value is not None for value in own], bool) for name, own in columns.items()}
    if not len(recipes):
        return reading, {}
    if not (why := why_too_few(recipes, find_clusters(recipes, reading.categorical, kinds=reading.kinds), known)):
        return reading, {}
    note = (
        f"{quote(column[0])} is not used as the group: {why}. Only identical recipes stay together, so the scores may "
        "not hold for a new one."
    )
    return _read(source, replace(job, reading=replace(job.reading, group="none"))), {"no_groups": note}


def _read(source: Any, job: Job) -> Reading:
    """A field that the model to fine-tune knows keeps its kind and its unit."""
    reading = read(source, job.reading)
    for entry in reading.schema["fields"] if not job.settings.traits.reads_pieces else ():
        entry.pop("read_as", None)
    if not job.settings.base:
        return reading
    vocabulary = job.settings.base.tokenizer.vocabulary
    indices = {entry["name"]: vocabulary.field_index.find(entry["name"]) for entry in reading.schema["fields"]}
    known = {name: vocabulary.fields[index] for name, index in indices.items() if index is not None}
    numbers = [entry["name"] for entry in reading.schema["fields"] if entry["kind"] == "number"]
    if labels := [name for name in numbers if name in known and known[name].scale is None]:
        reading = read(source, replace(job.reading, categorical=[*job.reading.categorical, *labels]))
    for entry in reading.schema["fields"]:
        if (field := known.get(entry["name"])) and field.scale is None:
            entry.pop("read_as", None)
            entry |= {} if field.kind == "category" else {"read_as": field.kind}
        elif field:
            if entry["kind"] != "number":
                raise RecipeError(
                    f"{quote(entry['name'])} holds categories here, but numbers in {job.settings.init_from}. "
                    "Rename the column, or train without --init-from."
                )
            entry["unit"] = entry["unit"] or field.unit
    return reading
