"""Each format and layout, from the source to recipes as dicts, beside pandas' own read of it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from datasets import Dataset

from dataset_scripts import RECIPE_FEATURES
from modeling_recipenet import RecipeNetTokenizer
from recipenet.outcomes.predictor import Predictor
from recipenet.reading import read, read_recipes

from ..sheets import FILES, MEASURED_CSV, STEPS_CSV
from .inputs import Inputs, command
from .timing import Case, warm

_SIZES = (200, 20_000)
_SHEET_RECIPES = 2_000  # writing a workbook takes far longer than reading it
_PANDAS: dict[str, Callable[[Path], Any]] = {
    ".csv": pd.read_csv,
    ".xlsx": partial(pd.read_excel, engine="calamine"),
    ".parquet": pd.read_parquet,
    ".jsonl": partial(pd.read_json, lines=True),
}


def readers(inputs: Inputs) -> Iterator[Case]:
    def file(name: str, count: int) -> list[float]:
        path = inputs.file(name, count)
        return warm(lambda: read_recipes(path, outcomes=["yield"]), lambda: _PANDAS[path.suffix](path))

    def frame(count: int) -> list[float]:
        table = pd.read_csv(inputs.file(STEPS_CSV, count))
        return warm(lambda: read_recipes(table, outcomes=["yield"]), lambda: table.to_dict("records"))

    def dataset(count: int) -> list[float]:
        rows = Dataset.from_list(inputs.recipes(count), features=RECIPE_FEATURES)
        return warm(lambda: read_recipes(rows), lambda: rows[:])

    for name, form in FILES.items():
        for size in _SIZES:
            count = min(size, _SHEET_RECIPES) if form.suffix == ".xlsx" else size
            yield Case(name, f"{count:,} recipes", "pandas", partial(file, name, count))
    for name, floor, measure in ("DataFrame", "`to_dict`", frame), ("Dataset, nested", "`dataset[:]`", dataset):
        yield from (Case(name, f"{count:,} recipes", floor, partial(measure, count)) for count in _SIZES)


def share_of_predict(inputs: Inputs) -> Iterator[Case]:
    """In a process that has started already, since a cold start would flatter the share."""

    def measure(name: str) -> list[float]:
        path, folder = inputs.file(name, _SIZES[-1]), inputs.outcome_model(name)
        model = Predictor.from_pretrained(folder)

        def read_and_tokenize() -> None:
            encode = RecipeNetTokenizer(vocabulary=model.tokenizer.vocabulary).writers[False]
            for recipes in read(path, saved=model.schema).batches():
                encode(recipes)

        return warm(read_and_tokenize, lambda: command("predict", folder, path))

    for name in STEPS_CSV, MEASURED_CSV:
        yield Case(name, f"{_SIZES[-1]:,} recipes", "all of `predict`", partial(measure, name))
