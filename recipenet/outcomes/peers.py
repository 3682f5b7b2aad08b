"""What a report sets RecipeNet beside: a constant, and a boosted tree on the same split."""

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ..splits import Split
from .targets import Outcome

TREE = "boosted tree"
_TREE_SETTINGS = {"max_leaf_nodes": 12, "min_samples_leaf": 10, "max_features": 0.5, "early_stopping": False}


def peer_answers(
    outcome: Outcome, table: NDArray, values: NDArray, weights: NDArray, split: Split, seed: int
) -> dict[str, NDArray]:
    """Each peer's numbers or class probabilities for the test recipes."""
    training = split.training[~np.isnan(values[split.training])]
    table = table[:, ~np.isnan(table[training]).all(axis=0)]
    if "labels" in outcome:
        tree = HistGradientBoostingClassifier(
            learning_rate=0.05, l2_regularization=1.0, random_state=seed, **_TREE_SETTINGS
        )
        peers = {TREE: tree, "class frequency": DummyClassifier()}
    else:
        tree = HistGradientBoostingRegressor(
            "absolute_error", learning_rate=0.06, max_iter=250, random_state=seed, **_TREE_SETTINGS
        )
        peers = {TREE: tree, "median": DummyRegressor(strategy="median")}

    answers = {}
    for name, peer in peers.items():
        peer.fit(table[training], values[training], sample_weight=None if np.ptp(weights) == 0 else weights[training])
        if "labels" in outcome:
            answers[name] = np.zeros((len(split.test), len(outcome["labels"])))
            answers[name][:, peer.classes_.astype(int)] = peer.predict_proba(table[split.test])[:, : len(peer.classes_)]
        else:
            answers[name] = peer.predict(table[split.test])
    return answers
