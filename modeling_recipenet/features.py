"""A recipe as one row of named columns, like the table that an engineer would write for a tree, and their scaler."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config_parts import Column
from .number_scale import LINEAR_SPREADS
from .share_columns import STATISTICS, ShareColumns
from .stored_format import CLS_ID, FIRST_OPERATION_ID

KNOTS = 12
_MOST_SPREADS = 1e9  # keeps a sum finite
_MOST_EXPONENT = 40.0  # likewise, on a log scale
_LINEAR_SPREADS = 2.0
_MOST_COMPRESSED = 20.0  # keeps an answer finite
_RANK_SCALE = 3.5  # gives evenly spread ranks a deviation of 1
_TIE_WIDTH = 0.01  # in spreads. A value that many recipes share is the middle of a ramp, so rounding cannot flip it.


class Slots(NamedTuple):
    """Recipes as slots in order, one for their own fields and one for each step, and the values in those."""

    head_ids: Tensor  # [slots]
    slot_recipe: Tensor  # [slots]
    value_slot: Tensor  # [values], and so are the rest
    value_ids: Tensor
    value_fields: Tensor
    numbers: Tensor
    piece_slot: Tensor  # [pieces], and so are the next two
    piece_ids: Tensor
    piece_shares: Tensor
    num_recipes: int


class Features(nn.Module):
    """Computes `columns`. It has no weights."""

    rows: Tensor  # [vocabulary]: a token's row of `members`. The first is for tokens that no column names.
    members: Tensor  # [rows, groups]: whether a token is in a group. The first group has every token.
    selectors: Tensor  # [4, selectors]: the head, group, earlier group and occurrence of the steps that one takes
    places: Tensor  # [fields]: a field's place among those that columns read, or one past the last
    sources: Tensor  # [2, columns]: each one's selector and place
    offsets: Tensor  # [columns], as are the log spreads
    log_spreads: Tensor

    def __init__(self, columns: Sequence[Column], vocab_size: int, num_fields: int) -> None:
        super().__init__()
        self.size, self._sizes = len(columns), (vocab_size, num_fields)
        self._by_statistic = {
            name: [index for index, column in enumerate(columns) if column["statistic"] == name]
            for name in ("count", "sum", "highest", "last")
        }
        self._order = [index for indices in self._by_statistic.values() for index in indices]
        self._columns = [columns[index] for index in self._order]
        shares = [index for index, column in enumerate(columns) if column["statistic"] in STATISTICS]
        heads = [head_id(columns[index]["operation"]) for index in shares]
        self.shares = ShareColumns([columns[index] for index in shares], heads, vocab_size) if shares else None
        self._order += shares
        for name, table in self._tables().items():
            self.register_buffer(name, torch.empty_like(table), persistent=False)

    def reset_parameters(self) -> None:
        for name, table in self._tables().items():
            self.get_buffer(name).copy_(table)
        if self.shares is not None:
            self.shares.reset_parameters()

    def _tables(self) -> dict[str, Tensor]:
        groups: dict[tuple[int, ...], int] = {(): 0}
        selectors: dict[tuple[int, ...], int] = {}
        fields: dict[int | None, int] = {}
        sources = []
        for column in self._columns:
            own, after = (
                groups.setdefault(tuple(t), len(groups)) for t in (column.get("tokens", ()), column.get("after", ()))
            )
            selector = head_id(column["operation"]), own, after, column.get("occurrence", 0)
            place = fields.setdefault(column.get("field"), len(fields))
            sources.append((selectors.setdefault(selector, len(selectors)), place))
        rows = {token: row for row, token in enumerate(sorted({token for group in groups for token in group}), 1)}
        members = torch.zeros(len(rows) + 1, len(groups), dtype=torch.bool)
        for index, group in enumerate(groups):
            members[[rows[token] for token in group] or slice(None), index] = True
        self._width, self._no_field = len(fields) + 1, fields.get(None, len(fields))
        return {
            "rows": torch.tensor([rows.get(token, 0) for token in range(self._sizes[0])]),
            "members": members,
            "selectors": torch.tensor(list(selectors), dtype=torch.long).view(-1, 4).T,
            "places": torch.tensor(
                [fields.get(field, len(fields)) for field in range(self._sizes[1])], dtype=torch.long
            ),
            "sources": torch.tensor(sources, dtype=torch.long).view(-1, 2).T,
            "offsets": torch.tensor([column.get("offset", 0) for column in self._columns], dtype=torch.float32),
            "log_spreads": torch.tensor([column.get("log_spread", 0) for column in self._columns], dtype=torch.float32),
        }

    def forward(self, slots: Slots) -> Tensor:
        """[recipes, columns] in float32, with numbers in their fields' spreads.

        A count or a sum of nothing is 0, and the highest or last of nothing is NaN.
        """
        numbers = self.offsets.new_zeros(len(slots.head_ids), self._width, dtype=torch.float32)
        has_field = torch.zeros_like(numbers, dtype=torch.bool)
        cells = slots.value_slot, self.places[slots.value_fields]
        numbers[cells], has_field[cells], has_field[:, self._no_field] = unscale(slots.numbers), True, True
        # Few slots are taken by any one column, so from here on only those pairs are worked on.
        slot, column = (self._select(slots)[:, self.sources[0]] & has_field[:, self.sources[1]]).nonzero().unbind(dim=1)
        values, cell = numbers[slot, self.sources[1][column]], column * slots.num_recipes + slots.slot_recipe[slot]

        from_zero, logs = values + self.offsets.float()[column], self.log_spreads.float()[column]
        amounts = torch.where(logs > 0, (from_zero * logs).clamp(-_MOST_EXPONENT, _MOST_EXPONENT).sinh(), from_zero)
        shape = len(self._columns), slots.num_recipes
        zeros, pairs = values.new_zeros(shape).flatten(), torch.arange(len(cell), device=cell.device)
        last = zeros.scatter_reduce(0, cell, pairs.float(), "amax")
        counts = zeros.index_add(0, cell, torch.ones_like(values))
        statistics = (
            counts,
            zeros.index_add(0, cell, amounts),
            (zeros + torch.nan).scatter_reduce(0, cell, values, "amax", include_self=False),
            F.pad(values, (0, 1), value=torch.nan)[torch.where(counts > 0, last.long(), len(cell))],
        )
        sizes = [len(indices) for indices in self._by_statistic.values()]
        parts = [found.view(shape).split(sizes)[i] for i, found in enumerate(statistics)]
        if self.shares is not None:
            owners = slots.head_ids[slots.piece_slot], slots.slot_recipe[slots.piece_slot]
            parts.append(self.shares(slots.piece_ids, slots.piece_shares, *owners, slots.num_recipes))
        return torch.cat(parts)[torch.tensor(self._order, dtype=torch.long, device=cell.device).argsort()].T

    def _select(self, slots: Slots) -> Tensor:
        """[slots, selectors]"""
        heads, recipes, every = (
            slots.head_ids,
            slots.slot_recipe,
            torch.arange(len(slots.head_ids), device=self.rows.device),
        )
        found = self.members[self.rows[torch.cat([heads, slots.value_ids, slots.piece_ids])]].float()
        owners = torch.cat([every, slots.value_slot, slots.piece_slot])
        has = found.new_zeros(len(heads), found.shape[1]).index_add(0, owners, found) > 0
        keys, order = (recipes * len(self.rows) + heads).sort(stable=True)
        place = order.argsort()
        from_start = (every + 1 - torch.searchsorted(keys, keys))[place, None]
        from_end = (every - torch.searchsorted(keys, keys, right=True))[place, None]
        head, group, earlier, occurrence = self.selectors
        is_placed = (occurrence == 0) | (occurrence == from_start) | (occurrence == from_end)
        return (heads[:, None] == head) & has[:, group] & has.roll(1, dims=0)[:, earlier] & is_placed


class Scaler(nn.Module):
    """Shows each column twice, at a size of about one: by its value, and by its rank among the training values."""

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

    def center_ranks(self, table: Tensor) -> None:
        self.mean_ranks += (
            self(table)[:, table.shape[1] :].sum(dim=0) / (~table.isnan()).sum(dim=0).clamp(min=1) / _RANK_SCALE
        ).round(decimals=2)

    def forward(self, table: Tensor) -> Tensor:
        """[recipes, 2 * columns] in float32. What is absent counts as typical."""
        standard = ((table - self.centers.float()) * self.slopes.float()).nan_to_num()
        knots = self.knots.float()
        passed = (standard[..., None] - knots[:, :-1] + _TIE_WIDTH / 2) / (knots.diff() + _TIE_WIDTH)
        ranks = _RANK_SCALE * (passed.clamp(0, 1).mean(dim=-1) - self.mean_ranks.float())
        return torch.cat([compress(standard), ranks * ~table.isnan()], dim=1)


def compress(values: Tensor) -> Tensor:
    """From spreads to a scale that is linear near the centre, and then logarithmic."""
    return _LINEAR_SPREADS * (values / _LINEAR_SPREADS).asinh()


def expand(values: Tensor) -> Tensor:
    return _LINEAR_SPREADS * (values.clamp(-_MOST_COMPRESSED, _MOST_COMPRESSED) / _LINEAR_SPREADS).sinh()


def unscale(numbers: Tensor) -> Tensor:
    """The tokenizer's `numbers`, in spreads from their fields' centres."""
    return (LINEAR_SPREADS * (numbers.float() / LINEAR_SPREADS).sinh()).clamp(-_MOST_SPREADS, _MOST_SPREADS)


def head_id(operation: int | None) -> int:
    """The token that heads the steps of this operation, or with None the recipe's own fields."""
    return CLS_ID if operation is None else FIRST_OPERATION_ID + operation
