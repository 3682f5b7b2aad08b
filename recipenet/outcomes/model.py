"""A trained outcome model, answering in the user's own labels and units."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from modeling_recipenet import RecipeError, RecipeNetForSequenceClassification, RecipeNetTokenizer
from modeling_recipenet.recipe import PlacedError

from ..checkpoints import load_checkpoint
from ..reading import Reading
from ..reading.schema import model_schema
from ..streaming import map_chunks
from ..training.examples import Examples, map_batches
from ..training.tokenized import TokenizedRecipes
from .calibration import interval
from .domain import Outside
from .targets import Outcome, split_outputs

OUTSIDE = "outside training"


@dataclass
class OutcomeModel:
    model: RecipeNetForSequenceClassification
    tokenizer: RecipeNetTokenizer

    @classmethod
    def from_pretrained(cls, name: str | Path) -> Self:
        model, tokenizer = load_checkpoint(RecipeNetForSequenceClassification, name)
        if not model.config.outcomes:
            raise RecipeError(f"{name} has no outcomes to predict. Train a model with --outcome COLUMN.")
        if not model.config.domain:
            raise RecipeError(f"{name} is from an unfinished training, and has no error bars. Finish it with --resume.")
        return cls(model, tokenizer)

    @property
    def outcomes(self) -> list[Outcome]:
        return self.model.config.outcomes

    @property
    def schema(self) -> dict[str, Any]:
        return model_schema(self.model.config, self.tokenizer.vocabulary)

    def outputs(self, recipes: TokenizedRecipes) -> NDArray:
        """The model's logits: [recipes, labels]."""
        examples = Examples(recipes, self.model.config)
        batches = map_batches(lambda batch: self.model(**batch).logits.cpu().numpy(), examples, self.model.device)
        return np.concatenate(batches, dtype=float) if batches else np.empty((0, self.model.config.num_outputs))

    def answers(self, recipes: Sequence[Any]) -> list[NDArray]:
        """For each outcome, its numbers [recipes] or the probabilities of its classes [recipes, classes]."""
        parts = split_outputs(self.outcomes, self.outputs(TokenizedRecipes(recipes, self.tokenizer)))
        return [softmax(part, axis=1) if part.ndim == 2 else part for part in parts]

    def predict_reading(self, reading: Reading, level: float = 0.9) -> Iterator[pd.DataFrame]:
        """`predict` for a file of any length, a part of the table at a time, with errors that name the row."""
        try:
            yield from map_chunks(lambda chunk: self._table(chunk, level), reading)
        except PlacedError as error:
            row = reading.locate(error.index, error.step - 1 if error.step else None, error.field)
            raise RecipeError(f"{row}: {error}") from None

    def predict(self, recipes: Iterable[Any], level: float = 0.9) -> pd.DataFrame:
        """A row a recipe: its id, each outcome with its interval or probabilities, and what is new to the model."""
        return pd.concat(map_chunks(lambda chunk: self._table(chunk, level), recipes), ignore_index=True)

    def _table(self, recipes: Sequence[dict[str, Any]], level: float) -> pd.DataFrame:
        columns: list[tuple[str, Any]] = [("id", [recipe.get("id") for recipe in recipes])]
        for outcome, answer in zip(self.outcomes, self.answers(recipes), strict=True):
            name = outcome["name"]
            if "labels" in outcome:
                columns.append((name, [outcome["labels"][index] for index in answer.argmax(axis=1)]))
                columns += [
                    (f"{name} probability {label}", answer[:, index].round(6))
                    for index, label in enumerate(outcome["labels"])
                ]
            else:
                unit = f" [{outcome['unit']}]" if outcome["unit"] else ""
                decimals = 4 - int(np.floor(np.log10(outcome["spread"])))  # further digits are rounding noise
                parts = zip(("", " low", " high"), (answer, *interval(outcome, answer, level)), strict=True)
                columns += [(f"{name}{part}{unit}", numbers.round(decimals)) for part, numbers in parts]
        outside = Outside(self.model.config.domain, self.tokenizer.vocabulary)
        columns.append((OUTSIDE, ["; ".join(outside(recipe)) for recipe in recipes]))
        return pd.concat([pd.Series(values, name=name) for name, values in columns], axis=1)
