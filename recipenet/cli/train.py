"""`recipenet train` and `train.py`."""

import argparse
import json
from typing import Any

from .reading_flags import add_reading_flags, reading_options

_TRAINER_FLAGS = (
    "The flags of transformers' Trainer work too, such as --seed, --num_train_epochs, --learning_rate, "
    "--per_device_train_batch_size and --bf16."
)


def run(argv: list[str]) -> None:
    parser = _parser()
    # Only a first word can be the file: any later one may be the value of a flag of Trainer's.
    arguments, rest = parser.parse_known_args(["--dataset", *argv] if argv and not argv[0].startswith("-") else argv)
    trainer, stray = _trainer_flags(rest)
    if len(stray) == 1 and not stray[0].startswith("-") and arguments.dataset is None:
        arguments.dataset = stray.pop()
    if stray:
        parser.error(f"unrecognized arguments: {' '.join(stray)}")
    if trainer.get("push_to_hub"):
        parser.error("--push_to_hub is not supported yet. Upload the finished folder with `hf upload --private`.")
    if arguments.resume:
        trainer["resume_from_checkpoint"] = True

    from ..jobs import Job, run_job
    from ..training import Settings

    settings = Settings(arguments.preset, dict(arguments.config), trainer, arguments.init_from, arguments.patience)
    dataset, options = arguments.dataset or "simulated", reading_options(arguments)
    run_job(Job(dataset, arguments.output_dir, options, settings, arguments.task, arguments.allow, arguments.overwrite))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="recipenet train",
        usage="%(prog)s [FILE] [--outcome COLUMN] [--output-dir DIR] [options]",
        description="Train on a sheet or a public data set: for outcomes if any is named, else for the step tasks.",
        epilog=_TRAINER_FLAGS,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--dataset",
        metavar="FILE|NAME",
        help="the file, or simulated (the default), solgel, solid-state, solid-state-2019 or solution",
    )
    add("--output-dir", "--output_dir", metavar="DIR", help="where the model goes (default: runs/NAME)")
    add("--preset", choices=("default", "paper"), default="default")
    add("--task", choices=("both", "next-step", "masked-step"), default="both", help="the step tasks to learn")
    add("--init-from", "--init_from", metavar="MODEL", help="fine-tune this checkpoint, growing its vocabulary")
    add(
        "--allow",
        metavar="COLUMN",
        action="append",
        default=[],
        help="keep an input that is all but a copy of an outcome",
    )
    add(
        "--config",
        metavar="NAME=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="a field of RecipeNetConfig, such as num_members=8",
    )
    add("--patience", type=int, default=5, help="validations without a gain before training stops; 0 never stops")
    add("--resume", action="store_true", help="go on from the last checkpoint of an interrupted run")
    add("--overwrite", "--overwrite_output_dir", action="store_true", help="replace the model in the output folder")
    add_reading_flags(parser)
    return parser


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} must be a name, =, and a number, true or false") from None


def _trainer_flags(argv: list[str]) -> tuple[dict[str, Any], list[str]]:
    """The flags of Trainer's that were given, without its defaults, and the words that are none of its."""
    from transformers import HfArgumentParser, TrainingArguments

    parser = HfArgumentParser(TrainingArguments, prog="recipenet train", usage=argparse.SUPPRESS, allow_abbrev=False)  # type: ignore[arg-type]
    for action in parser._actions:
        action.default = argparse.SUPPRESS
    given, stray = parser.parse_known_args(argv)
    return vars(given), stray
