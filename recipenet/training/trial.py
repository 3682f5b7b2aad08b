"""A short training that is complete in itself, and a longer one after it only where that is worth its time."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import TrainerCallback, TrainerState, TrainingArguments

GO_ON = "go_on"  # the figure of a validation that decides, by being true


@dataclass
class Trial(TrainerCallback):
    """The learning rate rises and falls to zero within `steps`, and once more over the rest of the run."""

    steps: int

    def scheduler(self, optimizer: Any, args: TrainingArguments, total: int) -> Any:
        def share(step: int) -> float:
            done, length = (step, self.steps) if step < self.steps else (step - self.steps, total - self.steps)
            warmup = args.get_warmup_steps(length)
            return min((done + 1) / warmup, (length - done) / (length - warmup))

        return torch.optim.lr_scheduler.LambdaLR(optimizer, share)

    def on_evaluate(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if state.global_step == self.steps and not kwargs["metrics"][f"eval_{GO_ON}"]:
            control.should_training_stop = True
