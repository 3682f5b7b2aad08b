"""Train a model for the step tasks."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from modeling_recipenet import RecipeError, RecipeNetForPreTraining, RecipeNetTokenizer
from modeling_recipenet.configuration_recipenet import MASKED_STEP, NEXT_STEP

from ..training import Settings, TokenizedRecipes, new_model, train
from .examples import SingleCases, WholeRecipes
from .scoring import cases_of, score_steps

VALIDATION_PARTS = 8  # where the data has no validation part, one in eight is held out


class StepFit(NamedTuple):
    model: RecipeNetForPreTraining
    tokenizer: RecipeNetTokenizer
    curve: list[dict[str, float]]
    training: TokenizedRecipes


def fit_steps(
    training: Sequence[Any],
    validation: Sequence[Any],
    settings: Settings,
    tasks: Sequence[str] = (NEXT_STEP, MASKED_STEP),
    categorical: Collection[str] = (),
) -> StepFit:
    """Fit a tokenizer and a model to `training`, keeping the weights with the best log-loss on `validation`."""
    state = settings.training_arguments()
    model, tokenizer = new_model(RecipeNetForPreTraining, training, categorical, settings, step_tasks=list(tasks))
    with state.main_process_first():  # the others then read its cache
        seen, held_out = TokenizedRecipes(training, tokenizer), TokenizedRecipes(validation, tokenizer)
    answers = {task: cases_of(held_out, task).operations for task in tasks}
    if seen.num_steps.max() < 2 or not all((operations >= 0).any() for operations in answers.values()):
        raise RecipeError("The step tasks need recipes of two or more steps, in the training and the validation part.")

    def validate() -> dict[str, float]:
        losses = {}
        for task, probabilities in score_steps(model, held_out, shared=True).items():
            known = answers[task] >= 0
            losses[f"{task} loss"] = float(-np.log(probabilities[known, answers[task][known]].clip(1e-15), dtype=float).mean())
        return {"loss": float(np.mean(list(losses.values()))), **losses}

    config = model.config
    examples = SingleCases(seen, config, list(tasks)) if config.preset == "paper" else WholeRecipes(seen, config)
    curve = train(model, tokenizer, examples, validate, settings, _schedule(len(np.unique(seen.procedures))))
    return StepFit(model, tokenizer, curve, seen)


def _schedule(procedures: int) -> dict[str, Any]:
    return {
        "per_device_train_batch_size": int(np.clip(procedures // 16, 8, 64)),
        "num_train_epochs": 8 if procedures > 2000 else 12,
        "learning_rate": 0.01,
        "weight_decay": 0.3,
    }
