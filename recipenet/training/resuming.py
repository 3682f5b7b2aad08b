"""Which of Trainer's checkpoints a run can go on from. A kill may leave one half written, or half deleted."""

import json
from pathlib import Path
from typing import Any

from transformers import TrainingArguments
from transformers.trainer import OPTIMIZER_NAME, SCHEDULER_NAME, TRAINER_STATE_NAME
from transformers.trainer_utils import sort_checkpoints
from transformers.utils import SAFE_WEIGHTS_NAME

from modeling_recipenet import RecipeError

SIGNATURE = "run_signature.txt"  # in a checkpoint: a hash of the data and the model, which a resumed run must match
_NEEDED = (SAFE_WEIGHTS_NAME, SIGNATURE, OPTIMIZER_NAME, SCHEDULER_NAME, "rng_state*.pth")


def checkpoint_to_resume(args: TrainingArguments, signature: str) -> Path | None:
    """Without a whole checkpoint the run starts again, which gives the same weights."""
    chosen: Any = args.resume_from_checkpoint
    if chosen is True:
        latest_first = map(Path, reversed(sort_checkpoints(str(args.output_dir))))
        chosen = next((path for path in latest_first if _is_whole(path) and _is_whole(best_before(path))), None)
    if not chosen:
        return None
    if not _is_whole(Path(chosen)):
        raise RecipeError(f"{chosen} is not a whole training checkpoint. Give a checkpoint-N folder, or use --resume.")
    if Path(chosen, SIGNATURE).read_text() != signature:
        raise RecipeError(f"{chosen} had other data or settings. Repeat its command, or restart with --overwrite.")
    return Path(chosen)


def best_before(checkpoint: Path) -> Path:
    """The checkpoint that was the best when this one was saved. Their folder may have moved since."""
    best = _state(checkpoint)["best_model_checkpoint"]
    return checkpoint.with_name(Path(best).name) if best else checkpoint


def is_written(checkpoint: Path) -> bool:
    """The state is written last, and JSON that is cut short does not parse."""
    try:
        _state(checkpoint)
    except (OSError, ValueError):
        return False
    return True


def _is_whole(checkpoint: Path) -> bool:
    return is_written(checkpoint) and all(any(checkpoint.glob(name)) for name in _NEEDED)


def _state(checkpoint: Path) -> Any:
    return json.loads((checkpoint / TRAINER_STATE_NAME).read_bytes())
