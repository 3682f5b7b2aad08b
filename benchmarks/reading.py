"""The reader beside pandas' own read of the same file, and what reading and tokenizing take of a prediction.

All recipes are simulated. Times are CPU seconds in a process that has started already, the best of three turns.
"""

import argparse
import gc
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from dataset_scripts import simulate
from modeling_recipenet import RecipeNetTokenizer, format_recipe
from recipenet import cli
from recipenet.outcomes.model import OutcomeModel
from recipenet.reading import read, read_recipes
from recipenet.training.tokenized import TokenizedRecipes

from .results_file import Results, print_table

Recipes = list[dict[str, Any]]

_TURNS = 3
_UNITS = {"temperature": "°C", "duration": "h", "speed": "rpm", "pressure": "MPa", "purity": "%", "yield": "%"}
_SENSORS = ("power [W]", "bias [V]", "flow [sccm]", "wall [°C]", "vacuum [Pa]", "endpoint")
_SHEET_RECIPES = 2_000  # writing a workbook takes far longer than reading it
_PREDICTED = ("CSV, a row a step", "CSV, a row a step, measured values")
_PANDAS: dict[str, Callable[[Path], Any]] = {
    ".csv": pd.read_csv,
    ".xlsx": partial(pd.read_excel, engine="calamine"),
    ".parquet": pd.read_parquet,
    ".jsonl": partial(pd.read_json, lines=True),
}


def row_per_step(recipes: Recipes) -> pd.DataFrame:
    """With units in the cells."""
    rows = [
        {"run": recipe["id"], "step": number, **step, **recipe["fields"], "yield": recipe["outcomes"]["yield"]}
        for recipe in recipes
        for number, step in enumerate(recipe["steps"], 1)
    ]
    return pd.DataFrame(rows).drop(columns="precursors")


def units_in_header(table: pd.DataFrame) -> pd.DataFrame:
    numbers = {name: table[name].str.removesuffix(f" {unit}").astype(float) for name, unit in _UNITS.items()}
    return table.assign(**numbers).rename(columns={name: f"{name} [{unit}]" for name, unit in _UNITS.items()})


def measured(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """With six instruments' readings in every step, which hardly ever repeat."""
    readings = np.random.default_rng(seed).normal(500, 100, (len(_SENSORS), len(table))).round(3)
    return table.assign(**dict(zip(_SENSORS, readings, strict=True)))


def write_files(recipes: Recipes, folder: Path, seed: int) -> Iterator[tuple[str, Path]]:
    """The same recipes in each layout and format."""
    written = row_per_step(recipes)
    plain = units_in_header(written)
    own = ["run", "target", "purity [%]", "operator", "humidity", "yield [%]"]
    wide = plain.drop(columns=own[1:]).set_index(["run", "step"]).unstack("step").dropna(axis=1, how="all")
    wide.columns = [f"Step {step} {name}" for name, step in wide.columns]
    long = written.melt(["run", "step"], var_name="field", ignore_index=False).dropna().sort_index(kind="stable")
    tables = {
        "CSV, a row a step": plain,
        "CSV, a row a step, units in cells": written,
        "CSV, a row a step, measured values": measured(plain, seed),
        "CSV, a row a recipe": plain[own].drop_duplicates().join(wide, on="run"),
        "CSV, a row a field": long,
        "CSV, a column a step": long.set_index(["run", "field", "step"])["value"].unstack().add_prefix("Step "),
    }
    for index, (name, table) in enumerate(tables.items()):
        table.to_csv(path := folder / f"{index}.csv", index=any(table.index.names))
        yield name, path
    first = plain[plain["run"].isin([recipe["id"] for recipe in recipes[:_SHEET_RECIPES]])]
    first.to_excel(path := folder / "steps.xlsx", index=False)
    yield "Excel, a row a step", path
    plain.to_parquet(path := folder / "steps.parquet")
    yield "Parquet, a row a step", path
    plain.to_json(path := folder / "steps.jsonl", orient="records", lines=True)
    yield "JSON Lines, a row a step", path
    (path := folder / "nested.jsonl").write_text("\n".join(map(json.dumps, recipes)))
    yield "JSON Lines, nested", path


def seconds(*calls: Callable[[], Any]) -> list[float]:
    """The calls take turns, so that a busy machine slows them alike."""

    def once(call: Callable[[], Any]) -> float:
        start, _result = process_time(), call()  # freeing the result is not timed
        return process_time() - start

    gc.collect()
    return np.min([[once(call) for call in calls] for _ in range(_TURNS)], axis=0).round(5).tolist()


def time_reader(path: Path) -> dict[str, float]:
    pandas, ours = seconds(lambda: _PANDAS[path.suffix](path), lambda: read_recipes(path, outcomes=["yield"]))
    return {"recipes": len(read_recipes(path)), "pandas": pandas, "ours": ours}


def time_tokenizer(recipes: Recipes) -> dict[str, float]:
    """Each turn has a new tokenizer, which remembers no value yet."""
    vocabulary, texts = RecipeNetTokenizer.fit(recipes).vocabulary, list(map(format_recipe, recipes))
    times = seconds(
        lambda: RecipeNetTokenizer.fit(recipes),
        lambda: RecipeNetTokenizer(vocabulary=vocabulary)(recipes, return_tensors="pt"),
        lambda: RecipeNetTokenizer(vocabulary=vocabulary)(texts, return_tensors="pt"),
    )
    return dict(zip(("fit", "dicts", "text"), times, strict=True))


def train_briefly(path: Path) -> Path:
    """A model of the default size. Its speed does not depend on how well it is trained."""
    folder = path.with_suffix("")
    cli.main(["train", str(path), "--outcome", "yield", "--output_dir", str(folder), "--max_steps", "5"])
    return folder


def time_prediction(path: Path, folder: Path) -> dict[str, float]:
    """The command as a whole, and its reading and tokenizing alone."""
    model = OutcomeModel.from_pretrained(folder)
    recipes = read(path, saved=model.schema).recipes
    times = seconds(
        lambda: read(path, saved=model.schema).recipes,
        lambda: TokenizedRecipes(recipes, RecipeNetTokenizer(vocabulary=model.tokenizer.vocabulary)),
        lambda: cli.main(["predict", str(folder), str(path), "-o", str(path.with_suffix(".tsv")), "--overwrite"]),
    )
    return dict(zip(("read", "tokenize", "predict"), times, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 20_000], help="numbers of recipes")
    parser.add_argument("--seed", type=int, default=81)
    arguments = parser.parse_args()

    results, readers, tokenizer, predictions = Results("reading", fresh=True), [], [], []
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        training = dict(write_files(list(simulate(200)), folder, seed=0))
        models = {name: train_briefly(training[name]) for name in _PREDICTED}
        for size in arguments.sizes:
            recipes = list(simulate(size, arguments.seed))
            files = dict(write_files(recipes, folder, arguments.seed))
            for name, path in files.items():
                cell = results.cell(f"{name}, {size}", partial(time_reader, path))
                times = (f"{cell[who]:.3f}" for who in ("pandas", "ours"))
                readers.append([name, f"{cell['recipes']:,}", *times, f"{cell['ours'] / cell['pandas']:.1f}"])
            cell = results.cell(f"tokenizer, {size}", partial(time_tokenizer, recipes))
            tokenizer.append([f"{size:,}", *(f"{time:.3f}" for time in cell.values())])
            for name, model in models.items():
                cell = results.cell(f"predict, {name}, {size}", partial(time_prediction, files[name], model))
                share = f"{(cell['read'] + cell['tokenize']) / cell['predict']:.0%}"
                predictions.append([name, f"{size:,}", *(f"{time:.2f}" for time in cell.values()), share])
    print_table(["File", "Recipes", "pandas, s", "RecipeNet, s", "Times pandas"], readers)
    print_table(["Recipes", "Fitting the tokenizer, s", "Tokenizing dicts, s", "Tokenizing text, s"], tokenizer)
    print_table(["File", "Recipes", "Reading, s", "Tokenizing, s", "All of `predict`, s", "Share"], predictions)


if __name__ == "__main__":
    main()
