"""Cut examples into batches by their tokens, for training and for every kind of answer alike.

A batch is padded to its longest example, and attention runs over rows as wide as that one. So a batch's cost is set
by its longest example, and not by its number of tokens alone.
"""

import math

import numpy as np
from numpy.typing import NDArray

BATCH_TOKENS = 8192
_MAX_PADDING = 8  # times an example's own tokens, on average
_MAX_PAIRS = 2**24  # a batch's tokens times its longest example, which bounds the memory of attention
_SHORT = 512  # tokens. Up to here attention is cheap, and some padding costs less than a second pass.


def cut_by_tokens(lengths: NDArray) -> list[NDArray]:
    """The indices of the examples in order, about `BATCH_TOKENS` at a time."""
    count = min(len(lengths), math.ceil(lengths.sum() / BATCH_TOKENS))
    batches = cut_evenly(np.arange(len(lengths)), lengths, count) if count else []
    return [part for batch in batches for part in split_costly(batch, lengths)]


def cut_evenly(order: NDArray, lengths: NDArray, count: int) -> list[NDArray]:
    """`count` batches, none empty, of about equally many tokens. No example counts for more than a batch."""
    own, numbers = lengths[order], np.arange(1, count)
    tokens = np.cumsum(own.clip(max=max(_SHORT, own.sum() // count)))
    even = np.searchsorted(tokens, tokens[-1] * numbers / count, side="right")
    return np.split(order, numbers + np.maximum.accumulate(np.clip(even - numbers, 0, len(order) - count)))


def split_costly(batch: NDArray, lengths: NDArray) -> list[NDArray]:
    """The batch in order, in parts that are cheap to run. An example far longer than its mates is on its own."""
    own = lengths[batch]
    longest, tokens = int(own.max()), int(own.sum())
    free_cells = _MAX_PADDING * BATCH_TOKENS if longest <= _SHORT else 0
    if (len(batch) - 1) * longest > max(_MAX_PADDING * (tokens - longest), free_cells):
        cuts = [own.argmax(), own.argmax() + 1]
    elif len(batch) > 1 and longest > _SHORT and tokens * longest > _MAX_PAIRS:
        cuts = [len(batch) // 2]
    else:
        return [batch]
    return [piece for part in np.split(batch, cuts) if len(part) for piece in split_costly(part, lengths)]
