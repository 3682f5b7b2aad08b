"""What a job is asked to do, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.modeling_recipenet import RecipeNetPreTrainedModel

from ..publishing.pushing import Push
from ..reading import ReadingOptions
from ..training import Settings


@dataclass
class Job:
    dataset: str
    output_dir: str | Path | None = None
    reading: ReadingOptions = field(default_factory=ReadingOptions)
    settings: Settings = field(default_factory=Settings)
    task: str = "both"
    allow: Sequence[str] = ()
    overwrite: bool = False
    push: Push | None = None
    bounds: Mapping[str, Any] = field(default_factory=dict)  # by outcome, as `read_bounds` takes them
    why_no_groups: str = ""  # once the sheet is read, if a column that looks like the group is not used

    @property
    def name(self) -> str:
        """The data set's name, without the user's folders."""
        return Path(self.dataset).resolve().name

    @property
    def folder(self) -> Path:
        return Path(self.output_dir or Path("runs", Path(self.name).stem))

    def final_settings(self) -> Settings:
        """For the model that is saved."""
        trainer = {**self.settings.trainer, "output_dir": str(self.folder)}
        return replace(self.settings, trainer=trainer, syncs_checkpoints=True)

    def scoring_settings(self, index: int) -> Settings:
        """For a model that is only scored. It keeps checkpoints of its own to resume from, and pushes none."""
        resume = bool(self.settings.trainer.get("resume_from_checkpoint")) or None
        own = {"output_dir": str(self.folder / f"scoring-{index + 1}"), "resume_from_checkpoint": resume}
        return replace(self.settings, trainer=self.settings.trainer | own, on_checkpoint=None, syncs_checkpoints=True)


class Result(NamedTuple):
    model: RecipeNetPreTrainedModel
    tokenizer: RecipeNetTokenizer
    report: dict[str, Any]
    html: str | None = None
