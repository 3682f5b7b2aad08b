"""Error bars, set from what members answered for recipes that they never saw."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import GammaRegressor

from modeling_recipenet.grid import Grid, significant
from modeling_recipenet.outcome_types import Errors, NumberOutcome

from .predictor import error_width, variance
from .targets import Measurements, misses

_KNOT_LEVELS = (0.02, 0.5, 0.98)
_STORED_SCORES = 200
_DOUBT_SHARES = (0.2, 0.35, 0.5, 0.7)


def fit_errors(outcome: NumberOutcome, answers: NDArray, doubt: NDArray, measured: Measurements) -> Errors:
    """Cross-conformal errors, in widths that follow the prediction and the doubt. `answers` are in the user's unit."""
    answers = outcome.to_scale(answers)
    errors = np.abs(misses(answers, outcome.to_scale(measured.values), measured.limits))
    tame = np.minimum(errors, np.quantile(errors, 0.98, method="lower")) / outcome.spread + 1e-6

    def surprise(share: float) -> float:
        widths = np.sqrt(variance(share, doubt))
        return float(np.log((tame / widths).mean()) + np.log(widths).mean())

    share = min(_DOUBT_SHARES, key=surprise) if np.ptp(doubt) else 0.0
    # Errors often grow with the prediction. Their typical size is a smooth curve, shrunk to a constant on few recipes.
    knots = np.unique(Grid.of(answers).nearest(np.quantile(answers, _KNOT_LEVELS)))
    basis = np.column_stack([np.interp(answers, knots, row) for row in np.eye(len(knots))])
    curve = GammaRegressor(alpha=5 / len(errors)).fit(basis, tame / np.sqrt(variance(share, doubt)))
    widths = [significant(width * outcome.spread, 3) for width in curve.predict(np.eye(len(knots)))]
    fitted = Errors(knots=knots.tolist(), widths=widths, doubt_share=share, scores=[], levels=[])
    scores = np.sort(errors / error_width(fitted, answers, doubt))
    kept = np.unique(np.linspace(0, len(scores) - 1, _STORED_SCORES).round().astype(int))
    fitted["scores"], fitted["levels"] = (
        [significant(s, 3) for s in scores[kept]],
        ((kept + 1) / (len(scores) + 1)).tolist(),
    )
    return fitted
