"""What a recipe's repeated steps come to: all the malt, the hottest firing, the last reading.

From a few hundred recipes, a curve over such a total is learned better when the total is given.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_recipenet import RecipeNetConfig
from .embeddings import CURVE_SCALE, KNOTS, blur
from .encoded import Packed
from .layers import MemberTable
from .number_scale import LINEAR_SPREADS
from .stored_format import FIRST_OPERATION_ID

STATISTICS = "sum", "highest", "last"
_MOST_SPREADS = 1e9  # keeps a sum finite
_FINEST = 1e-4  # in spreads


def summarize(numbers: Tensor, offsets: Tensor, groups: Tensor, size: int) -> Tensor:
    """[size, STATISTICS] for each group of scaled `numbers`, which are in the order of steps. NaN where it has none.

    The results are in the field's spreads. `offsets` are its centre in spreads, since a sum must count from zero.
    """
    values = (LINEAR_SPREADS * (numbers.float() / LINEAR_SPREADS).sinh()).clamp(-_MOST_SPREADS, _MOST_SPREADS)
    empty, places = values.new_full((size,), torch.nan), torch.arange(len(values), device=values.device)
    last = groups.new_full((size,), len(values)).scatter_reduce(0, groups, places, "amax", include_self=False)
    statistics = (
        empty.scatter_reduce(0, groups, values + offsets.float(), "sum", include_self=False),
        empty.scatter_reduce(0, groups, values, "amax", include_self=False),
        F.pad(values, (0, 1), value=torch.nan)[last],
    )
    return torch.stack(statistics, dim=-1)


class Totals(nn.Module):
    """Embeds each statistic of `config.totals` as a number is embedded: a curve over its rank and a line."""

    columns: Tensor  # [head tokens, fields]: the total that such a value belongs to, or one past the last
    offsets: Tensor  # [totals + 1]
    knots: Tensor  # [totals, STATISTICS, KNOTS]

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        self.config = config
        rows = len(config.totals) * len(STATISTICS) * (KNOTS + 1)
        # Totals tell recipes apart, so a model could learn its training recipes by them. They start at zero and are
        # shrunk, so that only those that keep helping grow.
        self.table = MemberTable(config.num_members, rows, config.hidden_size, std=0.0)
        for name, buffer in self._from_config().items():
            self.register_buffer(name, buffer, persistent=False)

    def reset_parameters(self) -> None:
        for name, buffer in self._from_config().items():
            self.get_buffer(name).copy_(buffer)

    def number_tables(self) -> list[Tensor]:
        """As `Embeddings.number_tables`, with a whole statistic in each row."""
        return [self.table.weight.unflatten(1, (-1, KNOTS + 1)).flatten(2)]

    def _from_config(self) -> dict[str, Tensor]:
        config, totals = self.config, self.config.totals
        columns = torch.full((FIRST_OPERATION_ID + len(config.operations), len(config.field_sizes)), len(totals))
        for index, total in enumerate(totals):
            columns[FIRST_OPERATION_ID + total["operation"], total["field"]] = index
        offsets, knots = [*(total["offset"] for total in totals), 0], [total["knots"] for total in totals]
        return {
            "columns": columns,
            "offsets": torch.tensor(offsets, dtype=torch.float32),
            "knots": torch.tensor(knots, dtype=torch.float32),
        }

    def forward(self, batch: Packed) -> Tensor:
        """[members, batch, hidden]"""
        layout, width = batch.layout, len(self.offsets)
        columns = self.columns[batch.head_ids[layout.value_slot], batch.value_fields]
        groups = layout.slot_recipe[layout.value_slot] * width + columns
        values = summarize(batch.numbers, self.offsets[columns], groups, len(layout.num_steps) * width)
        values = values.unflatten(0, (-1, width))[:, :-1, :, None]

        knots = self.knots.float()
        ranks = ((values - knots[..., :-1]) / knots.diff().clamp(min=_FINEST)).clamp(0, 1).mean(dim=-1, keepdim=True)
        ranks, passed = blur(ranks) if self.training else ranks, torch.arange(KNOTS - 1, device=knots.device)
        curve = (ranks * (KNOTS - 1) - passed).clamp(0, 1) - (1 - (passed + 0.5) / (KNOTS - 1))
        spread, center = torch.std_mean(knots[..., 1:-1], dim=-1, keepdim=True)
        line = ((values - center) / spread.clamp(min=_FINEST)).asinh()
        features = torch.cat([CURVE_SCALE * curve, line, torch.ones_like(line)], dim=-1)
        features = features.masked_fill(values.isnan() | (spread < _FINEST), 0)  # absent, or constant in training
        return features.flatten(1).to(self.table.weight.dtype) @ self.table.weight
