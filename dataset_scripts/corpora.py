"""Builders for the Ceder group's text-mined corpora of inorganic syntheses."""

import json
import lzma
import zipfile
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from datasets import DatasetInfo, DownloadManager, GeneratorBasedBuilder, SplitGenerator, Version

from .cleaning import clean_records
from .schema import RECIPE_FEATURES
from .source_file import SourceFile
from .splits import SPLITS, split_of

_RAW = "https://raw.githubusercontent.com/CederGroupHub"
_SYNTHESIS = f"{_RAW}/text-mined-synthesis_public/fca0a994ddb36b37d39b803e8a21880aaecb1d71"
_SOLUTION = f"{_RAW}/text-mined-solution-synthesis_public/66cd72653eadab253ec04ca86a4901eb5329c022"

_KONONOVA = """@article{kononova2019text,
  author  = {Kononova, O. and Huo, H. and He, T. and Rong, Z. and Botari, T. and Sun, W. and Tshitoyan, V. and
             Ceder, G.},
  title   = {Text-mined dataset of inorganic materials synthesis recipes},
  journal = {Scientific Data},
  volume  = {6},
  pages   = {203},
  year    = {2019}
}"""
_WANG = """@article{wang2022dataset,
  author  = {Wang, Z. and Kononova, O. and Cruse, K. and He, T. and Huo, H. and Fei, Y. and Zeng, Y. and Sun, Y. and
             Cai, Z. and Sun, W. and Ceder, G.},
  title   = {Dataset of solution-based inorganic materials synthesis procedures extracted from the scientific
             literature},
  journal = {Scientific Data},
  volume  = {9},
  pages   = {231},
  year    = {2022}
}"""


class CorpusBuilder(GeneratorBasedBuilder):
    """Fetches one corpus, cleans it and splits it by publication."""

    VERSION = Version("1.0.0")  # raise it whenever the rows change, or users keep their cached ones

    NAME: str
    SUBJECT: str
    SOURCE: SourceFile
    HOMEPAGE = "https://github.com/CederGroupHub/text-mined-synthesis_public"
    CITATION = _KONONOVA
    LICENSE = ""  # the authors call the data open source, but name no licence
    # For the cards. The examples are made up, and use what every corpus has.
    LIMITS = (
        "The recipes were text-mined and are noisy: steps and conditions are missing, misread or misplaced. They come "
        "from publications, so failed syntheses are all but absent."
    )
    EXAMPLES: tuple[str, ...] = (
        "Mixing -> Drying: temperature=120 °C",
        "target=BaTiO3, precursors=[BaCO3, TiO2] -> Mixing -> Heating: temperature=1100 °C, duration=4 h",
        "Mixing -> Heating: temperature=600 °C, duration=5 h, atmosphere=air -> Mixing -> Shaping",
    )

    def __init__(self, **options: Any) -> None:
        # Both go into the cache path, which would otherwise be this module's name for every corpus.
        super().__init__(dataset_name=self.NAME, hash=self.SOURCE.sha256[:16], **options)

    def _info(self) -> DatasetInfo:
        return DatasetInfo(
            description=f"{self.SUBJECT}, text-mined from publications by the Ceder group.",
            features=RECIPE_FEATURES,
            homepage=self.HOMEPAGE,
            citation=self.CITATION,
            license=self.LICENSE,
        )

    def _read_records(self, content: bytes) -> list[dict[str, Any]]:
        return json.loads(lzma.decompress(content))["reactions"]

    def _split_generators(self, dl_manager: DownloadManager) -> list[SplitGenerator]:
        records = self._read_records(self.SOURCE.read())
        dropped: Counter[str] = Counter()
        recipes = list(clean_records(records, self.NAME, dropped))
        losses = "; ".join(f"{rule}: {count:,}" for rule, count in sorted(dropped.items())) or "nothing"
        # The info is saved after the splits are written, so the counts stay with the cached rows.
        self.info.description = (
            f"{self._info().description} {len(recipes):,} of {len(records):,} recipes are kept, split by publication. "
            f"Dropped {losses}."
        )
        return [
            SplitGenerator(split, {"recipes": [recipe for recipe in recipes if split_of(recipe["group"]) == split]})
            for split in SPLITS
        ]

    def _generate_examples(self, recipes: list[dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
        return ((recipe["id"], recipe) for recipe in recipes)


class SolGel(CorpusBuilder):
    NAME = "solgel"
    SUBJECT = "Sol-gel syntheses (release of 2020-07-13)"
    SOURCE = SourceFile(
        f"{_SYNTHESIS}/sol-gel_dataset_20200713.json.xz",
        "d7d092b7f1b35b609669eb3530b48429eb349cf68b0621ce605bee18db609df8",
    )


class SolidState(CorpusBuilder):
    NAME = "solid-state"
    SUBJECT = "Solid-state syntheses (release of 2020-07-13)"
    SOURCE = SourceFile(
        f"{_SYNTHESIS}/solid-state_dataset_20200713.json.xz",
        "0ae448935bc23e933fa12cabdaa044f232412ba99cf0f966a33e439f6e8334c5",
    )


class SolidState2019(CorpusBuilder):
    NAME = "solid-state-2019"
    SUBJECT = "Solid-state syntheses (release of 2019-12-03)"
    SOURCE = SourceFile(
        f"{_SYNTHESIS}/solid-state_dataset_2019-12-03.json.xz",
        "7559aafabfbe6be5ceef5cfeb5cbf046ce95f10c1ae0b3536d4e5eb427777e94",
    )


class Solution(CorpusBuilder):
    NAME = "solution"
    SUBJECT = "Solution-based syntheses (release of 2021-08-05)"
    SOURCE = SourceFile(
        f"{_SOLUTION}/solution-synthesis_dataset_2021-8-5.json.zip",
        "580094bd6faf04180f61f2bb139e8cdcc948d67bf6d96065afb23832fc256418",
    )
    HOMEPAGE = "https://github.com/CederGroupHub/text-mined-solution-synthesis_public"
    CITATION = _WANG
    LICENSE = "cc-by-4.0"

    def _read_records(self, content: bytes) -> list[dict[str, Any]]:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            # An archive made on macOS holds a small twin of each file, with the same ending.
            return json.loads(archive.read(max(archive.infolist(), key=lambda member: member.file_size)))
