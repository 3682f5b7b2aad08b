"""The columns of formulas: the share of some elements, and the mean of a property over them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .config_parts import Column

STATISTICS = "share", "mean"


class ShareColumns(nn.Module):
    """It has no weights."""

    rows: Tensor  # [vocabulary]: a token's row of `amounts`. The first is for tokens that no column names.
    amounts: Tensor  # [rows, 2, columns]: what a piece adds to a column's sum, and to what a mean is divided by
    heads: Tensor  # [columns], as is `is_mean`
    is_mean: Tensor

    def __init__(self, columns: Sequence[Column], heads: Sequence[int], vocab_size: int) -> None:
        super().__init__()
        self._columns, self._heads, self._vocab_size = columns, heads, vocab_size
        for name, table in self._tables().items():
            self.register_buffer(name, torch.empty_like(table), persistent=False)

    def reset_parameters(self) -> None:
        for name, table in self._tables().items():
            self.get_buffer(name).copy_(table)

    def _tables(self) -> dict[str, Tensor]:
        rows = {token: row for row, token in enumerate(sorted({t for own in self._columns for t in own["tokens"]}), 1)}
        amounts = torch.zeros(len(rows) + 1, 2, len(self._columns), dtype=torch.float32)
        for index, column in enumerate(self._columns):
            own = [rows[token] for token in column["tokens"]]
            amounts[own, 0, index], amounts[own, 1, index] = amounts.new_tensor(column.get("weights", 1)), 1
        return {
            "rows": torch.tensor([rows.get(token, 0) for token in range(self._vocab_size)]),
            "amounts": amounts,
            "heads": torch.tensor(self._heads),
            "is_mean": torch.tensor([column["statistic"] == "mean" for column in self._columns]),
        }

    def forward(self, ids: Tensor, shares: Tensor, heads: Tensor, recipes: Tensor, num_recipes: int) -> Tensor:
        """[columns, recipes] in float32, from each piece's id, share, head token and recipe. A mean of none is NaN."""
        named = self.rows[ids].nonzero()[:, 0]
        weights = shares[named, None].float() * (heads[named, None] == self.heads)
        parts = self.amounts[self.rows[ids[named]]].float() * weights[:, None]
        sums, totals = parts.new_zeros(num_recipes, *parts.shape[1:]).index_add(0, recipes[named], parts).unbind(dim=1)
        return torch.where(self.is_mean, sums / totals, sums).T
