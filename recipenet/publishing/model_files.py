"""The files of a published model. They are written anew from the loaded model, so nothing else can come along."""

from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.version import Version

from modeling_recipenet import RecipeError, RecipeNetConfig, RecipeNetForSequenceClassification, RecipeNetTokenizer

from ..checkpoints import CARD, find_checkpoint, load_checkpoint, save_checkpoint
from ..reports.card import model_card, read_card, with_examples, with_name
from .repository import Files

_SERVING = ("handler.py", "server.py", "Dockerfile")


def checkpoint_files(model_name: str | Path) -> dict[str, bytes]:
    """Weights, config, vocabulary and our installed code."""
    return _saved(*load_checkpoint(RecipeNetForSequenceClassification, model_name))


def model_files(model_name: str | Path, repository: str, examples: Sequence[str] = ()) -> Files:
    """The checkpoint with its card, and with what serves it over HTTP. `examples` replace the card's."""
    folder = find_checkpoint(model_name)
    if not isinstance(folder, Path):
        raise RecipeError(f"There is no folder {model_name}. Give the --output-dir of a training.")
    model, tokenizer = load_checkpoint(RecipeNetForSequenceClassification, folder)
    written = folder / CARD
    card = read_card(written, model, tokenizer) if written.exists() else model_card(model, tokenizer, None)
    if examples:
        card = with_examples(card, model, tokenizer, examples)
    used = {name: Version(version(name)) for name in ("torch", "transformers", "pint")}
    return _saved(model, tokenizer) | {
        CARD: with_name(card, repository).encode(),
        **{name: files(__package__).joinpath(name).read_bytes() for name in _SERVING},
        "requirements.txt": "".join(f"{name}~={v.major}.{v.minor}\n" for name, v in used.items()).encode(),
    }


def _saved(model: RecipeNetForSequenceClassification, tokenizer: RecipeNetTokenizer) -> dict[str, bytes]:
    _forget_records(model.config)
    with TemporaryDirectory() as folder:
        # A loaded tokenizer would save where it came from.
        save_checkpoint(model, RecipeNetTokenizer(vocabulary=tokenizer.vocabulary), Path(folder), overwrite=False)
        return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


def _forget_records(config: RecipeNetConfig) -> None:
    """Drop what no answer depends on, and which speaks of single recipes or of the user's files."""
    for outcome in config.outcomes:
        outcome.pop("fingerprints", None)  # with these hashes, a guess at a recipe and its result can be confirmed
    if config.reading:
        config.reading["left_out"] = {}  # it names files, sheets and recipes
