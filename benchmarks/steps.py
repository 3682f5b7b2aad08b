"""The step tasks on both corpora, beside strong LightGBM: `python -m benchmarks.steps`.

Both methods start from the same recipe dicts, stop by the validation part, and are scored on the test part.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from statistics import fmean, pstdev
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, TypeVar

import dataset_scripts
from recipenet.steps.fitting import StepFit, fit_steps
from recipenet.steps.scoring import score_steps
from recipenet.system.console import quiet_libraries
from recipenet.training import Settings, TokenizedRecipes

from .peers.step_trees import StepTrees, Task
from .results_file import Results, parse_arguments, print_table
from .step_scores import log_losses, temperature_error

Result = TypeVar("Result")

CORPORA = ("solgel", "solid-state-2019")
STEP_TASKS: tuple[Task, ...] = ("next-step", "masked-step")

_SHOWN: dict[Task, tuple[str, ...]] = {"temperature": ("operation",), "temperature-given-verb": ("operation", "verb")}
_SCORED_RECIPES = 10_000


@cache
def corpus(name: str) -> dict[str, list[Any]]:
    return {split: list(rows) for split, rows in dataset_scripts.load(name).items()}


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the CPU seconds of all threads together."""
    start = process_time()
    return work(), process_time() - start


def fit_ours(
    training: Sequence[Any],
    validation: Sequence[Any],
    seed: int,
    init_from: str | None = None,
    trainer: Mapping[str, Any] = {},
    tasks: Sequence[str] = STEP_TASKS,
    preset: str = "default",
    patience: int = Settings.patience,
    **model: Any,
) -> StepFit:
    with TemporaryDirectory() as folder:
        trainer = {"output_dir": folder, "seed": seed, "disable_tqdm": True, **trainer}
        return fit_steps(training, validation, Settings(preset, model, trainer, init_from, patience), tasks)


def measure_ours(name: str, seed: int) -> dict[str, float]:
    data = corpus(name)
    fit, seconds = timed(lambda: fit_ours(data["train"], data["validation"], seed))
    scores = log_losses(fit, data["test"]) | {
        task: temperature_error(fit, data["test"], shown) for task, shown in _SHOWN.items()
    }
    scores["training seconds"] = seconds
    if name == CORPORA[0]:
        _, scores["scoring seconds"] = timed(
            lambda: score_steps(fit.model, TokenizedRecipes(_many(data), fit.tokenizer))
        )
    return scores


def measure_trees(name: str, seed: int) -> dict[str, float]:
    data = corpus(name)

    def fit(task: Task) -> StepTrees:
        return StepTrees(task).fit(data["train"], data["validation"], seed)

    trees, seconds = timed(lambda: [fit(task) for task in STEP_TASKS])
    scores: dict[str, float] = {tree.task: tree.score(data["test"])["log_loss"] for tree in trees}
    scores |= {task: fit(task).score(data["test"])["mae"] for task in _SHOWN}
    scores["training seconds"] = seconds
    if name == CORPORA[0]:
        _, scores["scoring seconds"] = timed(lambda: [tree.predict(_many(data)) for tree in trees])
    return scores


def _many(data: dict[str, list[Any]]) -> list[Any]:
    return ([*data["test"], *data["validation"], *data["train"]] * 2)[:_SCORED_RECIPES]


def mean_and_spread(runs: list[dict[str, float]], key: str) -> str:
    figures, digits = [run[key] for run in runs], 3 if key in STEP_TASKS else 1
    return f"{fmean(figures):.{digits}f} ± {pstdev(figures):.{digits}f}"


def main() -> None:
    arguments = parse_arguments(__doc__)
    quiet_libraries()
    results = Results("steps", arguments.fresh)
    methods = {"LightGBM": measure_trees, "RecipeNet": measure_ours}
    runs: dict[tuple[str, str], list[dict[str, float]]] = {(name, method): [] for name in CORPORA for method in methods}
    for seed in arguments.seeds:
        for (name, method), found in runs.items():
            found.append(results.cell(f"{name}, {method}, seed {seed}", partial(methods[method], name, seed)))

    rows = [
        [name, key, *(mean_and_spread(runs[name, method], key) for method in methods)]
        for name in CORPORA
        for key in runs[name, "RecipeNet"][0]
    ]
    print_table(["Corpus", "Measure", *methods], rows)


if __name__ == "__main__":
    main()
