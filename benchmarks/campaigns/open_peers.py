"""The peers of an open search. Each takes the settings and results so far, and gives the next batch's settings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .baybe_peer import recommend
from .processes import Levels, Process, Settings

_LISTED = 750


def at_random(process: Process, tried: list[Settings], results: list[float], count: int, seed: int) -> list[Settings]:
    random = np.random.default_rng(seed)
    return [process.draw(random) for _ in range(count)]


def tpe(process: Process, tried: list[Settings], results: list[float], count: int, seed: int) -> list[Settings]:
    """Optuna's multivariate TPE. A step has a switch and a place in the order."""
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, Any] = {
        name: FloatDistribution(values.low, values.high, step=values.step)
        if isinstance(values, Levels) and not name.endswith(" used")
        else CategoricalDistribution((0, 1) if isinstance(values, Levels) else values)
        for name, values in process.parameters.items()
    }
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for settings, result in zip(tried, results, strict=True):
        study.add_trial(optuna.trial.create_trial(params=settings, distributions=space, value=result))
    return [study.ask(space).params for _ in range(count)]


def baybe(process: Process, tried: list[Settings], results: list[float], count: int, seed: int) -> list[Settings]:
    """BayBE over a list of recipes, as the whole grid has too many rows for it. The list is drawn anew for each batch:
    a third at random, and the rest around the five best runs."""
    from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
    from baybe.searchspace import SearchSpace

    random, best = np.random.default_rng(seed), np.argsort(results)[-5:]
    drawn = [process.draw(random) for _ in range(_LISTED // 3)]
    drawn += [_near(process, tried[run], random) for run in random.choice(best, _LISTED - len(drawn))]
    table = pd.DataFrame(map(partial(_as_run, process), tried + drawn))
    parameters = [
        NumericalDiscreteParameter(name, table[name].unique().tolist())
        if isinstance(values, Levels)
        else CategoricalParameter(name, values)
        for name, values in process.parameters.items()
    ]
    space = SearchSpace.from_dataframe(table.drop_duplicates().loc[len(tried) :], parameters)
    return [drawn[row - len(tried)] for row in recommend(space, table[: len(tried)], results, count, seed).index]


def _near(process: Process, settings: Settings, random: np.random.Generator) -> Settings:
    """With about a quarter of the settings drawn again."""
    return settings | {name: value for name, value in process.draw(random).items() if random.random() < 0.25}


def _as_run(process: Process, settings: Settings) -> Settings:
    """One row for one recipe: places are ranks, and the settings of an unused step do not vary."""
    order, row = process.order(settings), dict[str, Any]()
    for name, values in process.parameters.items():
        number, kind = int(name.split()[0]), name.split()[1]
        if kind == "place":
            row[name] = order.index(number) if number in order else len(process.stages) / 2
        elif number in order or kind == "used":
            row[name] = settings[name]
        else:
            row[name] = values.nearest((values.low + values.high) / 2) if isinstance(values, Levels) else values[0]
    return row


PEERS: dict[str, Callable[[Process, list[Settings], list[float], int, int], list[Settings]]] = {
    "random": at_random,
    "tpe": tpe,
    "baybe": baybe,
}
