"""The builder of the simulated data set, which needs no download."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from datasets import BuilderConfig, DatasetInfo, DownloadManager, GeneratorBasedBuilder, SplitGenerator, Version

from modeling_recipenet import RecipeError

from .schema import RECIPE_FEATURES
from .simulation import TYPICAL_LENGTH, YIELD_NOISE, check_options, lot_of, simulate_recipe
from .splits import SPLITS, split_of

# `datasets` cannot load an empty split.
_SMALLEST_SIZE = 1 + max(next(index for index in count() if split_of(lot_of(index)) == split) for split in SPLITS)


@dataclass
class SimulatedConfig(BuilderConfig):
    """The arguments of `simulate`."""

    size: int = 2000
    seed: int = 0
    length: int = TYPICAL_LENGTH

    def __post_init__(self) -> None:
        super().__post_init__()
        check_options(self.size, self.seed, self.length)
        if self.size < _SMALLEST_SIZE:
            raise RecipeError(f"{self.size} simulated recipes leave a split empty. Ask for at least {_SMALLEST_SIZE}.")


class Simulated(GeneratorBasedBuilder):
    """The recipes of `simulate`, split by lot."""

    VERSION = Version("1.0.0")  # raise it whenever the simulation changes, or users keep their cached rows
    BUILDER_CONFIG_CLASS = SimulatedConfig

    NAME = "simulated"
    LIMITS = "The recipes are simulated, and say nothing about real ceramics."
    EXAMPLES = (
        "Mixing: media=water -> Milling",
        "target=LiCoO2 -> Mixing -> Heating: temperature=800 °C, duration=4 h",
    )
    config: SimulatedConfig

    def _info(self) -> DatasetInfo:
        return DatasetInfo(
            description=(
                f"{self.config.size:,} simulated recipes of a ceramic process (seed {self.config.seed}, about "
                f"{self.config.length} steps each), split by lot. Nothing was measured: the yield is an invented "
                f"function of the recipe, plus Gaussian noise with a standard deviation of {YIELD_NOISE:g}."
            ),
            features=RECIPE_FEATURES,
            license="apache-2.0",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> list[SplitGenerator]:
        return [SplitGenerator(split, {"split": split}) for split in SPLITS]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for index in range(self.config.size):
            if split_of(lot_of(index)) == split:
                yield index, simulate_recipe(index, self.config.seed, self.config.length)
