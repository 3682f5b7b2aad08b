"""The one training function, under `train.py`, `recipenet train` and the estimators alike."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch.utils.data import DataLoader
from transformers import (
    EarlyStoppingCallback,
    PreTrainedModel,
    PrinterCallback,
    ProgressCallback,
    Trainer,
    TrainerCallback,
    TrainerState,
    TrainingArguments,
)
from transformers.trainer import TRAINER_STATE_NAME
from transformers.trainer_utils import EvalLoopOutput
from transformers.utils import SAFE_WEIGHTS_NAME

from modeling_recipenet import RecipeError, RecipeNetTokenizer

from .arguments import Settings
from .examples import PARTS, SHARE, Epoch, Examples
from .optimizer import MuonWithAdamW
from .resuming import best_before, checkpoint_to_resume, sign
from .saving import Saving
from .trial import Trial

Validate = Callable[[], dict[str, float]]


def train(
    model: PreTrainedModel,
    tokenizer: RecipeNetTokenizer,
    examples: Examples,
    validate: Validate,
    settings: Settings,
    schedule: dict[str, Any],
    trial: Trial | None = None,
) -> list[dict[str, float]]:
    """Train `model` in place, leave it with its best weights, and return the learning curve.

    `validate` scores the model as it stands; its "loss" decides what is best and when to stop.
    """
    args = settings.training_arguments(model.config.preset, schedule)
    epoch = Epoch(
        examples,
        args.per_device_train_batch_size,
        args.seed if args.data_seed is None else args.data_seed,
        args.world_size,
    )
    trainer = _RecipeTrainer(model, args, tokenizer, epoch, validate, settings, trial)
    if settings.patience and args.load_best_model_at_end:
        trainer.add_callback(EarlyStoppingCallback(settings.patience))
    if settings.on_step:
        trainer.add_callback(_OnStep(settings.on_step))
    checkpoint = checkpoint_to_resume(args, trainer.saving.signature)
    if not (checkpoint and trainer.restore_if_ended(checkpoint)):
        with trainer.saving.cleaning_up():
            trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()  # mixed precision ends with training
    return [
        {
            "step": entry["step"],
            **{key.removeprefix("eval_"): value for key, value in entry.items() if key.endswith("loss")},
        }
        for entry in trainer.state.log_history
        if "eval_loss" in entry
    ]


class _RecipeTrainer(Trainer):
    model: PreTrainedModel
    train_dataset: Epoch

    def __init__(
        self,
        model: PreTrainedModel,
        args: TrainingArguments,
        tokenizer: RecipeNetTokenizer,
        epoch: Epoch,
        validate: Validate,
        settings: Settings,
        trial: Trial | None,
    ) -> None:
        super().__init__(model, args, train_dataset=epoch, eval_dataset=epoch, callbacks=[_BeginEpoch(epoch)])
        self.recipe_tokenizer, self.validate, self.trial = tokenizer, validate, trial
        if trial:
            self.add_callback(trial)
        self.uses_muon = model.config.traits.has_members and "optim" not in settings.trainer
        described = [model.config.to_json_string(), tokenizer.vocabulary.to_json(), args.seed]
        contents = str(described).encode() + b"".join(map(np.ndarray.tobytes, epoch.examples.contents()))
        self.saving = Saving(args, settings, sign(contents, args))
        self.add_callback(self.saving)
        self.remove_callback(PrinterCallback)
        if self.pop_callback(ProgressCallback):
            self.add_callback(_ProgressBar())

    def restore_if_ended(self, checkpoint: Path) -> bool:
        """Trainer would train on from a checkpoint at which it had stopped, and so end with other weights."""
        state = TrainerState.load_from_json(str(checkpoint / TRAINER_STATE_NAME))
        had_stopped = state.stateful_callbacks["TrainerControl"]["args"]["should_training_stop"]
        *_, planned_steps = self.set_initial_training_values(self.args, self.get_train_dataloader())
        ended = (had_stopped and state.global_step < state.max_steps) or planned_steps <= state.global_step
        if ended:
            self.state = state
            best = best_before(checkpoint)
            kept = best if self.args.load_best_model_at_end and best.exists() else checkpoint
            self.model.load_state_dict(load_file(kept / SAFE_WEIGHTS_NAME))
        return bool(ended)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        with _flag_errors("optimizer"):
            if self.optimizer is None and self.uses_muon:
                self.optimizer = MuonWithAdamW(self.model, self.args)
            return super().create_optimizer(model)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        with _flag_errors("learning-rate schedule"):
            if self.trial and self.lr_scheduler is None:
                self.lr_scheduler = self.trial.scheduler(optimizer or self.optimizer, self.args, num_training_steps)
            return super().create_scheduler(num_training_steps, optimizer)

    def get_train_dataloader(self) -> DataLoader:
        """Each item is a whole batch already, so Accelerate deals items out to the processes."""
        loader = DataLoader(
            self.train_dataset,
            collate_fn=itemgetter(0),
            num_workers=self.args.dataloader_num_workers,
            pin_memory=self.args.dataloader_pin_memory,
            generator=torch.Generator(),
        )
        return self.accelerator.prepare(loader)

    def training_step(self, model: torch.nn.Module, inputs: Any, num_items_in_batch: Any = None) -> torch.Tensor:
        """The gradients of a batch's parts add up. Processes differ in their parts, so they meet at the last only."""
        step, (*earlier, last) = super().training_step, inputs.get(PARTS, [inputs])
        with self.accelerator.no_sync(model):
            losses = [step(model, part) for part in earlier]
        return sum(losses, step(model, last))

    def compute_loss(self, model: torch.nn.Module, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs.pop(SHARE, 1) * super().compute_loss(model, inputs, *args, **kwargs)

    def evaluation_loop(self, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any) -> EvalLoopOutput:
        self.model.eval()
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in self.validate().items()}
        return EvalLoopOutput(predictions=np.empty(0), label_ids=None, metrics=metrics, num_samples=1)

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if not all(math.isfinite(logs.get(name, 0)) for name in ("loss", "eval_loss", "train_loss")):
            raise RecipeError(
                f"The loss diverged by step {self.state.global_step}. "
                f"Train again with a --learning_rate below {self.args.learning_rate:g}."
            )
        super().log(logs, start_time)

    def floating_point_ops(self, inputs: Any) -> int:
        return 0  # the estimate is for language models, and walks all parameters at each step

    def save_model(self, output_dir: Any = None, *args: Any, **kwargs: Any) -> None:
        """The first part of a checkpoint. As Trainer's, without its pickle of the arguments."""
        self.saving.begin(Path(output_dir))
        if self.args.should_save:
            self.model.save_pretrained(output_dir)
            self.recipe_tokenizer.save_pretrained(output_dir)


@contextmanager
def _flag_errors(part: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, ImportError) as error:
        raise RecipeError(f"The {part} cannot be made from these flags: {' '.join(str(error).split())}") from None


class _BeginEpoch(TrainerCallback):
    def __init__(self, epoch: Epoch) -> None:
        self.epoch = epoch

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, *_: Any, **kwargs: Any) -> None:
        self.epoch.begin(int(state.epoch or 0))


class _OnStep(TrainerCallback):
    def __init__(self, call: Callable[[float], None]) -> None:
        self.call = call

    def on_step_end(self, args: TrainingArguments, state: TrainerState, *_: Any, **kwargs: Any) -> None:
        self.call(state.global_step / state.max_steps)


class _ProgressBar(ProgressCallback):
    """Shows the validation loss on the bar, where Trainer prints every log."""

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: Any, logs: Any = None, **kwargs: Any
    ) -> None:
        if self.training_bar is not None and "eval_loss" in logs:
            self.training_bar.set_postfix_str(f"validation loss {logs['eval_loss']:.4f}")
