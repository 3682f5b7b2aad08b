"""One request, with the things that its keys stand for."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from modeling_recipenet import RecipeError

from ..proposing import Proposals
from ..reading import Reading, ReadingOptions, read
from ..reading.for_model import read_source
from ..reading.options import FLAGS
from .files import NO_SUCH_LIMIT, Upload
from .models import Model
from .questions import Questions, controls_for, questions_of
from .runs import Runs
from .shelf import Shelf
from .training import Training

Message = dict[str, Any]

FOR_TRAINING, FOR_THE_MODEL = "options", "modelOptions"  # a tab's two sets of choices for reading its sheet
_MOST_RECIPES = 5000


@dataclass
class Kept:
    """What all visits share. Readings and runs are made again when they have left their shelves."""

    served: Model | None
    allows_training: bool
    uploads: Shelf[Upload] = field(default_factory=lambda: Shelf(50))
    models: Shelf[Model] = field(default_factory=lambda: Shelf(20))
    trainings: Shelf[Training] = field(default_factory=lambda: Shelf(20))
    batches: Shelf[Proposals] = field(default_factory=lambda: Shelf(20))
    readings: Shelf[Reading] = field(default_factory=lambda: Shelf(8))
    runs: Shelf[Runs] = field(default_factory=lambda: Shelf(8))


@dataclass
class Visit:
    kept: Kept
    request: Message

    def changed(self, changes: Message) -> "Visit":
        return Visit(self.kept, self.request | changes)

    def gone(self) -> Message:
        """Changes that rid the tab of keys from before the server last started, or that others have crowded out."""
        request, kept, changes = self.request, self.kept, Message()
        if not all(map(kept.uploads.find, request.get("files", []))):
            changes["files"] = []
        for name, shelf in ("model", kept.models), ("training", kept.trainings):
            if request.get(name) and not shelf.find(request[name]):
                changes[name] = None
        return changes

    @cached_property
    def model(self) -> Model | None:
        return self.kept.models.find(key) if (key := self.request.get("model")) else self.kept.served

    def needed_model(self) -> Model:
        if not self.model:
            raise RecipeError("This needs a model. Train one on your sheet, or open one.")
        return self.model

    @cached_property
    def uploads(self) -> list[Upload]:
        found = [self.kept.uploads.find(key) for key in self.request.get("files", [])]
        if None in found:
            raise RecipeError("The server no longer holds your sheet, so bring it again.")
        return list(filter(None, found))

    def choices(self, purpose: str) -> Message:
        return self.request.get(purpose) or {}

    def source(self, purpose: str) -> tuple[list[Path], ReadingOptions]:
        """The files of runs, and how to read them."""
        if not self.uploads:
            raise RecipeError("This needs a sheet of runs. Bring one first.")
        paths, chosen = [upload.path for upload in self.uploads], self.choices(purpose)
        options = ReadingOptions(**{name: value for name, value in chosen.items() if name in FLAGS})
        if options.header_row is not None:
            if not str(options.header_row).isdecimal():
                raise RecipeError("--header-row must be the number of a row.")
            options.header_row = int(options.header_row)
        if table := next((path for path in paths[1:] if path.name == options.outcome_table), None):
            options.outcome_table = table
            paths.remove(table)
        elif options.outcome_table is not None:
            # A visitor may name a sheet of their workbook, but never a file of the server's.
            control = controls_for(paths, options).get("outcome_table")
            name = str(options.outcome_table)
            if not control or name not in control.values or Path(name).expanduser().exists():
                raise RecipeError("--outcome-table must be one of your files, or a sheet of your workbook.")
        return paths, options

    def reading(self) -> Reading:
        """The sheet as a training would read it."""

        def make() -> Reading:
            paths, options = self.source(FOR_TRAINING)
            return self._within_limit(read(paths if paths[1:] else paths[0], options))

        return self.kept.readings.cached(self.key("files", FOR_TRAINING), make)

    def runs(self) -> Runs:
        """The sheet as the model reads it."""

        def make() -> Runs:
            model, (paths, options) = self.needed_model(), self.source(FOR_THE_MODEL)
            assistant = model.assistant
            source = read_source(paths if paths[1:] else paths[0], assistant.model, assistant.tokenizer, options)
            self._within_limit(source.recipes)
            is_its_own = model.trained_on and self.request["files"][: len(model.trained_on)] == list(model.trained_on)
            return Runs(model, source, Path(self.uploads[0].name).stem, model.held_out if is_its_own else {})

        return self.kept.runs.cached(self.key("files", "model", FOR_THE_MODEL), make)

    def questions(self, error: RecipeError, purpose: str) -> tuple[Questions, dict[str, Any]]:
        """What settles the `error` of a reading, and a control for every option."""
        try:
            paths = [upload.path for upload in self.uploads]
            chosen = self.choices(purpose)
            controls = controls_for(
                paths, ReadingOptions(separator=chosen.get("separator"), encoding=chosen.get("encoding"))
            )
        except RecipeError:
            controls = {}
        return questions_of(error, controls), controls

    def key(self, *names: str) -> str:
        return json.dumps([self.request.get(name) for name in names], sort_keys=True)

    def _within_limit(self, reading: Reading) -> Reading:
        if len(reading) > _MOST_RECIPES:
            raise RecipeError(
                f"There are {len(reading):,} recipes, and the page takes {_MOST_RECIPES:,}. {NO_SUCH_LIMIT}"
            )
        return reading
