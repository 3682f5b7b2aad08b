"""How soon the default preset reaches the paper preset's final log-loss: `python -m benchmarks.time_to_loss`.

The task is the next step on sol-gel, and every loss is that of the validation part. The plain padded version computes
the same function as the paper preset, so the preset supplies the loss, and the plain version is timed on a sample of
its schedule.
"""

from functools import partial
from statistics import fmean
from typing import Any

from modeling_recipenet.configuration_recipenet import NEXT_STEP
from recipenet.system.console import quiet_libraries
from recipenet.training import Settings

from .results_file import Results, parse_arguments, print_table
from .steps import corpus, fit_ours, timed
from .throughput import PLAIN, cases_a_second, methods

_CORPUS = "solgel"
_SAMPLE_SECONDS = 30


def fit(preset: str, seed: int = 0, **trainer: Any) -> dict[str, Any]:
    parts = corpus(_CORPUS)["train"], corpus(_CORPUS)["validation"]
    fitted, seconds = timed(
        lambda: fit_ours(*parts, seed, trainer=trainer, tasks=[NEXT_STEP], preset=preset, patience=0)
    )
    return {"losses": [point["loss"] for point in fitted.curve], "seconds": seconds}


def plain_seconds() -> float:
    schedule = Settings().training_arguments("paper")
    steps = methods(_CORPUS, width=64, batch_scale=1, device="cpu")[PLAIN]
    return schedule.max_steps * schedule.per_device_train_batch_size / cases_a_second(steps, _SAMPLE_SECONDS)


def shortest_training(goal: float, seed: int) -> dict[str, Any]:
    """The whole of the first run, of 1, 2, 3... epochs, that ends at or below `goal`."""
    for epochs in range(1, 14):
        if min((run := fit("default", seed=seed, num_train_epochs=epochs))["losses"]) <= goal:
            return {"epochs": epochs, "loss": min(run["losses"]), "seconds": run["seconds"]}
    raise SystemExit(f"The default preset did not reach {goal:.3f} with seed {seed}.")


def main() -> None:
    arguments = parse_arguments(__doc__)
    quiet_libraries()
    results = Results("time-to-loss", arguments.fresh)
    goal = min(results.cell("paper preset, seed 0", partial(fit, "paper"))["losses"])
    plain = results.cell("plain padded seconds", plain_seconds)
    runs = [results.cell(f"default, seed {seed}", partial(shortest_training, goal, seed)) for seed in arguments.seeds]
    loss, seconds = (fmean(run[key] for run in runs) for key in ("loss", "seconds"))
    rows = [
        [PLAIN, f"{goal:.3f}", f"{plain:,.0f}", 1],
        ["default", f"{loss:.3f}", f"{seconds:.1f}", round(plain / seconds)],
    ]
    print_table(["Method", "Validation log-loss", "Seconds", "Times sooner"], rows)


if __name__ == "__main__":
    main()
