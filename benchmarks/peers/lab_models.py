"""The four standard models for lab-sized outcomes. Each fits a table and answers for another."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from gpytorch.mlls import ExactMarginalLogLikelihood
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

Answer = Callable[[NDArray], NDArray]  # numbers, or the probabilities of the second of two classes

_MOST_FOR_A_PROCESS = 600
_ITERATIONS = {"options": {"maxiter": 50}}  # to converge takes up to 30 times as long, which would flatter our time


def filling(scaler: Any) -> Any:
    """A gap gets the median and an indicator."""
    return make_pipeline(SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), scaler)


def _fitted(model: Any, table: NDArray, truth: NDArray) -> Answer:
    model.fit(table, truth)
    return (lambda new: model.predict_proba(new)[:, 1]) if truth.dtype == bool else model.predict


def _ridge(table: NDArray, truth: NDArray, seed: int) -> Answer:
    return _fitted(make_pipeline(filling(StandardScaler()), RidgeCV(np.logspace(-2, 4, 13))), table, truth)


def _lightgbm(table: NDArray, truth: NDArray, seed: int) -> Answer:
    leaves, least = (6, 4) if len(truth) < 150 else (12, 10)
    settings: dict[str, Any] = {"num_leaves": leaves, "min_child_samples": least, "colsample_bytree": 0.5}
    settings |= {"learning_rate": 0.04, "random_state": seed, "n_jobs": 0, "verbosity": -1}
    if truth.dtype == bool:  # with as many trees as for a number, it is far too sure
        return _fitted(LGBMClassifier(n_estimators=30, **settings), table, truth)
    return _fitted(LGBMRegressor(objective="l1", n_estimators=400, **settings), table, truth)


def _extra_trees(table: NDArray, truth: NDArray, seed: int) -> Answer:
    settings = {"n_estimators": 200, "max_features": 0.5, "random_state": seed}
    trees = (
        ExtraTreesClassifier(min_samples_leaf=5, **settings) if truth.dtype == bool else ExtraTreesRegressor(**settings)
    )
    return _fitted(make_pipeline(filling(None), trees), table, truth)


def _gaussian_process(table: NDArray, truth: NDArray, seed: int) -> Answer:
    rows, scaler = np.random.default_rng(seed).permutation(len(truth))[:_MOST_FOR_A_PROCESS], filling(MinMaxScaler())
    torch.manual_seed(seed)
    with warnings.catch_warnings(action="ignore"):
        process = SingleTaskGP(torch.tensor(scaler.fit_transform(table[rows])), torch.tensor(truth[rows, None]))
        fit_gpytorch_mll(ExactMarginalLogLikelihood(process.likelihood, process), optimizer_kwargs=_ITERATIONS)
    return lambda new: process.posterior(torch.tensor(scaler.transform(new))).mean[:, 0].detach().numpy()


FOR_CLASSES = {"lightgbm": _lightgbm, "extra trees": _extra_trees}
FOR_NUMBERS = {"ridge": _ridge, **FOR_CLASSES, "gaussian process": _gaussian_process}
