"""Time and peak memory as simulated recipes grow in number and in length: `python -m benchmarks.scale`.

Each cell runs in a process of its own, forked after the imports, so that a start-up cost does not flatter the growth.
Times are CPU seconds. Memory is the peak resident size, which counts the mapped pages of Arrow files too.
"""

import argparse
import os
import resource
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import datasets
import pyarrow as pa
from pyarrow import parquet

import dataset_scripts
from dataset_scripts.simulation import TYPICAL_LENGTH
from modeling_recipenet import RecipeNetTokenizer
from recipenet import cli
from recipenet.cli.check import FOUND_SOMETHING
from recipenet.recipes.streaming import chunks
from recipenet.system.console import quiet_libraries
from recipenet.training import TokenizedRecipes

from .results_file import Results, print_table
from .sheets import row_per_step, units_in_header
from .steps import timed

_COUNTS = (10_000, 100_000, 1_000_000)
_LENGTHS = (10, 100, 1000)
_STEPS_IN_ALL = 100_000  # at each length
_OUTCOME_RECIPES = 100  # that the predicting model is trained on. What it knows does not change what it costs.


class Size(NamedTuple):
    recipes: int
    length: int
    root: Path

    @property
    def name(self) -> str:
        return f"{self.recipes} recipes of {self.length} steps"

    def path(self, name: str) -> Path:
        return self.root / f"{self.recipes}x{self.length}" / name


def build(size: Size) -> None:
    shutil.rmtree(size.path("built"), ignore_errors=True)
    parts = dataset_scripts.load("simulated", size=size.recipes, length=size.length, cache_dir=size.path("built"))
    parts.save_to_disk(size.path("data"))


def tokenize(size: Size) -> None:
    shutil.rmtree(size.path("cache"), ignore_errors=True)
    parts = datasets.load_from_disk(size.path("data"))
    tokenizer = RecipeNetTokenizer.fit(parts["train"])
    for part in parts.values():
        TokenizedRecipes(part, tokenizer)


def train_an_epoch(size: Size) -> None:
    """One member is the default at a million recipes. Smaller sizes would get more, and flatter the growth."""
    _train(size.path("data"), size.path("steps"), "--num_train_epochs", 1, "--config", "num_members=1")


def write_sheet(size: Size) -> None:
    _write_sheet(size, size.path("runs.parquet"), seed=1)


def train_for_an_outcome(size: Size) -> None:
    """Two members in place of five, so that a million recipes take minutes."""
    short = ("--num_train_epochs", 1, "--config", "num_members=2")
    _train(size.path("runs.parquet"), size.path("outcome"), "--outcome", "yield", *short)


def train_to_predict_with(size: Size) -> None:
    """At the width that many recipes would get."""
    _write_sheet(size._replace(recipes=_OUTCOME_RECIPES), sheet := size.path("known.parquet"), seed=2)
    quick = ("--max_steps", 1, "--eval_strategy", "no", "--per_device_train_batch_size", 1)
    _train(sheet, size.path("yield"), "--outcome", "yield", "--folds", 2, "--config", "hidden_size=64", *quick)


def predict(size: Size) -> None:
    _command("predict", size.path("yield"), size.path("runs.parquet"), "--output", size.path("out.csv"), "--overwrite")


def check(size: Size) -> None:
    try:
        _command("check", size.path("steps"), size.path("runs.parquet"), "--ignore", "yield", "--json")
    except SystemExit as stop:
        if stop.code != FOUND_SOMETHING:
            raise


Stage = Callable[[Size], None]
STAGES: dict[str, Stage] = {
    "building": build,
    "tokenizing": tokenize,
    "training": train_an_epoch,
    "outcomes": train_for_an_outcome,
    "predict": predict,
    "check": check,
}
_NEEDS: dict[Stage, list[Stage]] = {
    tokenize: [build],
    train_an_epoch: [tokenize],
    train_for_an_outcome: [write_sheet],
    predict: [write_sheet, train_to_predict_with],
    check: [write_sheet, train_an_epoch],
}


def measure(stage: Stage, size: Size) -> dict[str, float]:
    """Stages whose files this one needs run first, unless their files are there."""
    for earlier in _NEEDS.get(stage, ()):
        if not size.path(f"{earlier.__name__}.done").exists():
            measure(earlier, size)
    size.path("").mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(1, get_context("fork")) as process:
        figures = process.submit(_in_this_process, stage, size).result()
    size.path(f"{stage.__name__}.done").touch()
    return figures


def _in_this_process(stage: Stage, size: Size) -> dict[str, float]:
    datasets.config.HF_DATASETS_CACHE = size.path("cache")
    _, seconds = timed(partial(stage, size))
    return {"seconds": seconds, "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9}


def _write_sheet(size: Size, path: Path, seed: int) -> None:
    recipes = dataset_scripts.simulate(size.recipes, seed, size.length)
    tables = [pa.Table.from_pandas(units_in_header(row_per_step(chunk))) for _, chunk in chunks(recipes)]
    parquet.write_table(pa.concat_tables(tables, promote_options="default"), path)


def _train(data: Path, folder: Path, *flags: object) -> None:
    _command("train", data, "--output-dir", folder, "--overwrite", "--disable_tqdm", "true", *flags)


def _command(*words: object) -> None:
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        cli.main([str(word) for word in words])


def _report(results: Results, stages: list[str], sizes: list[Size], by_recipe: bool) -> None:
    """Growth is from each size to the next: of the whole time, or if `by_recipe` of the time that one recipe takes."""
    rows = []
    for name in stages:
        cells = [results.cell(f"{name}, {size.name}", partial(measure, STAGES[name], size)) for size in sizes]
        times = [cell["seconds"] / (size.recipes if by_recipe else 1) for cell, size in zip(cells, sizes, strict=True)]
        growth = ", ".join(f"{later / earlier:.1f}" for earlier, later in pairwise(times))
        rows.append([name, *(f"{cell['seconds']:,.1f} s, {cell['peak GB']:.2f} GB" for cell in cells), growth])
    headers = [f"{size.recipes:,} of {size.length:,} steps" for size in sizes]
    print_table(["Recipes", *headers, "Growth, a recipe" if by_recipe else "Growth"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", type=int, nargs="*", default=_COUNTS, help="the numbers of short recipes")
    parser.add_argument("--steps", type=int, nargs="*", default=_LENGTHS, help="the lengths of recipes")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--folder", type=Path, default=Path("runs/scale"), help="for about 3 GB of files")
    parser.add_argument("--fresh", action="store_true", help="measure again what benchmarks/results holds")
    arguments = parser.parse_args()
    quiet_libraries()
    results, root = Results("scale", arguments.fresh), arguments.folder.resolve()
    many = [Size(count, TYPICAL_LENGTH, root) for count in arguments.recipes]
    long = [Size(_STEPS_IN_ALL // length, length, root) for length in arguments.steps]
    for sizes, by_recipe in (many, False), (long, True):
        if sizes:
            _report(results, arguments.stages, sizes, by_recipe)


if __name__ == "__main__":
    main()
