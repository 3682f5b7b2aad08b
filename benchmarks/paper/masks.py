"""Dropout masks for long runs. torch draws each cell on its own, which takes a quarter of a Transformer's time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor


@contextmanager
def quick_masks(seed: int) -> Iterator[None]:
    """Within this block, four cells of a mask come from one random number. Their distribution is the same."""
    random = np.random.SFC64(seed)

    def draw(mask: Tensor, p: float = 0.5, *, generator: Any = None) -> Tensor:
        cells = random.random_raw(mask.numel() // 4 + 1).view(np.uint16)[: mask.numel()]
        return mask.copy_(torch.from_numpy((cells < round(p * 2**16)).view(np.uint8)).view(mask.shape))

    kernels = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings(action="ignore"):  # that a kernel is replaced
        kernels.impl("bernoulli_.float", draw, "CPU")
    try:
        yield
    finally:
        del kernels  # which puts torch's own back
