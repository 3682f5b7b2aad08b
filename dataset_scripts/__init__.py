"""One `datasets` builder a corpus, a simulated process, and the Arrow schema they share."""

from .loading import BUILDERS, load
from .schema import RECIPE_FEATURES
from .simulation import IRRELEVANT_FIELDS, YIELD_DRIVERS, YIELD_NOISE, expected_yield, simulate
from .splits import SPLITS, split_of

__all__ = [
    "BUILDERS",
    "IRRELEVANT_FIELDS",
    "RECIPE_FEATURES",
    "SPLITS",
    "YIELD_DRIVERS",
    "YIELD_NOISE",
    "expected_yield",
    "load",
    "simulate",
    "split_of",
]
