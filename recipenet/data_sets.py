"""Data sets by name: a builder's, or `owner/name` on the Hub."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from datasets import Dataset, concatenate_datasets, load_dataset
from datasets.exceptions import DatasetsError
from huggingface_hub.dataclasses import strict
from huggingface_hub.errors import StrictDataclassError
from yaml import YAMLError

import dataset_scripts
from modeling_recipenet.errors import RecipeError, nearest_known

from .checkpoints import is_hub_name
from .publishing.repository import ABOUT_DATA, download
from .reading import ReadingOptions
from .reading.sources import SUFFIXES


@strict
@dataclass
class About:
    """What cards say of a data set, and what its rows do not show. It is published beside them."""

    description: str = ""
    citation: str = ""
    homepage: str = ""
    license: str = ""
    limits: str = ""
    examples: list[str] = field(default_factory=list)  # made-up recipes, for a model's card
    categorical: list[str] = field(default_factory=list)
    is_split_by_group: bool = False


class DataSet(NamedTuple):
    parts: Mapping[str, Dataset]
    about: About
    hub_name: str | None = None

    def whole(self) -> Dataset:
        return concatenate_datasets(list(self.parts.values()))

    def reading_options(self, given: ReadingOptions) -> ReadingOptions:
        """With these, the reader finds the fields that it found when the data set was published."""
        decimal = given.decimal or ("." if "steps" in next(iter(self.parts.values())).features else None)
        return replace(given, categorical=[*given.categorical, *self.about.categorical], decimal=decimal)


def find_data_set(name: str) -> DataSet | None:
    """The data set of this name, or None where the name is a file's or a folder's."""
    if name in dataset_scripts.BUILDERS:
        return _built(name)
    if Path(name).exists():
        return None
    is_file_name = Path(name).suffix.lower() in SUFFIXES  # a mistyped path is not sent to the Hub
    if is_hub_name(name) and not is_file_name:
        return _downloaded(name)
    hint = "" if Path(name).suffix else f" {nearest_known(name, dataset_scripts.BUILDERS)}"
    raise RecipeError(f"{name} is neither a file nor a data set.{hint}")


def _built(name: str) -> DataSet:
    builder: Any = dataset_scripts.BUILDERS[name]
    parts = dataset_scripts.load(name)
    info = parts["train"].info
    about = About(info.description, info.citation, info.homepage, info.license, builder.LIMITS, [*builder.EXAMPLES])
    return DataSet(parts, replace(about, is_split_by_group=True))


def _downloaded(name: str) -> DataSet:
    """From a copy in the cache: by name, `load_dataset` would also report to a download counter."""
    folder = download(name, "dataset")
    try:
        parts = load_dataset(str(folder))
        written = folder / ABOUT_DATA
        said = json.loads(written.read_bytes()) if written.exists() else {}
        about = About(**{entry.name: said[entry.name] for entry in fields(About) if entry.name in said})
    except (DatasetsError, ValueError, TypeError, YAMLError, StrictDataclassError) as error:
        problem = " ".join(str(error.__cause__ or error).split())
        raise RecipeError(f"The data set {name} cannot be read: {problem}") from None
    about.is_split_by_group &= parts.keys() == set(dataset_scripts.SPLITS)
    return DataSet(parts, about, name)
