"""Score RecipeNet and its peers on held-out recipes, with the uncertainty of each score."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from modeling_recipenet import RecipeNetTokenizer

from ..methods import OURS
from ..metrics import ClassScores
from ..splits import Split
from ..subsets import sample, subset
from .calibration import interval
from .flat_table import flat_table, token_table
from .model import OutcomeModel
from .peers import TREE, peer_answers
from .targets import Outcome, Targets

COVERAGE_LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9)
_RESAMPLES = 2000
_MIN_CLUSTERS = 5  # resampling fewer says nothing
_MIN_PROBABILITY = 1e-6
_MOST_TOKENS = 2_000_000  # of the recipes in the flat table, which takes about 400 bytes a token to build


@dataclass
class HeldOut:
    """One outcome's answers for the recipes that were held out and measured."""

    outcome: Outcome
    truth: NDArray
    clusters: NDArray
    answers: dict[str, NDArray]  # by method
    covered: NDArray = field(repr=False)  # [recipes, levels], for a number


def compared_recipes(recipes: Sequence[Any], targets: Targets, tokenizer: RecipeNetTokenizer) -> NDArray:
    """The indices of the recipes that scoring draws on: all, or as many at random as the tree's table can hold."""
    _, lengths = tokenizer.encoders[False](sample(recipes, 200)[0])
    order, is_measured = np.random.default_rng(0).permutation(len(recipes)), ~np.isnan(targets.values)
    most = int(_MOST_TOKENS / lengths.mean())
    # An outcome that few recipes have keeps them.
    rare = [order[column[order]][: most // is_measured.shape[1]] for column in is_measured.T]
    return np.unique(np.concatenate([order[:most], *rare]))


def collect_held_out(
    recipes: Sequence[Any],
    targets: Targets,
    clusters: NDArray,
    fits: Iterable[tuple[Split, OutcomeModel]],
    compared: NDArray,
    seed: int,
) -> list[HeldOut]:
    """Pool the answers of each split's model, and of peers fitted to its training recipes, among the `compared`."""
    recipes, targets, clusters = subset(recipes, compared), targets.select(compared), clusters[compared]
    pooled: list[defaultdict[str, list[NDArray]]] = [defaultdict(list) for _ in targets.outcomes]
    for whole, model in fits:
        split = Split(*(np.flatnonzero(np.isin(compared, part)) for part in whole))
        table = flat_table(token_table(recipes, model.tokenizer), len(recipes), split.training)
        answers = model.answers(subset(recipes, split.test))
        for parts, outcome, ours, values in zip(pooled, model.outcomes, answers, targets.values.T, strict=True):
            found = {OURS: ours, **peer_answers(outcome, table, values, targets.weights, split, seed)}
            truth = values[split.test]
            covered = is_covered(outcome, ours, truth)
            for name, array in {"truth": truth, "clusters": clusters[split.test], "covered": covered, **found}.items():
                parts[name].append(array[~np.isnan(truth)])
    results = []
    for outcome, parts in zip(targets.outcomes, pooled, strict=True):
        joined = {name: np.concatenate(arrays) for name, arrays in parts.items()}
        truth, held_clusters, covered = (joined.pop(name) for name in ("truth", "clusters", "covered"))
        results.append(HeldOut(outcome, truth, held_clusters, joined, covered))
    return results


def is_covered(outcome: Outcome, answers: NDArray, truth: NDArray) -> NDArray:
    """[recipes, levels]: whether each interval holds the truth. A class has no levels."""
    bounds = [] if "labels" in outcome else [interval(outcome, answers, level) for level in COVERAGE_LEVELS]
    return np.array([(low <= truth) & (truth <= high) for low, high in bounds]).reshape(-1, len(truth)).T


def summarize(held_out: HeldOut) -> dict[str, Any]:
    """The figures of one outcome, as they go into `report.json`."""
    outcome, truth = held_out.outcome, held_out.truth
    summary: dict[str, Any] = {"name": outcome["name"], "recipes": len(truth)}
    if "labels" in outcome:
        classes = truth.astype(int)
        answers = {name: found.clip(_MIN_PROBABILITY) for name, found in held_out.answers.items()}
        losses = {name: -np.log(found[np.arange(len(truth)), classes]) for name, found in answers.items()}
        methods = {
            name: ClassScores().compute(predictions=found, references=classes) for name, found in answers.items()
        }
        confusion = confusion_matrix(classes, answers[OURS].argmax(axis=1), labels=range(len(outcome["labels"])))
        summary |= {"metric": "log_loss", "labels": outcome["labels"], "confusion": confusion.tolist()}
    else:
        losses = {name: np.abs(found - truth) for name, found in held_out.answers.items()}
        methods = {name: {"mae": float(errors.mean())} for name, errors in losses.items()}
        coverage = dict(zip(map(str, COVERAGE_LEVELS), held_out.covered.mean(axis=0).tolist(), strict=True))
        summary |= {"metric": "mae", "unit": outcome["unit"], "coverage": coverage}

    resampled = _resample(losses, held_out.clusters)
    for name, means in resampled.items():
        methods[name]["range"] = np.quantile(means, [0.025, 0.975]).tolist()
    summary["methods"] = methods
    if TREE in losses:
        summary["verdict"] = _verdict({name: float(v.mean()) for name, v in losses.items()}, resampled)
    return summary


def _resample(losses: dict[str, NDArray], clusters: NDArray) -> dict[str, NDArray]:
    """Each method's mean loss over the same bootstrap samples of whole clusters."""
    _, index, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    if len(sizes) < _MIN_CLUSTERS:
        return {}
    sums = np.array([sizes, *(np.bincount(index, loss) for loss in losses.values())])
    random = np.random.default_rng(0)
    totals = np.array([sums[:, random.integers(len(sizes), size=len(sizes))].sum(axis=1) for _ in range(_RESAMPLES)])
    return dict(zip(losses, (totals[:, 1:] / totals[:, :1]).T, strict=True))


def _verdict(means: dict[str, float], resampled: dict[str, NDArray]) -> str:
    constant = next(name for name in means if name not in (OURS, TREE))
    if min(means[OURS], means[TREE]) >= means[constant]:
        return f"Neither model beats the {constant}: these inputs do not predict this outcome."
    winner, loser = (OURS, TREE) if means[OURS] < means[TREE] else (TREE, OURS)
    gain = f"its error is {1 - means[winner] / max(means[loser], 1e-300):.1%} lower"
    subject = f"{OURS} beats the {TREE}" if winner == OURS else f"The {TREE} beats {OURS}"
    if not resampled:
        return f"{subject}: {gain}, on too few groups to tell that from chance."
    is_clear = np.quantile(resampled[loser] - resampled[winner], 0.025) > 0
    return f"{subject}: {gain}{'' if is_clear else ', which is within chance'}."
