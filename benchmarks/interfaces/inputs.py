"""The simulated recipes, files and models that are timed. Each is made when it is first needed."""

import json
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache, partial
from io import StringIO
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

from dataset_scripts import simulate
from recipenet import cli

from ..sheets import FILES, STEPS_CSV, Recipes, Sheets

_TRAINING_RECIPES = 500
_FORWARD_RECIPES = 256  # a batch
_ROUTE_STEPS = 150


class Inputs:
    """The models are trained on seed 0, and all else is of `seed`. A model's skill does not change its speed much."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.seed = folder, seed
        self.recipes = cache(lambda count: list(simulate(count, seed)))
        self._sheets = cache(lambda count, seed: Sheets(list(simulate(count, seed)), seed))
        self.route = list(simulate(1, seed, _ROUTE_STEPS))

    def file(self, name: str, count: int, seed: int | None = None) -> Path:
        seed = self.seed if seed is None else seed
        path = self.folder / f"{list(FILES).index(name)}-{count}-{seed}{FILES[name].suffix}"
        if not path.exists():
            FILES[name].write(self._sheets(count, seed), path)
        return path

    def step_model(self) -> Path:
        """It knows every field, the lists of precursors too."""
        path = self.folder / "training.json"
        path.write_text(json.dumps([recipe | {"outcomes": {}} for recipe in simulate(_TRAINING_RECIPES)]))
        return self._trained("steps", path, "--num_train_epochs", 5)

    def outcome_model(self, file: str = STEPS_CSV, outcome: str = "yield") -> Path:
        path = self.file(file, _TRAINING_RECIPES, seed=0)
        return self._trained(f"{outcome}-{path.stem}", path, "--outcome", outcome, "--max_steps", 5)

    def _trained(self, name: str, *words: Any) -> Path:
        if not (self.folder / name / "config.json").exists():
            command("train", *words, "--output-dir", self.folder / name, "--overwrite")
        return self.folder / name


def command(*words: Any) -> None:
    """The command line, in this process."""
    with redirect_stdout(StringIO()):
        cli.main([str(word) for word in words])


def forward_pass(folder: Path, recipes: Recipes) -> Callable[[], Any]:
    """The floor of whatever asks a model: the bare model on ready tensors."""
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    starts = range(0, len(recipes), _FORWARD_RECIPES)
    batches = [tokenizer(recipes[at : at + _FORWARD_RECIPES], return_tensors="pt", strict=False) for at in starts]
    return partial(_forward, model, batches)


@torch.inference_mode()
def _forward(model: Any, batches: list[Any]) -> None:
    for batch in batches:
        model(**batch)
