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
        self.config = config
        self.summaries = Summaries(config, config.shortcut["numbers"])
        self.size = len(STATISTICS) * len(config.shortcut["numbers"]) + len(config.shortcut["tallies"])
        for name, buffer in self._from_config().items():
            self.register_buffer(name, buffer, persistent=False)

    def reset_parameters(self) -> None:
        for name, buffer in self._from_config().items():
            self.get_buffer(name).copy_(buffer)

    def _from_config(self) -> dict[str, Tensor]:
        numbers, tallies = self.config.shortcut["numbers"], self.config.shortcut["tallies"]
        named = sorted({token for tally in tallies for token in tally["tokens"]})
        rows = torch.zeros(self.config.vocab_size, dtype=torch.long)
        rows[named] = torch.arange(1, len(named) + 1)
        members = torch.zeros(len(named) + 1, len(tallies), dtype=torch.bool)
        for index, tally in enumerate(tallies):
            members[rows[tally["tokens"]], index] = True
        return {
            "rows": rows,
            "members": members,
            "heads": torch.tensor([head_id(tally["operation"]) for tally in tallies], dtype=torch.long),
            "amounts": torch.tensor([tally.get("amount", len(numbers)) for tally in tallies], dtype=torch.long),
        }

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
