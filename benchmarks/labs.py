"""Eight lab-sized outcomes on their given folds, beside four standard models: `python -m benchmarks.labs`."""

import warnings
from functools import partial
from statistics import fmean, geometric_mean
from time import process_time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import log_loss, pairwise_distances_argmin_min
from sklearn.preprocessing import StandardScaler

from recipenet import RecipeNetClassifier, RecipeNetRegressor
from recipenet.reading import ReadingOptions, read

from .peers.lab_models import FOR_CLASSES, FOR_NUMBERS, filling
from .peers.lab_table import LABS, read_lab_table
from .peers.outcome_tables import find_file
from .results_file import Results, parse_arguments, print_table

_OURS = "recipenet"
_FEW_RECIPES = 500


def measure(dataset: str, seed: int) -> dict[str, Any]:
    """Every method in turn on each fold, so that their times compare."""
    (outcome, others), flat = LABS[dataset], read_lab_table(dataset)
    reading = read(find_file(dataset), ReadingOptions(outcomes=[outcome], ignore=others, fold="fold"))
    known = flat.outcomes[outcome].notna().to_numpy()
    recipes, table, folds = (
        np.array(reading.recipes)[known],
        flat.features.to_numpy()[known],
        flat.folds.to_numpy()[known],
    )
    column = flat.outcomes[outcome][known]
    is_class = column.dtype.kind != "f" and column.dtype.kind != "i"
    truth = (column == column.max()).to_numpy() if is_class else column.to_numpy(float)
    peers = FOR_CLASSES if is_class else FOR_NUMBERS
    answers, seconds = {name: np.empty(len(truth)) for name in (_OURS, *peers)}, dict.fromkeys((_OURS, *peers), 0.0)
    covered, far, marked = np.zeros((3, len(truth)), bool)
    for fold in np.unique(folds):
        test = folds == fold
        for name, fit in peers.items():
            start, answer = process_time(), fit(table[~test], truth[~test], seed)
            seconds[name] += process_time() - start
            answers[name][test] = answer(table[test])
        model: Any = (RecipeNetClassifier if is_class else RecipeNetRegressor)(
            categorical=reading.categorical, random_state=seed
        )
        start, _ = process_time(), model.fit(recipes[~test], column[~test].set_axis(range((~test).sum())))
        seconds[_OURS] += process_time() - start
        answers[_OURS][test] = model.predict_proba(recipes[test])[:, 1] if is_class else model.predict(recipes[test])
        marked[test], far[test] = list(map(bool, model.outside_training(recipes[test]))), _furthest(table, test)
        if not is_class:
            low, high = model.predict_interval(recipes[test]).T
            covered[test] = (low <= truth[test]) & (truth[test] <= high)

    found = {"recipes": len(truth), "fit_seconds": seconds, "marked": float(marked.mean())}
    if not is_class:
        errors = {name: float(abs(own - truth).mean()) for name, own in answers.items()}
        return found | {"loss": errors, "coverage": float(covered.mean()), "far_coverage": float(covered[far].mean())}
    ours = answers[_OURS]
    sureness = {
        "confidence": float(np.maximum(ours, 1 - ours).mean()),
        "accuracy": float(((ours > 0.5) == truth).mean()),
    }
    return found | {"loss": {name: float(log_loss(truth, own)) for name, own in answers.items()}, **sureness}


def _furthest(table: NDArray, test: NDArray) -> NDArray:
    """The fifth of the test recipes that is furthest from any in training, on the peers' standardised table."""
    scaler = filling(StandardScaler()).fit(table[~test])
    distances = pairwise_distances_argmin_min(scaler.transform(table[test]), scaler.transform(table[~test]))[1]
    return np.asarray(np.argsort(np.argsort(-distances, kind="stable")) < round(len(distances) / 5))


def main() -> None:
    arguments = parse_arguments(__doc__)
    warnings.simplefilter("ignore", UserWarning)  # of held-out recipes outside training, which are counted here
    results = Results("labs", arguments.fresh)
    runs = {name: list[dict[str, Any]]() for name in LABS}
    for seed in arguments.seeds:
        for name, found in runs.items():
            found.append(results.cell(f"{name}, seed {seed}", partial(measure, name, seed)))

    def mean(name: str, *keys: str) -> float:
        return fmean(run[keys[0]][keys[1]] if keys[1:] else run[keys[0]] for run in runs[name])

    rows, ratios, times = [], {}, {}
    for name, (first, *_) in runs.items():
        losses = {method: mean(name, "loss", method) for method in first["loss"]}
        ratios[name] = losses[_OURS] / min(loss for method, loss in losses.items() if method != _OURS)
        ours = mean(name, "fit_seconds", _OURS)
        times[name] = ours, sum(mean(name, "fit_seconds", method) for method in losses) - ours
        held = [f"{mean(name, key):.0%}" if key in first else "" for key in ("coverage", "far_coverage", "marked")]
        figures = [f"{losses[method]:.4g}" if method in losses else "" for method in (*FOR_NUMBERS, _OURS)]
        rows.append([name, *figures, f"{ratios[name]:.3f}", *held, f"{times[name][0] / times[name][1]:.1f}"])
    print_table(
        ["Data set", *FOR_NUMBERS, _OURS, "ours / best", "90% hold", "furthest fifth", "marked", "fit time / peers'"],
        rows,
    )

    numbers = [name for name in runs if "coverage" in runs[name][0]]
    sizes = [runs[name][0]["recipes"] for name in numbers]
    small = np.sum([own for name, own in times.items() if runs[name][0]["recipes"] < _FEW_RECIPES], axis=0)
    pooled = (np.average([mean(name, key) for name in numbers], weights=sizes) for key in ("coverage", "far_coverage"))
    summary = [f"{geometric_mean(ratios[name] for name in numbers):.3f}", *(f"{share:.1%}" for share in pooled)]
    headers = ["Numbers: ours / best", "90% hold", "furthest fifth", f"Under {_FEW_RECIPES} recipes: fit time / peers'"]
    print_table(headers, [[*summary, f"{small[0] / small[1]:.1f}"]])


if __name__ == "__main__":
    main()
