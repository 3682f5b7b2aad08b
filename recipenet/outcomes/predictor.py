"""The one place where a trained outcome model answers: values, intervals, samples and marks, in the user's units."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.special import ndtr, softmax

from modeling_recipenet import RecipeError, RecipeNetForSequenceClassification, RecipeNetTokenizer
from modeling_recipenet.grid import significant
from modeling_recipenet.outcome_types import FAR, Errors, NumberOutcome, Outcome
from modeling_recipenet.recipe import PlacedError

from ..checkpoints import load_checkpoint
from ..reading import Reading
from ..reading.schema import model_schema
from ..recipes.new_categories import NewCategories
from ..recipes.streaming import map_chunks
from ..recipes.token_rows import TokenRows
from ..recipes.unseen import guessing_notes
from .outside import Outside

OUTSIDE = "outside training"
_CLASS_DOUBT_SHARE = 0.2
_UNSEEN = 6.0  # spreads from the centre, where an interval ends that is open and has no bound


class Prediction(NamedTuple):
    """One outcome of some recipes."""

    outcome: Outcome
    values: NDArray  # [recipes] numbers, or [recipes, classes] probabilities
    draws: NDArray  # [recipes, draws]: what the model's error might be. Recipes that are alike have like draws.

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> Self:
        return cls(
            parts[0].outcome, np.concatenate([p.values for p in parts]), np.concatenate([p.draws for p in parts])
        )

    @property
    def doubt(self) -> NDArray:
        """About 1 for a usual new recipe, and more the further it is from those in training."""
        return np.square(self.draws).mean(axis=1) if self.draws.shape[1] else np.ones(len(self.values))

    def interval(self, level: float = 0.9) -> tuple[NDArray, NDArray]:
        """Bounds that hold a measurement of the number with probability `level`."""
        outcome, errors = self._number
        if not 0 < level <= errors["levels"][-1]:
            raise RecipeError(
                f"The level of an interval is {level:g}, but the recipes behind {outcome.name} support levels above 0 "
                f"and up to {math.floor(errors['levels'][-1] * 1000) / 1000:g}. Ask for one, or train on more recipes."
            )
        score = errors["scores"][np.searchsorted(errors["levels"], level)]
        low, high, (below, above) = self._moved(-score), self._moved(score), errors.get("limits", (None, None))
        # No measurement has shown how far beyond a limit a result can lie.
        floor, ceiling = outcome.from_scale(outcome.center + outcome.spread * np.array([-_UNSEEN, _UNSEEN]))
        if below is not None:
            floor = min(floor, below - abs(below)) if outcome.low is None else outcome.low
            low, high = np.where(low < below, np.minimum(low, floor), low), np.maximum(high, below)
        if above is not None:
            ceiling = max(ceiling, above + abs(above)) if outcome.high is None else outcome.high
            low, high = np.minimum(low, above), np.where(high > above, np.maximum(high, ceiling), high)
        return low, high

    def samples(self, count: int, random: np.random.Generator) -> NDArray:
        """[count, recipes]: possible measurements, or the indices of classes. A row is one possible world: where the
        model is too high for one recipe there, it is so for those like it. Each column agrees with the `interval`."""
        share = _CLASS_DOUBT_SHARE if self.outcome.labels else self._number[1]["doubt_share"]
        shared = random.normal(size=(count, self.draws.shape[1])) @ self.draws.T
        shared /= np.linalg.norm(self.draws, axis=1).clip(1e-30)
        noise = (1 - share) / variance(share, self.doubt) if self.draws.shape[1] else 1.0
        normal = shared * np.sqrt(1 - noise) + random.normal(size=shared.shape) * np.sqrt(noise)
        if self.outcome.labels:
            return np.asarray((ndtr(normal)[..., None] > self.values.cumsum(axis=1)[:, :-1]).sum(axis=-1))
        errors = self._number[1]
        return self._moved(
            np.sign(normal) * np.interp(2 * ndtr(abs(normal)) - 1, [0, *errors["levels"]], [0, *errors["scores"]])
        )

    def _moved(self, scores: NDArray | float) -> NDArray:
        outcome, errors = self._number
        on_scale = outcome.to_scale(self.values)
        return outcome.from_scale(on_scale + scores * error_width(errors, on_scale, self.doubt))

    @property
    def _number(self) -> tuple[NumberOutcome, Errors]:
        assert isinstance(self.outcome, NumberOutcome)
        assert self.outcome.errors is not None
        return self.outcome, self.outcome.errors


def error_width(errors: Errors, answers: NDArray, doubt: NDArray) -> NDArray:
    """The typical error of `answers`, on the outcome's own scale."""
    usual = np.exp(np.interp(answers, errors["knots"], np.log(errors["widths"])))
    return np.asarray(usual * np.sqrt(variance(errors["doubt_share"], doubt)))


def variance(share: float, doubt: NDArray) -> NDArray:
    """Of an error, where 1 is usual. Held-out recipes are seldom far from training and cannot show how wrong a far one
    would be, so there the doubt counts in full."""
    return np.asarray(1 - share + share * doubt + (1 - share) * (doubt - FAR).clip(0))


@dataclass
class Predictor:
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
        return self.model.config.head_outcomes

    @property
    def schema(self) -> dict[str, Any]:
        return model_schema(self.model.config, self.tokenizer.vocabulary)

    def notes(self, recipes: Iterable[Any]) -> list[str]:
        """What a user should know of the answers for these recipes, beside the marks of each."""
        new = NewCategories(self.tokenizer.vocabulary)
        if any(seen.get("takes_new") for fields in self.outside.operations.values() for seen in fields.values()):
            new.add(recipes)  # they are too usual to mark, and may still be misspelt
        return guessing_notes(self.outcomes) + new.sentences()

    @cached_property
    def outside(self) -> Outside:
        """Call it with recipes for what each holds that training did not cover."""
        return Outside(self.model.config.domain, self.tokenizer)

    def answers(self, recipes: Sequence[Any]) -> list[Prediction]:
        """A prediction for each outcome. Unknown fields are passed over here, and `outside` names them."""
        return self._answers(self._tokens(recipes), len(recipes))

    def marked_answers(self, recipes: Sequence[Any]) -> tuple[list[Prediction], list[str]]:
        """The `answers`, and for each recipe what `outside` says of it."""
        tokens = self._tokens(recipes)
        return self._answers(tokens, len(recipes)), ["; ".join(marks) for marks in self.outside(recipes, tokens)]

    def _tokens(self, recipes: Sequence[Any]) -> TokenRows:
        """For no recipes, an empty one stands in, so that the answers still have their shapes."""
        return TokenRows.of(recipes or [""], self.tokenizer, strict=False)

    @torch.inference_mode()
    def _answers(self, tokens: TokenRows, count: int) -> list[Prediction]:
        model, batches = self.model.recipenet, []
        model.outcomes_trained("outcome", has_labels=False)
        for _, rows in tokens.batches():
            packed = rows.pack(model).as_finished()
            found = model.outcome_head(packed, model.encoder(packed))
            batches.append([(own.logits().cpu(), own.draws.transpose(0, 1).flatten(1).cpu()) for own in found])
        predictions = []
        for outcome, *parts in zip(self.outcomes, *batches, strict=True):
            logits, draws = (torch.cat(own)[:count].double().numpy() for own in zip(*parts, strict=True))
            values = (
                logits[:, 0].clip(*outcome.bounds) if isinstance(outcome, NumberOutcome) else softmax(logits, axis=1)
            )
            predictions.append(Prediction(outcome, values, draws))
        return predictions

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
        predictions, marks = self.marked_answers(recipes)
        for prediction in predictions:
            outcome, values, _ = prediction
            if isinstance(outcome, NumberOutcome):
                unit = f" [{outcome.unit}]" if outcome.unit else ""
                parts = zip(("", " low", " high"), (values, *prediction.interval(level)), strict=True)
                columns += [(f"{outcome.name}{part}{unit}", _rounded(outcome, numbers)) for part, numbers in parts]
            else:
                columns.append((outcome.name, [outcome.labels[index] for index in values.argmax(axis=1)]))
                shares = zip(outcome.labels, values.T.round(6), strict=True)
                columns += [(f"{outcome.name} probability {label}", own) for label, own in shares]
        columns.append((OUTSIDE, marks))
        return pd.concat([pd.Series(values, name=name) for name, values in columns], axis=1)


def _rounded(outcome: NumberOutcome, numbers: NDArray) -> NDArray:
    """Further digits are rounding noise."""
    if outcome.knee:
        return np.array([significant(number, 5) for number in numbers])
    return numbers.round(4 - math.floor(math.log10(outcome.spread)))
