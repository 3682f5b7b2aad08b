"""A row of the benchmark, and the two ways to time one. All times are CPU seconds."""

import gc
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from tempfile import TemporaryFile
from time import process_time
from typing import Any, NamedTuple

_TURNS = 5
_ENOUGH_SECONDS = 1.5


class Case(NamedTuple):
    interface: str
    size: str
    floor: str  # what it is compared with
    measure: Callable[[], list[float]]  # the interface's time and the floor's


def warm(*calls: Callable[[], Any]) -> list[float]:
    """The best of a few turns each. They take turns, so that a busy machine slows them alike."""

    def once(call: Callable[[], Any]) -> float:
        start, _result = process_time(), call()  # freeing the result is not timed
        return process_time() - start

    gc.collect()
    turns: list[list[float]] = []
    while len(turns) < _TURNS and sum(map(sum, turns)) < _ENOUGH_SECONDS:
        turns.append([once(call) for call in calls])
    return [round(min(times), 5) for times in zip(*turns, strict=True)]


def cold(*words: Any, statuses: tuple[int, ...] = (0,), until: str | None = None) -> float:
    """Python in a new process, to its end or `until` it prints that text."""
    command = [sys.executable, *map(str, words)]
    # As in an installation, bytecode is kept.
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": ""}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)  # os.times counts in ticks, and Python starts within one
    with TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment) as process:
            is_reached = any(until is not None and until in line for line in process.stdout or ())
            if is_reached:
                process.terminate()
        if not (is_reached if until else process.returncode in statuses):
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read()}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 3)
