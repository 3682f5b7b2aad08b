"""The job for outcomes: score on held-out recipes beside the peers, then fit the saved model on every recipe."""

import numpy as np
from accelerate import PartialState
from rich.console import Console

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.errors import RecipeError, quote

from ..outcomes.copies import refuse_copies
from ..outcomes.fingerprints import fingerprints
from ..outcomes.fitting import fit_outcomes
from ..outcomes.model import OutcomeModel
from ..outcomes.scoring import COVERAGE_LEVELS, collect_held_out, summarize
from ..outcomes.targets import read_targets
from ..reading import Reading
from ..reports.page import report_page
from ..reports.reading import outcomes_table
from ..splits import clusters_of, plan_splits
from .job import Job, Result


def train_outcomes(job: Job, reading: Reading, console: Console) -> Result:
    if job.task != "both":
        raise RecipeError("--task chooses a step task, and --outcome trains for outcomes. Give one of them.")
    console.print(outcomes_table(reading))
    # Runs that are not measured yet can neither teach nor score.
    recipes = [recipe for recipe in reading.recipes if recipe["outcomes"] and recipe.get("weight", 1)]
    categorical, seed = reading.categorical, job.settings.seed
    described = reading.schema["outcomes"]
    targets = read_targets(
        {outcome["name"]: [recipe["outcomes"].get(outcome["name"]) for recipe in recipes] for outcome in described},
        [recipe.get("weight", 1.0) for recipe in recipes],
        classes=[outcome["name"] for outcome in described if outcome["kind"] != "number"],
    )
    tokenizer = RecipeNetTokenizer.fit(recipes, categorical)  # to compare recipes. Each model fits its own.
    refuse_copies(recipes, targets, tokenizer, job.allow)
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

    fits = []
    for index, split in enumerate(splits):
        console.print(f"Scoring {index + 1} of {len(splits)}: training on {len(split.training):,} recipes.")
        part, settings = split.training, job.scoring_settings(index)
        model, _ = fit_outcomes([recipes[i] for i in part], targets.select(part), clusters[part], settings, categorical)
        _require_intervals(model)
        fits.append((split, model))
    console.print(f"Training the model to save on all {len(recipes):,} recipes.")
    final, curve = fit_outcomes(recipes, targets, clusters, job.final_settings(), categorical)
    if not PartialState().is_main_process:
        return Result(final.model, final.tokenizer, {})

    held_out = collect_held_out(recipes, targets, clusters, fits, seed)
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


def _require_intervals(model: OutcomeModel) -> None:
    """Fewer than five members leave out only some of the recipes, and those alone set the intervals."""
    for outcome in model.outcomes:
        if "errors" in outcome and outcome["errors"]["levels"][-1] < max(COVERAGE_LEVELS):
            raise RecipeError(
                f"The members left out too few measurements of {quote(outcome['name'])} to set a "
                f"{max(COVERAGE_LEVELS):.0%} interval. Add recipes, or use the default preset with five members."
            )
