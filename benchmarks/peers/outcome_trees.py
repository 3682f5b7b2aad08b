"""The peers for outcomes, cross-validated on the flat table."""

from collections.abc import Callable
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from .outcome_tables import FlatTable


def _lightgbm(seed: int) -> BaseEstimator:
    return LGBMRegressor(
        objective="l1",
        n_estimators=400,
        learning_rate=0.04,
        num_leaves=12,
        min_child_samples=10,
        colsample_bytree=0.5,
        random_state=seed,
        n_jobs=0,  # OpenMP's setting, as for the other libraries
        verbosity=-1,
    )


def _blend(seed: int) -> BaseEstimator:
    ridge = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler(), RidgeCV(np.logspace(-1, 4, 11))
    )
    catboost = CatBoostRegressor(
        loss_function="MAE", iterations=700, depth=5, random_seed=seed, verbose=False, allow_writing_files=False
    )
    return VotingRegressor([("ridge", ridge), ("lightgbm", _lightgbm(seed)), ("catboost", catboost)])


PEERS: dict[str, Callable[[int], BaseEstimator]] = {
    "median": lambda seed: DummyRegressor(strategy="median"),
    "xgboost": lambda seed: XGBRegressor(random_state=seed),
    "lightgbm": _lightgbm,
    "blend": _blend,
}
"""Each peer's name, and how to make it from a seed."""


class CrossValidation(NamedTuple):
    """One peer's result for one outcome."""

    predictions: pd.Series  # out of fold, by `recipe_id`
    mae: float  # pooled over the folds
    fit_seconds: float  # summed over the folds


def cross_validate(peer: str, table: FlatTable, outcome: str, seed: int = 0) -> CrossValidation:
    """Predict each given fold from the others, leaving out recipes whose outcome was not measured."""
    measured = table.outcomes[outcome].dropna()
    features, folds = table.features.loc[measured.index].to_numpy(), table.folds[measured.index].to_numpy()
    predictions = pd.Series(np.nan, measured.index, name=outcome)
    fit_seconds = 0.0
    for fold in np.unique(folds):
        held_out = folds == fold
        start = process_time()
        model = PEERS[peer](seed).fit(features[~held_out], measured[~held_out].to_numpy())
        fit_seconds += process_time() - start
        predictions[held_out] = model.predict(features[held_out])
    return CrossValidation(predictions, float((predictions - measured).abs().mean()), fit_seconds)
