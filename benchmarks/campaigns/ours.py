"""RecipeNet in a replay and in an open search, through `propose` with its defaults."""

import warnings
from dataclasses import dataclass, field
from typing import Any

from recipenet import propose
from recipenet.proposing import Proposal

from .open_search import BATCH as SEARCH_BATCH
from .open_search import Searcher
from .pools import BATCH, Pool
from .processes import Levels, Process, Settings, Steps


@dataclass
class Ours:
    """One campaign. It keeps what each proposal promised, to be checked against what came of it."""

    promises: list[tuple[Proposal, float]] = field(default_factory=list)  # each with the best result at the time
    results: list[float] = field(default_factory=list)

    def pick(self, pool: Pool, runs: list[int], rest: list[int], seed: int) -> list[int]:
        recipes, among = [pool.recipes[run] for run in runs], [pool.recipes[other] for other in rest]
        proposals = self._propose(recipes, pool.values[runs].tolist(), among=among, count=BATCH, seed=seed)
        picks = [rest[proposal.index] for proposal in proposals if proposal.index is not None]
        self.results += pool.values[picks].tolist()
        return picks

    def searcher(self, process: Process, first: list[Settings]) -> Searcher:
        """It is given the peers' ranges. Which steps may be added, dropped or moved, it must see in the runs."""
        vary = {
            f"{stage.operation}.{name}": "{} to {} by {}".format(*values) if isinstance(values, Levels) else values
            for stage in process.stages
            for name, values in stage.fields.items()
        }

        def search(runs: list[Steps], results: list[float], seed: int) -> list[Steps]:
            self.results = results[len(first) :]
            seen = {step["operation"] for steps in runs for step in steps}
            given = {name: values for name, values in vary.items() if name.partition(".")[0] in seen}
            proposals = self._propose([{"steps": s} for s in runs], results, vary=given, count=SEARCH_BATCH, seed=seed)
            return [proposal.recipe["steps"] for proposal in proposals]

        return search

    def kept_promises(self) -> dict[str, Any]:
        """For the proposals with a known result: how many lay in their intervals, and each chance with whether it
        came true."""
        checked = [(*promise, result) for promise, result in zip(self.promises, self.results, strict=False)]
        checked = [entry for entry in checked if entry[0].predictions]
        intervals = [(proposal.predictions["result"], result) for proposal, _, result in checked]
        return {
            "inside": sum(own.low <= result <= own.high for own, result in intervals),
            "chances": " ".join(f"{proposal.chance:.2f}" for proposal, _, _ in checked),
            "came_true": "".join(str(int(result > best)) for _, best, result in checked),
        }

    def _propose(self, recipes: list[dict[str, Any]], results: list[float], **options: Any) -> list[Proposal]:
        runs = [recipe | {"outcomes": {"result": result}} for recipe, result in zip(recipes, results, strict=True)]
        with warnings.catch_warnings(action="ignore"):
            proposals = propose(runs, maximize="result", **options)
        self.promises += [(proposal, max(results)) for proposal in proposals]
        return proposals
