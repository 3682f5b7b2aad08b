"""A job's data: a data set with its own split, or a sheet."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from datasets import DatasetDict, concatenate_datasets

import dataset_scripts
from modeling_recipenet import RecipeNetModel
from modeling_recipenet.errors import RecipeError, nearest_known, quote

from ..checkpoints import load_checkpoint
from ..reading import Reading, ReadingOptions, read
from .job import Job


def load_data(job: Job) -> DatasetDict | Reading:
    """An option for reading makes a sheet of a data set."""
    if job.dataset in dataset_scripts.BUILDERS:
        data = dataset_scripts.load(job.dataset)
        return data if job.reading == ReadingOptions() else _read(concatenate_datasets(list(data.values())), job)
    if not Path(job.dataset).exists():
        hint = "" if Path(job.dataset).suffix else f" {nearest_known(job.dataset, dataset_scripts.BUILDERS)}"
        raise RecipeError(f"{job.dataset} is neither a file nor a data set.{hint}")
    return _read(job.dataset, job)


def _read(source: Any, job: Job) -> Reading:
    """A field that the model to fine-tune knows keeps its kind and its unit."""
    reading = read(source, job.reading)
    if not job.settings.init_from:
        return reading
    vocabulary = load_checkpoint(RecipeNetModel, job.settings.init_from)[1].vocabulary
    indices = {entry["name"]: vocabulary.field_index.find(entry["name"]) for entry in reading.schema["fields"]}
    known = {name: vocabulary.fields[index] for name, index in indices.items() if index is not None}
    numbers = [entry["name"] for entry in reading.schema["fields"] if entry["kind"] == "number"]
    if labels := [name for name in numbers if name in known and known[name].scale is None]:
        reading = read(source, replace(job.reading, categorical=[*job.reading.categorical, *labels]))
    for entry in reading.schema["fields"]:
        if (field := known.get(entry["name"])) and field.scale is not None:
            if entry["kind"] != "number":
                raise RecipeError(
                    f"{quote(entry['name'])} holds categories here, but numbers in {job.settings.init_from}. "
                    "Rename the column, or train without --init-from."
                )
            entry["unit"] = entry["unit"] or field.unit
    return reading
