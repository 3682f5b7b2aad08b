"""Scores of predicted classes, as an `evaluate` metric that needs no network."""

from typing import Any

import datasets
import evaluate
import numpy as np
from sklearn.metrics import accuracy_score, log_loss, recall_score


class ClassScores(evaluate.Metric):
    """Log-loss, accuracy and balanced accuracy, from each case's probabilities and the index of its true class."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(keep_in_memory=True, **kwargs)

    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.List(datasets.Value("float64")), "references": datasets.Value("int64")}
        return evaluate.MetricInfo(description=str(self.__doc__), citation="", features=datasets.Features(features))

    def _compute(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> dict[str, float]:
        # A column of zeros, because scikit-learn reads a single column as one side of a binary problem.
        probabilities, truth = np.pad(np.array(predictions), ((0, 0), (0, 1))), np.array(references)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        chosen = probabilities.argmax(axis=1)
        return {
            "log_loss": float(log_loss(truth, probabilities, labels=range(probabilities.shape[1]))),
            "accuracy": float(accuracy_score(truth, chosen)),
            "balanced_accuracy": float(recall_score(truth, chosen, labels=np.unique(truth), average="macro")),
        }
