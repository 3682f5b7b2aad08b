"""Make Trainer's checkpoints whole or absent. A checkpoint counts once it has its signature, which comes last."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from transformers import TrainerCallback, TrainerState, TrainingArguments
from transformers.trainer_utils import rotate_checkpoints

from ..checkpoints import write_errors
from ..system.disk import whole_files
from .arguments import Settings
from .resuming import SIGNATURE, sync_checkpoint


class Saving(TrainerCallback):
    def __init__(self, args: TrainingArguments, settings: Settings, signature: str) -> None:
        self.args, self.settings, self.signature = args, settings, signature
        self._limit = args.save_total_limit
        self._unfinished: Path | None = None

    def begin(self, folder: Path) -> None:
        self._unfinished = folder
        self.args.save_total_limit = None  # or Trainer would delete older checkpoints before this one counts
        if self.args.should_save:
            (folder / SIGNATURE).unlink(missing_ok=True)  # an earlier try's must not vouch for these files

    def on_save(self, args: TrainingArguments, state: TrainerState, *_: Any, **kwargs: Any) -> None:
        folder = self._unfinished
        assert folder is not None
        PartialState().wait_for_everyone()  # each process writes a file of its own
        if args.should_save and self.settings.is_resumable:
            sync_checkpoint(folder)
            with whole_files(folder) as new:
                (new / SIGNATURE).write_text(self.signature)
        self._unfinished, args.save_total_limit = None, self._limit
        if args.should_save:
            rotate_checkpoints(str(folder.parent), self._limit, state.best_model_checkpoint)
        if state.is_world_process_zero and self.settings.on_checkpoint:
            with torch.random.fork_rng(devices=[]):  # whatever it does, training goes on to the same weights
                self.settings.on_checkpoint(folder)

    @contextmanager
    def cleaning_up(self) -> Iterator[None]:
        """Around the training. If that stops within a save, the part that was written goes."""
        try:
            yield
        except BaseException:
            if self._unfinished is None:
                raise
            if self.args.should_save:
                shutil.rmtree(self._unfinished, ignore_errors=True)
            with write_errors(self._unfinished):
                raise
