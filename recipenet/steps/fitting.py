"""Train a model for the step tasks."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from modeling_recipenet import RecipeError, RecipeNetForPreTraining, RecipeNetTokenizer
from modeling_recipenet.configuration_recipenet import MASKED_STEP, NEXT_STEP

from ..scores.tally import log_loss
from ..training import Settings, TokenizedRecipes, fit_tokenizer, new_model, train
from .examples import SingleCases, WholeRecipes
from .scoring import cases_of, own_loss, score_steps

VALIDATION_PARTS = 8  # where the data has no validation part, one in eight is held out
_LITTLE_DATA = 1500  # procedures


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
    tokenizer = fit_tokenizer(training, categorical, settings)
    with state.main_process_first(local=False):  # the others then read its cache
        seen, held_out = TokenizedRecipes(training, tokenizer), TokenizedRecipes(validation, tokenizer)
    held_out = held_out.at_most_a_part()  # it is scored ten times, and that many cases tell which weights are best
    answers = {task: cases_of(held_out, task).operations for task in tasks}
    has_cases = seen.num_steps.max() > 1 and all((operations >= 0).any() for operations in answers.values())
    if not has_cases and not (tokenizer.vocabulary.sensors and settings.traits.decodes_steps):  # `check` needs none
        raise RecipeError("The step tasks need recipes of two or more steps, in the training and the validation part.")

    procedures = len(np.unique(seen.procedures))
    model = new_model(RecipeNetForPreTraining, tokenizer, settings, step_tasks=list(tasks), **architecture(procedures))

    def validate() -> dict[str, float]:
        if not has_cases:
            return {"loss": own_loss(model, held_out)}
        scored = score_steps(model, held_out, shared=True)
        losses = {f"{task} loss": log_loss(probabilities, answers[task]) for task, probabilities in scored.items()}
        return {"loss": float(np.mean(list(losses.values()))), **losses}

    config = model.config
    examples = WholeRecipes(seen, config) if config.traits.decodes_steps else SingleCases(seen, config, list(tasks))
    curve = train(model, tokenizer, examples, validate, settings, schedule(procedures, bool(settings.init_from)))
    return StepFit(model, tokenizer, curve, seen)


def _scarcity(procedures: int) -> float:
    """How hard to regularise, from 0.35 to 1. With few procedures the limit is overfitting; with many it is not."""
    return float(np.clip(5000 / procedures, 0.35, 1))


def architecture(procedures: int) -> dict[str, float]:
    scarcity = _scarcity(procedures)
    return {
        # Averaging pays while data is the limit, and on little data a fourth member takes only seconds.
        "num_members": 4 if procedures <= _LITTLE_DATA else int(np.clip(150_000 // procedures, 1, 3)),
        "field_dropout": scarcity / 4,
        "recipe_field_dropout": (1 + scarcity) / 4,
        "field_loss_weight": scarcity,
    }


def schedule(procedures: int, fine_tuning: bool) -> dict[str, Any]:
    """Fine-tuning is half as long. On little data it is half as fast too, or it would forget what it started from."""
    return {
        "per_device_train_batch_size": int(np.clip(procedures // 32, 16, 128)),
        "num_train_epochs": int(np.clip(2_000_000 // procedures, 2, 7 if fine_tuning else 13)),
        "learning_rate": 0.007 if fine_tuning and procedures <= _LITTLE_DATA else 0.014,
        "weight_decay": 0.3 * _scarcity(procedures),  # more helps one network, but makes members alike
    }
