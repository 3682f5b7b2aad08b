"""Figure 3's raw material: the time that each network takes to train on the same cases."""

from itertools import islice
from time import perf_counter, process_time
from typing import Any

from transformers import set_seed

from .cells import Cell
from .methods import NETWORKS
from .neural import SCHEDULE, training_steps
from .protocols import Split

TURNS = 5


def time_networks(split: Split, cell: Cell) -> dict[str, Any]:
    """The networks take turns of `cell.iterations`, so that a slow spell of the machine falls on all of them."""
    set_seed(cell.seed)
    whole = cell._replace(iterations=(1 + TURNS) * cell.iterations, rate=SCHEDULE.learning_rate)
    runs = {name: training_steps(build(split, cell.task), split, whole) for name, build in NETWORKS.items()}
    turns: dict[str, Any] = {name: {"seconds": [], "cpu_seconds": []} for name in runs}
    for turn in range(1 + TURNS):
        for name, steps in runs.items():
            start, cpu_start = perf_counter(), process_time()
            list(islice(steps, cell.iterations))
            if turn:  # the first warms up
                turns[name]["seconds"].append(perf_counter() - start)
                turns[name]["cpu_seconds"].append(process_time() - cpu_start)
    return turns
