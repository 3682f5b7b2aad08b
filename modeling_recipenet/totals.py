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
from .stored_format import CLS_ID, FIRST_OPERATION_ID

STATISTICS = "sum", "highest", "last"
_MOST_SPREADS = 1e9  # keeps a sum finite
_FINEST = 1e-4  # in spreads


def summarize(numbers: Tensor, offsets: Tensor, groups: Tensor, size: int) -> Tensor:
    """[size, STATISTICS] for each group of scaled `numbers`, which are in the order of steps. NaN where it has none.

    The results are in the field's spreads. `offsets` are its centre in spreads, since a sum must count from zero.
    """
    values = unscale(numbers)
    empty, places = values.new_full((size,), torch.nan), torch.arange(len(values), device=values.device)
    last = groups.new_full((size,), len(values)).scatter_reduce(0, groups, places, "amax", include_self=False)
    statistics = (
        empty.scatter_reduce(0, groups, values + offsets.float(), "sum", include_self=False),
        empty.scatter_reduce(0, groups, values, "amax", include_self=False),
        F.pad(values, (0, 1), value=torch.nan)[last],
    )
    return torch.stack(statistics, dim=-1)


def unscale(numbers: Tensor) -> Tensor:
    """The tokenizer's `numbers`, in spreads from their fields' centres."""
    return (LINEAR_SPREADS * (numbers.float() / LINEAR_SPREADS).sinh()).clamp(-_MOST_SPREADS, _MOST_SPREADS)


def head_id(operation: int | None) -> int:
    """The token that heads the steps of this operation, or with None the recipe's own fields."""
    return CLS_ID if operation is None else FIRST_OPERATION_ID + operation


class Summaries(nn.Module):
    """The `STATISTICS` of some `numbers`, each with the indices of its "operation" and "field", and its "offset"."""

    columns: Tensor  # [head tokens, fields]: the entry that such a value belongs to, or one past the last
    offsets: Tensor  # [numbers + 1]

    def __init__(self, config: RecipeNetConfig, numbers: list[dict]) -> None:
        super().__init__()
        self.numbers = numbers
        shape = FIRST_OPERATION_ID + len(config.operations), len(config.field_sizes)
        self.register_buffer("columns", torch.empty(shape, dtype=torch.long), persistent=False)
        self.register_buffer("offsets", torch.empty(len(numbers) + 1, dtype=torch.float32), persistent=False)

    def reset_parameters(self) -> None:
        self.columns.fill_(len(self.numbers))
        for index, number in enumerate(self.numbers):
            self.columns[head_id(number["operation"]), number["field"]] = index
        self.offsets.copy_(torch.tensor([*(number["offset"] for number in self.numbers), 0]))

    def columns_of(self, batch: Packed) -> Tensor:
        return self.columns[batch.head_ids[batch.layout.value_slot], batch.value_fields]

    def forward(self, batch: Packed) -> Tensor:
        """[batch, numbers, STATISTICS]"""
        layout, width, columns = batch.layout, len(self.offsets), self.columns_of(batch)
        groups = layout.slot_recipe[layout.value_slot] * width + columns
        values = summarize(batch.numbers, self.offsets[columns], groups, len(layout.num_steps) * width)
        return values.unflatten(0, (-1, width))[:, :-1]


class Totals(nn.Module):
    """Embeds each statistic of `config.totals` as a number is embedded: a curve over its rank and a line."""

    knots: Tensor  # [totals, STATISTICS, KNOTS]

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        self.summaries = Summaries(config, config.totals)
        rows = len(config.totals) * len(STATISTICS) * (KNOTS + 1)
        # Totals tell recipes apart, so a model could learn its training recipes by them. They start at zero and are
        # shrunk, so that only those that keep helping grow.
        self.table = MemberTable(config.num_members, rows, config.hidden_size, std=0.0)
        self.register_buffer(
            "knots", torch.empty(len(config.totals), len(STATISTICS), KNOTS, dtype=torch.float32), persistent=False
        )

    def reset_parameters(self) -> None:
        self.knots.copy_(torch.tensor([total["knots"] for total in self.summaries.numbers]))

    def by_statistic(self) -> Tensor:
        """The weights that `config.number_shrinkage` pulls to zero, with a whole statistic in each row."""
        return self.table.weight.unflatten(1, (-1, KNOTS + 1)).flatten(2)

    def forward(self, batch: Packed) -> Tensor:
        """[members, batch, hidden]"""
        values, knots = self.summaries(batch)[..., None], self.knots.float()
        ranks = ((values - knots[..., :-1]) / knots.diff().clamp(min=_FINEST)).clamp(0, 1).mean(dim=-1, keepdim=True)
        ranks, passed = blur(ranks) if self.training else ranks, torch.arange(KNOTS - 1, device=knots.device)
        curve = (ranks * (KNOTS - 1) - passed).clamp(0, 1) - (1 - (passed + 0.5) / (KNOTS - 1))
        spread, center = torch.std_mean(knots[..., 1:-1], dim=-1, keepdim=True)
        line = ((values - center) / spread.clamp(min=_FINEST)).asinh()
        features = torch.cat([CURVE_SCALE * curve, line, torch.ones_like(line)], dim=-1)
        features = features.masked_fill(values.isnan() | (spread < _FINEST), 0)  # absent, or constant in training
        return features.flatten(1).to(self.table.weight.dtype) @ self.table.weight
