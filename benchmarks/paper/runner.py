"""Measures the cells that the raw results lack."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from time import perf_counter, process_time
from typing import Any

import numpy as np

from ..results_file import Results
from .cells import Cell
from .methods import ABLATIONS, METHODS, PAPER_PRESET
from .plan import RATES, TIMING, Plan
from .protocols import PROTOCOLS, Split
from .scores import class_scores
from .separation import map_path, measure_separation
from .timing import time_networks

_FIRST_RATES = 1e-3, 3e-3


class Runner:
    def __init__(self, plan: Plan, results: Results, load: Callable[[str], Mapping[str, Sequence[Any]]]) -> None:
        self.plan, self.results = plan, results
        self._split = lru_cache(1 + len(PROTOCOLS))(lambda corpus, protocol: Split(load(corpus), protocol))

    def run(self, cell: Cell) -> dict[str, Any]:
        return self.results.cell(cell.key, partial(self.measure, cell))

    def measure(self, cell: Cell) -> dict[str, Any]:
        split = self._split(cell.corpus, cell.protocol)
        if cell.method == TIMING:
            return time_networks(split, cell)
        settled = cell
        if cell.iterations and not cell.rate:
            method = PAPER_PRESET if cell.method in ABLATIONS else cell.method
            settled = cell._replace(rate=search_rate(lambda rate: self.run(self.plan.trial(method, rate))["log_loss"]))
        start, cpu_start = perf_counter(), process_time()
        answers = METHODS[cell.method](split, settled)
        found = {"seconds": round(perf_counter() - start, 1), "cpu_seconds": round(process_time() - cpu_start, 1)}
        found = class_scores(answers.probabilities, split, cell.task, cell.part) | found | answers.notes
        if answers.embeddings is not None and cell in self.plan.mapped(cell.task):
            operations = np.array(split.operations)[split.answers[split.cases(cell.task, cell.part)]]
            found |= measure_separation(answers.embeddings, operations, map_path(self.results.path.parent, cell))
        return found


def search_rate(loss_at: Callable[[float], float]) -> float:
    """Walk along `RATES` until the best rate has a worse one on each side. A run that diverged counts as the worst."""
    losses: dict[float, float] = {}
    waiting = set(_FIRST_RATES)
    while waiting:
        losses |= {rate: np.nan_to_num(loss_at(rate), nan=np.inf) for rate in sorted(waiting)}
        best = RATES.index(min(sorted(losses), key=losses.__getitem__))
        waiting = set(RATES[max(0, best - 1) : best + 2]) - losses.keys()
    return RATES[best]
