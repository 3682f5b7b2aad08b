"""Aggregates of any size, as inputs of about one."""

import torch
from torch import Tensor, nn

from .embeddings import KNOTS

_LINEAR_SPREADS = 2.0
_MOST_COMPRESSED = 20.0  # keeps an answer finite
_RANK_SCALE = 3.5  # gives evenly spread ranks a deviation of 1
_TIE_WIDTH = 0.01  # in spreads. A value that many recipes share is the middle of a ramp, so rounding cannot flip it.
_ROUNDING = 1e-5


def compress(values: Tensor) -> Tensor:
    """From spreads to a scale that is linear near the centre, and then logarithmic."""
    return _LINEAR_SPREADS * (values / _LINEAR_SPREADS).asinh()


def expand(values: Tensor) -> Tensor:
    return _LINEAR_SPREADS * (values.clamp(-_MOST_COMPRESSED, _MOST_COMPRESSED) / _LINEAR_SPREADS).sinh()


class Views(nn.Module):
    """Shows each column twice: by its value, and by its rank among the training values."""

    centers: Tensor  # [columns], as are the slopes and the mean ranks
    slopes: Tensor  # one over the spread, or 0 for a column that never varied
    mean_ranks: Tensor
    knots: Tensor  # [columns, KNOTS] in spreads

    def __init__(self, columns: int) -> None:
        super().__init__()
        for name in "centers", "slopes", "mean_ranks":
            self.register_buffer(name, torch.empty(columns, dtype=torch.float32))
        self.register_buffer("knots", torch.empty(columns, KNOTS, dtype=torch.float32))

    def reset_parameters(self) -> None:
        for buffer in self.buffers():
            nn.init.zeros_(buffer)

    def fit(self, table: Tensor) -> None:
        low, high = table.nanquantile(torch.tensor([0.005, 0.995]), dim=0)  # a wild value must not set the scale
        tame = torch.where(low < high, table.clamp(low, high), table)
        self.centers = tame.nanmean(dim=0).nan_to_num()
        spreads = (tame - self.centers).square().nanmean(dim=0).sqrt()
        self.slopes = torch.where(spreads > _ROUNDING * (1 + self.centers.abs()), 1 / spreads, 0)
        standard = (table - self.centers) * self.slopes
        self.knots = standard.nanquantile(torch.linspace(0, 1, KNOTS), dim=0).T.nan_to_num().contiguous()
        # The extremes are single recipes' values, so only rough bounds are kept.
        self.knots[:, 0], self.knots[:, -1] = self.knots[:, 0].floor(), self.knots[:, -1].ceil()
        self.mean_ranks = self._ranks(standard).nanmean(dim=0).nan_to_num()

    def forward(self, table: Tensor) -> Tensor:
        """[batch, 2 * columns] in float32. What is absent counts as typical."""
        standard = ((table - self.centers.float()) * self.slopes.float()).nan_to_num()
        ranks = _RANK_SCALE * (self._ranks(standard) - self.mean_ranks.float())
        return torch.cat([compress(standard), ranks * ~table.isnan()], dim=1)

    def _ranks(self, standard: Tensor) -> Tensor:
        knots = self.knots.float()
        passed = (standard[..., None] - knots[:, :-1] + _TIE_WIDTH / 2) / (knots.diff() + _TIE_WIDTH)
        return passed.clamp(0, 1).mean(dim=-1)
