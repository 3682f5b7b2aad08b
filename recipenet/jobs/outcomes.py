"""The job for outcomes: score on held-out recipes beside the peers, then fit the saved model on every recipe."""

import numpy as np
from accelerate import PartialState
from numpy.typing import NDArray
from rich.console import Console

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.errors import RecipeError, quote

from ..outcomes.copies import refuse_copies
from ..outcomes.fingerprints import fingerprints
from ..outcomes.fitting import fit_outcomes
from ..outcomes.scoring import COVERAGE_LEVELS, collect_held_out, compared_recipes, summarize
from ..outcomes.targets import Targets, measured, read_targets
from ..reading import Reading
from ..reports.page import report_page
from ..reports.reading import outcomes_table
from ..splits import clusters_of, left_out_by_members, plan_splits
from ..subsets import subset
from ..training import Settings
from .job import Job, Result


def train_outcomes(job: Job, reading: Reading, console: Console) -> Result:
    if job.task != "both":
        raise RecipeError("--task chooses a step task, and --outcome trains for outcomes. Give one of them.")
    console.print(outcomes_table(reading))
    categorical, seed = reading.categorical, job.settings.seed
    described = reading.schema["outcomes"]
    recipes, columns, weights = measured(reading, [outcome["name"] for outcome in described])
    targets = read_targets(
        columns, weights, classes=[outcome["name"] for outcome in described if outcome["kind"] != "number"]
    )
    tokenizer = RecipeNetTokenizer.fit(recipes, categorical)  # to compare recipes. Each model fits its own.
    refuse_copies(recipes, targets, tokenizer, job.allow)
    if job.settings.base:
        fingerprints(recipes, targets, job.settings)  # refuses known measurements now, not after the scoring fits
    clusters = clusters_of(recipes, tokenizer)
    splits, description = plan_splits(
        recipes, clusters, job.reading.fold and str(job.reading.fold), bool(job.reading.time), seed
    )

    is_scored = ~np.isnan(targets.values[np.concatenate([split.test for split in splits])]).all(axis=0)
    if not is_scored.all():
        raise RecipeError(
            f"No held-out recipe has {quote(described[is_scored.argmin()]['name'])}. Score with --folds 5."
        )

    for part in [*(split.training for split in splits), np.arange(len(recipes))]:
        _require_intervals(targets.select(part), clusters[part], job.settings)

    fits = []
    for index, split in enumerate(splits):
        console.print(f"Scoring {index + 1} of {len(splits)}: training on {len(split.training):,} recipes.")
        part, settings = split.training, job.scoring_settings(index)
        model, _ = fit_outcomes(subset(recipes, part), targets.select(part), clusters[part], settings, categorical)
        fits.append((split, model))
    console.print(f"Training the model to save on all {len(recipes):,} recipes.")
    final, curve = fit_outcomes(recipes, targets, clusters, job.final_settings(), categorical)
    if not PartialState().is_main_process:
        return Result(final.model, final.tokenizer, {})

    compared = compared_recipes(recipes, targets, tokenizer)
    held_out = collect_held_out(recipes, targets, clusters, fits, compared, seed)
    if len(compared) < len(recipes):
        description += (
            f" The scores draw on {len(compared):,} recipes at random. The peers learned from the training ones among "
            "those, and RecipeNet from all, which favours RecipeNet."
        )
    members = final.model.config.num_members
    left_out = (
        f"Each of its {members} members left out a fold, and their" if members > 1 else "It left out a fold, and its"
    )
    report = {
        "dataset": job.name,
        "split": description,
        "fitted_on": (
            f"The saved model was fitted after scoring, on all {len(recipes):,} recipes that have an outcome. "
            f"{left_out} errors there set the intervals and probabilities."
        ),
        "inputs": [field["name"] for field in reading.schema["fields"]],
        "left_out": reading.schema["left_out"],
        "outcomes": [summarize(found) for found in held_out],
        "curve": curve,
    }
    return Result(final.model, final.tokenizer, report, report_page(report, held_out))


def _require_intervals(targets: Targets, clusters: NDArray, settings: Settings) -> None:
    """Fewer than five members leave out only some of the recipes, and those alone set the intervals."""
    preset = settings.base.model.config.preset if settings.base else settings.preset
    members = settings.model.get("num_members", 1 if preset == "paper" else None)
    if not isinstance(members, int) or members < 1:  # the default is enough, and the config refuses nonsense
        return
    left_out = left_out_by_members(clusters, members, settings.seed)
    for outcome, values in zip(targets.outcomes, targets.values.T, strict=True):
        errors = left_out[~np.isnan(values)].sum()
        if "labels" not in outcome and errors / (errors + 1) < max(COVERAGE_LEVELS):
            raise RecipeError(
                f"The members left out too few measurements of {quote(outcome['name'])} to set a "
                f"{max(COVERAGE_LEVELS):.0%} interval. Add recipes, or use the default preset with five members."
            )
