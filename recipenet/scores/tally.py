"""Scores of predicted classes as running sums: the probabilities of all cases at once need not fit in memory."""

import numpy as np
from numpy.typing import NDArray


def log_loss(probabilities: NDArray, classes: NDArray) -> float:
    """Over the cases whose class the model knows. The others have a negative one."""
    known = classes >= 0
    return float(-np.log(probabilities[known, classes[known]].clip(1e-15), dtype=float).mean())


class Tally:
    def __init__(self, num_classes: int) -> None:
        self.loss, (self.cases, self.right) = 0.0, np.zeros((2, num_classes), int)

    def add(self, probabilities: NDArray, classes: NDArray) -> None:
        known = classes[classes >= 0]
        self.loss += log_loss(probabilities, classes) * len(known) if len(known) else 0
        np.add.at(self.cases, known, 1)
        np.add.at(self.right, classes[probabilities.argmax(axis=1) == classes], 1)

    def scores(self) -> dict[str, float]:
        total, occurs = self.cases.sum(), self.cases > 0
        return {
            "log_loss": float(self.loss / total),
            "accuracy": float(self.right.sum() / total),
            "balanced_accuracy": float((self.right[occurs] / self.cases[occurs]).mean()),
        }
