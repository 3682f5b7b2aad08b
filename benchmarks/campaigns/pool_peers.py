"""The peers of a replay. A pool is shuffled, so taking the first of equals breaks ties at random."""

import warnings
from functools import lru_cache

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor

from .baybe_peer import recommend
from .pools import BATCH, Picker, Pool


def at_random(pool: Pool, runs: list[int], rest: list[int], seed: int) -> list[int]:
    return np.random.default_rng(seed).choice(rest, BATCH, replace=False).tolist()


def baybe(pool: Pool, runs: list[int], rest: list[int], seed: int) -> list[int]:
    """The table is one custom parameter."""
    from baybe.parameters import CustomDiscreteParameter
    from baybe.searchspace import SearchSpace

    parameter = CustomDiscreteParameter("recipe", _thinned(pool), False, active_values=list(map(str, rest)))
    tried = pd.DataFrame({"recipe": map(str, runs)})
    picks = recommend(SearchSpace.from_product([parameter]), tried, pool.values[runs].tolist(), BATCH, seed)
    return list(map(int, picks["recipe"]))


@lru_cache(maxsize=1)
def _thinned(pool: Pool) -> pd.DataFrame:
    """The columns that BayBE keeps by default. Finding them is slow, so it is done once a campaign."""
    from baybe.parameters import CustomDiscreteParameter

    # BayBE refuses two equal rows, which replicates are.
    table = pool.table + np.random.default_rng(0).normal(0, 1e-6, pool.table.shape)
    return CustomDiscreteParameter("recipe", pd.DataFrame(table).rename(index=str, columns=str)).comp_df


def greedy_process(pool: Pool, runs: list[int], rest: list[int], seed: int) -> list[int]:
    from botorch.models import SingleTaskGP
    from botorch.optim.fit import fit_gpytorch_mll_scipy
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    table = torch.from_numpy(pool.table)
    with warnings.catch_warnings(action="ignore"):
        model = SingleTaskGP(table[runs], torch.tensor(pool.values[runs, None], dtype=torch.float64))
        fit_gpytorch_mll_scipy(ExactMarginalLogLikelihood(model.likelihood, model), options={"maxiter": 50})
        with torch.no_grad():
            posterior = model.posterior(table[rest])
            return _greedy(rest, posterior.mean[:, 0].numpy(), posterior.variance[:, 0].sqrt().numpy())


def greedy_trees(pool: Pool, runs: list[int], rest: list[int], seed: int) -> list[int]:
    forest = ExtraTreesRegressor(200, max_features=0.5, random_state=seed).fit(pool.table[runs], pool.values[runs])
    candidates = pool.table[rest].astype(np.float32)
    answers = np.array([tree.predict(candidates, check_input=False) for tree in forest.estimators_])
    return _greedy(rest, answers.mean(axis=0), answers.std(axis=0))


def _greedy(rest: list[int], mean: NDArray, deviation: NDArray) -> list[int]:
    return [rest[index] for index in np.argsort(-mean - deviation / 2, kind="stable")[:BATCH]]


PEERS: dict[str, Picker] = {
    "random": at_random,
    "greedy-trees": greedy_trees,
    "greedy-process": greedy_process,
    "baybe": baybe,
}
