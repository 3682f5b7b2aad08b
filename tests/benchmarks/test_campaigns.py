"""The simulated processes reach the optimum that distances are measured from, and a campaign is scored as it ran."""

from functools import partial

import numpy as np
import pytest

from benchmarks.campaigns.open_search import peer_searcher, search
from benchmarks.campaigns.processes import BEST, PROCESSES


@pytest.mark.parametrize("process", PROCESSES.values(), ids=PROCESSES)
def test_a_process_peaks_at_its_stated_optimum(process):
    random = np.random.default_rng(0)
    population = [process.draw(random) for _ in range(200)]
    for _ in range(30):
        best = sorted(population, key=lambda settings: -process.score(process.steps(settings)))[:20]
        changes = (
            {name: new for name, new in process.draw(random).items() if random.random() < 0.2} for _ in range(200)
        )
        population = best + [best[number % 20] | change for number, change in enumerate(changes)]
    assert BEST - 1 < process.score(process.steps(best[0])) <= BEST


def test_methods_start_from_the_same_runs_and_never_lose_their_best():
    process = PROCESSES["ceramic"]
    at_random = search(process, 0, partial(peer_searcher, "random"))["distance_by_batch"]
    repeating = search(process, 0, lambda *_: lambda runs, results, seed: runs[:5])["distance_by_batch"]
    assert set(repeating) == {at_random[0]}
    assert at_random == sorted(at_random, reverse=True)
    assert at_random[-1] < at_random[0]
