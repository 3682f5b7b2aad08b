"""The raw results, read by question. What was not measured is None or empty, never a guess."""

from statistics import fmean, median
from typing import Any

from .cells import Cell
from .methods import NETWORKS, PAPER_PRESET, TRANSFORMERS
from .plan import RATES, Plan
from .protocols import TASKS


class Findings:
    def __init__(self, plan: Plan, cells: dict[str, Any]) -> None:
        self.plan, self._cells = plan, cells

    def of(self, cell: Cell) -> dict[str, Any] | None:
        return self._cells.get(cell.key)

    def figures(self, corpus: str, protocol: str, task: str, method: str, name: str) -> list[float]:
        """One score, for each seed that has run."""
        return [run[name] for cell in self.plan.runs(corpus, protocol, task, method) if (run := self.of(cell))]

    def mean(self, corpus: str, protocol: str, task: str, method: str, name: str = "balanced_accuracy") -> float | None:
        figures = self.figures(corpus, protocol, task, method, name)
        return fmean(figures) if figures else None

    def has(self, corpus: str) -> bool:
        return any(self.of(cell) for cell in self.plan.cells() if cell.corpus == corpus)

    def trials(self, method: str) -> dict[float, float]:
        """The validation log-loss at each learning rate that the search tried."""
        return {rate: run["log_loss"] for rate in RATES if (run := self.of(self.plan.trial(method, rate)))}

    def turn_seconds(self) -> dict[str, dict[str, float]]:
        """For each task that was timed, each network's median turn."""
        timed = {task: turns for task in TASKS if (turns := self.of(self.plan.timing(task)))}
        return {task: {name: median(turns[name]["seconds"]) for name in NETWORKS} for task, turns in timed.items()}

    def time_ratio(self, task: str) -> tuple[str, float] | None:
        """The fastest Transformer baseline, and the `paper` preset's time as a share of its time."""
        if not (seconds := self.turn_seconds().get(task)):
            return None
        fastest = min(TRANSFORMERS, key=seconds.__getitem__)
        return fastest, seconds[PAPER_PRESET] / seconds[fastest]
