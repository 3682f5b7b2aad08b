"""Train an outcome model. Each member leaves out a fold of its own, so every recipe both trains and validates."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from modeling_recipenet import RecipeError, RecipeNetConfig, RecipeNetForSequenceClassification
from modeling_recipenet.errors import quote

from ..splits import left_out_by_members
from ..subsets import subset
from ..training import Examples, Settings, TokenizedRecipes, fit_tokenizer, new_model, train
from ..training.examples import Batch
from .calibration import calibrate, held_out_loss
from .domain import describe_domain
from .fingerprints import fingerprints
from .members import answer_left_out
from .model import OutcomeModel
from .shortcut_fitting import plan_shortcut, prepare_shortcut, set_shares
from .targets import Outcome, Targets, split_outputs
from .totals import fit_totals

_MIN_MEASURED = 10  # the fewest that a 90% interval can be drawn from
_MIN_SPREAD = 1e-30
_ARCHITECTURE = {
    "num_members": 5,
    "num_recipe_layers": 1,
    "field_dropout": 0.0,
    "recipe_field_dropout": 0.0,
    "number_shrinkage": 0.12,
}


class _LabelledRecipes(Examples):
    def __init__(self, recipes: TokenizedRecipes, config: RecipeNetConfig, labels: NDArray, weights: NDArray) -> None:
        super().__init__(recipes, config)
        self.labels = torch.tensor(labels, dtype=torch.float32)
        self.weights = torch.tensor(weights, dtype=torch.float32)

    def contents(self) -> list[NDArray]:
        return [*super().contents(), self.labels.numpy(), self.weights.numpy()]

    def collate(self, indices: NDArray, random: np.random.Generator | None = None) -> Batch:
        return {**super().collate(indices), "labels": self.labels[indices], "weights": self.weights[indices]}


def fit_outcomes(
    recipes: Sequence[Any], targets: Targets, clusters: NDArray, settings: Settings, categorical: Collection[str] = ()
) -> tuple[OutcomeModel, list[dict[str, float]]]:
    """A calibrated model fitted to all of `recipes`, and its learning curve. `clusters` stay within one fold."""
    used = np.flatnonzero(~np.isnan(targets.values).all(axis=1))
    recipes, targets, clusters = subset(recipes, used), targets.select(used), clusters[used]
    outcomes = [
        _with_scale(outcome, values) for outcome, values in zip(targets.outcomes, targets.values.T, strict=True)
    ]
    for outcome, kept in zip(outcomes, fingerprints(recipes, targets, settings), strict=True):
        outcome["fingerprints"] = kept
    tokenizer = fit_tokenizer(recipes, categorical, settings)
    tokenized = TokenizedRecipes(recipes, tokenizer)
    model = new_model(
        RecipeNetForSequenceClassification,
        tokenizer,
        settings,
        outcomes=outcomes,
        problem_type="single_label_classification" if len(outcomes) == 1 and "labels" in outcomes[0] else "regression",
        totals=fit_totals(tokenized, tokenizer.vocabulary, settings.base.model.config.totals if settings.base else []),
        shortcut=plan_shortcut(tokenized, tokenizer, targets, settings.base),
        **_ARCHITECTURE,
    )
    members = model.config.num_members
    held_out = left_out_by_members(clusters, members, settings.seed)
    prepare_shortcut(model.recipenet, tokenized, targets, held_out, settings.base)

    def held_out_answers() -> list[tuple[NDArray, NDArray, NDArray]]:
        """For each outcome: what members answered for recipes that they never saw, the truth, and the weights.

        The shortcut's shares are set first, so every checkpoint has those that suit its weights.
        """
        answers, rows = answer_left_out(model.recipenet, tokenized, held_out)
        asked, head = targets.select(rows), model.recipenet.outcome_head
        set_shares(model.recipenet, answers, asked)
        found = split_outputs(outcomes, head.by_member(head.join(answers))[0].double().numpy())
        return [
            (own[known], values[known], asked.weights[known])
            for own, values, known in zip(found, asked.values.T, ~np.isnan(asked.values.T), strict=True)
        ]

    def validate() -> dict[str, float]:
        losses = [held_out_loss(outcome, *found) for outcome, found in zip(outcomes, held_out_answers(), strict=True)]
        return {"loss": float(np.mean(losses))}

    weights = targets.weights[:, None] / targets.weights.mean() * ~held_out
    examples = _LabelledRecipes(tokenized, model.config, targets.values, weights)
    curve = train(model, tokenizer, examples, validate, settings, _schedule(len(recipes)))
    model.config.outcomes = [
        outcome | calibrate(outcome, answers, truth)
        for outcome, (answers, truth, _) in zip(outcomes, held_out_answers(), strict=True)
    ]
    model.config.domain = describe_domain(recipes, tokenizer)
    return OutcomeModel(model, tokenizer), curve


def _with_scale(outcome: Outcome, values: NDArray) -> Outcome:
    measured = values[~np.isnan(values)]
    if len(measured) < _MIN_MEASURED:
        raise RecipeError(
            f"{len(measured)} training recipes have a value for {quote(outcome['name'])}, and at least {_MIN_MEASURED} "
            "are needed, besides those held out for scoring. Add recipes."
        )
    if "labels" in outcome:
        return dict(outcome)
    center = np.median(measured)
    distances = np.abs(measured - center)
    spread = np.minimum(distances, np.quantile(distances, 0.95, method="lower")).mean()  # unmoved by a wild value
    spread = spread or distances.mean()
    if 0 < spread < max(_MIN_SPREAD, abs(center) * np.finfo(np.float32).eps):
        raise RecipeError(
            f"The outcome {quote(outcome['name'])} varies by about {spread:.1g} around {center:g}, which the model's "
            "32-bit numbers cannot tell apart. Subtract a constant from it, or give it in a smaller unit."
        )
    return {**outcome, "center": float(center), "spread": float(spread or 1)}


def _schedule(recipes: int) -> dict[str, Any]:
    """About 400 steps, but on many recipes at least 12 epochs."""
    batch = int(np.clip(recipes // 16, 16, 64) if recipes < 20_000 else 256)
    return {
        "per_device_train_batch_size": batch,
        "num_train_epochs": max(round(400 / math.ceil(recipes / batch)), int(np.clip(2_000_000 // recipes, 2, 12))),
        "learning_rate": 0.007,
        "weight_decay": 0.2,
    }
