"""A campaign on a simulated process: ten random runs, which every method shares, and then ten batches of five."""

from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np

from .open_peers import PEERS
from .processes import BEST, Process, Settings, Steps

FIRST_RUNS, BATCH, BATCHES = 10, 5, 10
Searcher = Callable[[list[Steps], list[float], int], list[Steps]]  # from the runs and their results, with a seed


def search(process: Process, seed: int, start: Callable[[Process, list[Settings]], Searcher]) -> dict[str, Any]:
    """The distance is that of the best recipe run so far, without its noise."""
    random = np.random.default_rng([seed, 1])
    first = [process.draw(random) for _ in range(FIRST_RUNS)]
    runs, searcher, seconds = list(map(process.steps, first)), start(process, first), 0.0
    results = [process.measure(steps, random) for steps in runs]
    distances = [BEST - max(map(process.score, runs))]
    for batch in range(BATCHES):
        before = process_time()
        new = searcher(runs, results, BATCHES * seed + batch)
        seconds += process_time() - before
        runs, results = runs + new, results + [process.measure(steps, random) for steps in new]
        distances.append(BEST - max(map(process.score, runs)))
    return {"distance_by_batch": [round(distance, 2) for distance in distances], "seconds": round(seconds, 2)}


def peer_searcher(name: str, process: Process, first: list[Settings]) -> Searcher:
    tried = list(first)

    def searcher(runs: list[Steps], results: list[float], seed: int) -> list[Steps]:
        new = PEERS[name](process, tried, results, BATCH, seed)
        tried.extend(new)
        return list(map(process.steps, new))

    return searcher
