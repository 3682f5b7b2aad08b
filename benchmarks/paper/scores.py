"""The scores of one run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recipenet.scores.tally import log_loss

from .protocols import TRAIN, Split


def class_scores(probabilities: NDArray, split: Split, task: str, part: int) -> dict[str, Any]:
    """Balanced accuracy is the mean recall over the operations asked for, under two rules for choosing an answer."""
    truth, classes = split.answers[split.cases(task, part)], len(split.operations)
    counts = np.bincount(truth, minlength=classes)
    frequencies = np.bincount(split.answers[split.cases(task, TRAIN)], minlength=classes)

    def recalls(evidence: NDArray) -> NDArray:
        return np.bincount(truth, evidence.argmax(axis=1) == truth, classes)[counts > 0] / counts[counts > 0]

    plain, reweighted = recalls(probabilities), recalls(probabilities / np.where(frequencies, frequencies, np.inf))
    return {
        "balanced_accuracy": float(plain.mean()),
        "standard_error": float(np.sqrt((plain * (1 - plain) / counts[counts > 0]).sum()) / len(plain)),
        "reweighted_balanced_accuracy": float(reweighted.mean()),
        "log_loss": log_loss(probabilities, truth),
        "recalls": dict(zip(np.array(split.operations)[counts > 0].tolist(), plain.round(4).tolist(), strict=True)),
    }
