"""Scores of predicted classes, as an `evaluate` metric that needs no network."""

from typing import Any

import datasets
import evaluate
import numpy as np

from .tally import Tally


class ClassScores(evaluate.Metric):
    """Log-loss, accuracy and balanced accuracy, from each case's probabilities and the index of its true class."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(keep_in_memory=True, **kwargs)

    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.List(datasets.Value("float64")), "references": datasets.Value("int64")}
        return evaluate.MetricInfo(description=str(self.__doc__), citation="", features=datasets.Features(features))

    def _compute(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> dict[str, float]:
        probabilities = np.array(predictions)
        tally = Tally(probabilities.shape[1])
        tally.add(probabilities / probabilities.sum(axis=1, keepdims=True), np.array(references))
        return tally.scores()
