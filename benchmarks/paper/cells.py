"""A cell is one run of one method. Its key names all that decides its result."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from .protocols import SEARCH, TEST, VALIDATION


class Cell(NamedTuple):
    corpus: str
    protocol: str
    task: str
    method: str
    seed: int = 0
    iterations: int = 0  # none for a method with a schedule of its own
    rate: float = 0  # none where the search chooses it

    @property
    def key(self) -> str:
        budget = [f"{self.iterations} iterations"] * bool(self.iterations) + [f"rate {self.rate:g}"] * bool(self.rate)
        return ", ".join([self.corpus, self.protocol, self.task, self.method, *budget, f"seed {self.seed}"])

    @property
    def part(self) -> int:
        """Where the run is scored."""
        return VALIDATION if self.protocol == SEARCH else TEST


class Answers(NamedTuple):
    """What a trained method says of the cases that it is scored on."""

    probabilities: NDArray  # [cases, operations]
    notes: dict[str, Any]  # kept in the raw results
    embeddings: NDArray | None = None  # [cases, width]
