"""Data sets by name."""

import os
from dataclasses import fields

from datasets import BuilderConfig, DatasetDict, GeneratorBasedBuilder

from modeling_recipenet.errors import RecipeError, nearest_known, quote

from .corpora import SolGel, SolidState, SolidState2019, Solution
from .simulated import Simulated

BUILDERS: dict[str, type[GeneratorBasedBuilder]] = {
    builder.NAME: builder for builder in (Simulated, SolGel, SolidState, SolidState2019, Solution)
}


def load(name: str, *, cache_dir: str | os.PathLike[str] | None = None, **options: int) -> DatasetDict:
    """The train, validation and test recipes of a data set in `BUILDERS`, built once and then read from the cache.

    `simulated` takes the options `size`, `seed` and `length`; the corpora take none. `cache_dir` replaces the cache
    folder of `datasets`.
    """
    if name not in BUILDERS:
        raise RecipeError(
            f"There is no data set {quote(name)}. {nearest_known(name, BUILDERS)} Choose from {', '.join(BUILDERS)}."
        )
    builder_class = BUILDERS[name]
    known = _field_names(builder_class.BUILDER_CONFIG_CLASS) - _field_names(BuilderConfig)
    if unknown := sorted(options.keys() - known):
        raise RecipeError(f"{name} has no option {quote(unknown[0])}. It takes {', '.join(sorted(known)) or 'none'}.")
    # Not `load_dataset`: it no longer runs builders like these, and it reports each use to a download counter.
    builder = builder_class(cache_dir=cache_dir and os.fspath(cache_dir), **options)
    builder.download_and_prepare()
    return builder.as_dataset()


def _field_names(config_class: type[BuilderConfig]) -> set[str]:
    return {field.name for field in fields(config_class)}
