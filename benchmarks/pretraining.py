"""What pre-training on solid-state recipes is worth on sol-gel: `python -m benchmarks.pretraining`."""

from functools import cache, partial
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from recipenet.checkpoints import save_checkpoint
from recipenet.system.console import quiet_libraries

from .peers.step_trees import StepTrees
from .results_file import Results, parse_arguments, print_table
from .step_scores import log_losses
from .steps import CORPORA, STEP_TASKS, corpus, fit_ours, mean_and_spread

_TARGET, _SOURCE = CORPORA
_SIZES = (100, 300, 1000)
_METHODS = ("LightGBM", "LightGBM, both corpora", "RecipeNet", "RecipeNet, pre-trained")
_PLOT = Path(__file__).parent.parent / "docs" / "pretraining.svg"


@cache
def pretrained(folder: str, seed: int) -> str:
    fit = fit_ours(corpus(_SOURCE)["train"], corpus(_SOURCE)["validation"], seed)
    save_checkpoint(fit.model, fit.tokenizer, Path(folder, str(seed)), overwrite=False)
    return str(Path(folder, str(seed)))


def measure(method: str, size: int, seed: int, folder: str) -> dict[str, float]:
    """A user with few recipes has few to validate on too: a fifth as many."""
    data, random = corpus(_TARGET), Random(seed)
    training = random.sample(data["train"], size)
    validation = random.sample(data["validation"], min(size // 5, len(data["validation"])))
    if method.startswith("RecipeNet"):
        start = pretrained(folder, seed) if method.endswith("pre-trained") else None
        return log_losses(fit_ours(training, validation, seed, start), data["test"])
    extra = corpus(_SOURCE)["train"] if method.endswith("both corpora") else ()
    trees = [StepTrees(task).fit(training, validation, seed, extra) for task in STEP_TASKS]
    return {tree.task: tree.score(data["test"])["log_loss"] for tree in trees}


def plot(runs: dict[tuple[str, int], list[dict[str, float]]]) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, task in zip(figure.subplots(1, 2), STEP_TASKS, strict=True):
        for method in _METHODS:
            curve = {size: fmean(run[task] for run in found) for (name, size), found in runs.items() if name == method}
            axes.plot(list(curve), list(curve.values()), "o--" if "GBM" in method else "o-", label=method)
        axes.set(title=task, xscale="log", xlabel="sol-gel training recipes", ylabel="test log-loss")
    figure.axes[0].legend(frameon=False)
    figure.savefig(_PLOT, metadata={"Date": None})


def main() -> None:
    arguments = parse_arguments(__doc__)
    quiet_libraries()
    results, everything = Results("pretraining", arguments.fresh), len(corpus(_TARGET)["train"])
    sizes = (*_SIZES, everything)
    # The tree on both corpora takes minutes whatever the size, so it runs at the full size alone.
    runs: dict[tuple[str, int], list[dict[str, float]]] = {
        (method, size): [] for size in sizes for method in _METHODS if size == everything or "both" not in method
    }
    with TemporaryDirectory() as folder:
        for seed in arguments.seeds:
            for (method, size), found in runs.items():
                found.append(
                    results.cell(f"{method}, {size}, seed {seed}", partial(measure, method, size, seed, folder))
                )
    rows = [
        [f"{size:,}", method, *(mean_and_spread(found, task) for task in STEP_TASKS)]
        for (method, size), found in runs.items()
    ]
    print_table(["Training recipes", "Method", *STEP_TASKS], rows)
    plot(runs)


if __name__ == "__main__":
    main()
