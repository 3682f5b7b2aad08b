"""Error bars and probabilities, set from what members answered for recipes that they never saw."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from modeling_recipenet import RecipeError

from .targets import Outcome

_KNOT_LEVELS = (0.02, 0.5, 0.98)
_STORED_SCORES = 200


def held_out_loss(outcome: Outcome, answers: NDArray, truth: NDArray, weights: NDArray | None = None) -> float:
    """For a number, the mean absolute error in spreads. For classes, the log-loss once calibrated: uncalibrated, it
    would favour early weights that know less and so are less sure."""
    if not len(truth):
        raise RecipeError(f"No held-out recipe has a value for {outcome['name']}. Add recipes, or use more members.")
    if "labels" in outcome:
        return _best_temperature(answers, truth, weights)[1]
    return float(np.average(np.abs(answers - truth), weights=weights) / outcome["spread"])


def calibrate(outcome: Outcome, answers: NDArray, truth: NDArray) -> dict[str, Any]:
    """What to add to an outcome in the config: a softmax temperature, or cross-conformal error bars."""
    if "labels" in outcome:
        return {"temperature": _best_temperature(answers, truth, None)[0]}

    from sklearn.linear_model import GammaRegressor  # slow to import, and `predict` does without

    # Errors often grow with the prediction. Their typical size is a smooth curve, shrunk to a constant on few recipes.
    errors, knots = np.abs(answers - truth), np.unique(np.quantile(answers, _KNOT_LEVELS))
    tame = np.minimum(errors, np.quantile(errors, 0.98, method="lower")) / outcome["spread"] + 1e-6
    basis = np.column_stack([np.interp(answers, knots, row) for row in np.eye(len(knots))])
    widths = GammaRegressor(alpha=5 / len(errors)).fit(basis, tame).predict(np.eye(len(knots))) * outcome["spread"]
    curve = {"knots": knots.tolist(), "widths": widths.tolist()}
    scores = np.sort(errors / _width(curve, answers))
    kept = np.unique(np.linspace(0, len(scores) - 1, _STORED_SCORES).round().astype(int))
    return {"errors": {**curve, "scores": scores[kept].tolist(), "levels": ((kept + 1) / (len(scores) + 1)).tolist()}}


def interval(outcome: Outcome, predictions: NDArray, level: float) -> tuple[NDArray, NDArray]:
    """Bounds that hold the measured value with probability `level`, on recipes like those in training."""
    errors = outcome["errors"]
    if not 0 < level <= errors["levels"][-1]:
        raise RecipeError(
            f"The level of an interval is {level:g}, but the recipes behind {outcome['name']} support levels above 0 "
            f"and up to {math.floor(errors['levels'][-1] * 1000) / 1000:g}. Ask for one, or train on more recipes."
        )
    margin = errors["scores"][np.searchsorted(errors["levels"], level)] * _width(errors, predictions)
    return predictions - margin, predictions + margin


def _best_temperature(logits: NDArray, truth: NDArray, weights: NDArray | None) -> tuple[float, float]:
    """The softmax temperature with the lowest log-loss, and that loss."""

    def loss(log_temperature: float) -> float:
        scaled = log_softmax(logits / math.exp(log_temperature), axis=1)
        return float(np.average(-scaled[np.arange(len(truth)), truth.astype(int)], weights=weights))

    # A few recipes that all came out right are no reason to be much surer.
    best = minimize_scalar(loss, bounds=(-0.5, 3))
    return math.exp(best.x), float(best.fun)


def _width(curve: dict[str, Any], predictions: NDArray) -> NDArray:
    return np.exp(np.interp(predictions, curve["knots"], np.log(curve["widths"])))
