"""A recipe as one row of numbers, like the table that an engineer would write for a tree."""

import torch
from torch import Tensor, nn

from .configuration_recipenet import RecipeNetConfig
from .encoded import Packed
from .totals import STATISTICS, Summaries, head_id, unscale


class Aggregates(nn.Module):
    """The statistics of each of `config.shortcut["numbers"]`, then a tally for each of its `"tallies"`.

    A tally runs over the steps of one operation, or those among them with one of a group of categories. It counts
    them, or adds up one of their numbers: the grams of all malts that are called "chocolate".
    """

    rows: Tensor  # [vocabulary]: a token's row of `members`. The first is for tokens that no tally names.
    members: Tensor  # [rows, tallies]: whether a tally takes a step that has this token
    heads: Tensor  # [tallies]: the operation that such a step must have
    amounts: Tensor  # [tallies]: which of the numbers is added up, or one past the last to count

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        numbers, self.tallies = config.shortcut["numbers"], config.shortcut["tallies"]
        self.summaries = Summaries(config, numbers)
        self.size = len(STATISTICS) * len(numbers) + len(self.tallies)
        self.named = sorted({token for tally in self.tallies for token in tally["tokens"]})
        for name, size in ("rows", config.vocab_size), ("heads", len(self.tallies)), ("amounts", len(self.tallies)):
            self.register_buffer(name, torch.empty(size, dtype=torch.long), persistent=False)
        members = torch.empty(len(self.named) + 1, len(self.tallies), dtype=torch.bool)
        self.register_buffer("members", members, persistent=False)

    def reset_parameters(self) -> None:
        self.rows.zero_()
        self.rows[self.named] = torch.arange(1, len(self.named) + 1, device=self.rows.device)
        self.members.zero_()
        for index, tally in enumerate(self.tallies):
            self.members[self.rows[tally["tokens"]], index] = True
            self.heads[index] = head_id(tally["operation"])
            self.amounts[index] = tally.get("amount", len(self.summaries.numbers))

    def forward(self, batch: Packed) -> Tensor:
        """[batch, columns] in float32. A sum of nothing is 0, and the highest or last of nothing is NaN."""
        statistics = self.summaries(batch)
        statistics = torch.cat([statistics[..., :1].nan_to_num(), statistics[..., 1:]], dim=-1)
        return torch.cat([statistics.flatten(1), self._tally(batch)], dim=1)

    def _tally(self, batch: Packed) -> Tensor:
        layout, offsets, slots = batch.layout, self.summaries.offsets.float(), len(batch.head_ids)
        tokens = torch.cat([batch.head_ids, batch.value_ids[: layout.num_categories]])
        found = self.members[self.rows[tokens]].float()
        taken = found.new_zeros(slots, len(self.heads)).index_add(0, layout.token_slot[: len(tokens)], found)

        columns = self.summaries.columns_of(batch)
        amounts = offsets.new_zeros(slots, len(offsets))
        amounts[layout.value_slot, columns] = unscale(batch.numbers) + offsets[columns]
        amounts[:, -1] = 1
        by_step = (taken > 0) * (batch.head_ids[:, None] == self.heads) * amounts[:, self.amounts]
        return by_step.new_zeros(len(layout.num_steps), len(self.heads)).index_add(0, layout.slot_recipe, by_step)
