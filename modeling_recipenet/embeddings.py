"""Tokens to vectors."""

import torch
from torch import Tensor, nn

from .configuration_recipenet import RecipeNetConfig
from .elements import PROPERTIES
from .layers import MemberTable, add_to, take
from .states import Packed
from .stored_format import FIRST_OPERATION_ID, UNKNOWN_ID

KNOTS = 12
CURVE_SCALE = 0.25  # a running sum would otherwise learn much faster than the other embeddings
_RANK_NOISE = 0.06  # in training, so that a curve cannot single out one recipe by its exact number
_HALF_FORGOTTEN = 4  # a category that this many groups use is read as unknown half of the time
_OPERATION_RATE = 0.005


class Rarity(nn.Module):
    """Trains the unknown embeddings: in training a token is sometimes read as unknown, and more often if it is rare."""

    rates: Tensor

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        self.register_buffer("rates", torch.empty(config.vocab_size))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.rates)

    def fit(self, config: RecipeNetConfig, category_counts: list[list[int]]) -> None:
        self.rates[FIRST_OPERATION_ID : FIRST_OPERATION_ID + len(config.operations)] = _OPERATION_RATE
        for unknown_id, counts in zip(config.first_value_ids, category_counts, strict=True):
            self.rates[unknown_id + 1 : unknown_id + 1 + len(counts)] = _HALF_FORGOTTEN / (
                _HALF_FORGOTTEN + torch.tensor(counts)
            )

    def forward(self, batch: Packed, members: int) -> Tensor:
        """The ids of the heads, then of the categories: [tokens], or in training [members, tokens]."""
        split = batch.indexing.num_categories
        token_ids = torch.cat([batch.head_ids, batch.value_ids[:split]])
        if not self.training:
            return token_ids
        unknown_ids = torch.cat([torch.full_like(batch.head_ids, UNKNOWN_ID), batch.first_ids[:split]])
        forgotten = torch.rand(members, len(token_ids), device=token_ids.device) < self.rates[token_ids]
        return torch.where(forgotten, unknown_ids, token_ids)


class Pieces(nn.Module):
    """Adds its pieces to a formula or a name. An element is its own vector plus one for its properties."""

    traits: Tensor  # [pieces, properties]; zero for the pieces of names

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        self.config = config
        members, width, size = config.num_members, config.hidden_size, sum(config.piece_sizes)
        # Own vectors start small, so that an element which training never had is what its properties make it.
        self.own = MemberTable(members, size, width, std=0.03)
        self.properties = MemberTable(members, PROPERTIES.shape[1], width, std=0.1)
        self.register_buffer("traits", torch.empty(size, PROPERTIES.shape[1]), persistent=False)

    def reset_parameters(self) -> None:
        for field, rows in enumerate(self.traits.split(self.config.piece_sizes)):
            rows.copy_(torch.tensor(PROPERTIES if field in self.config.formula_fields else 0))

    def forward(self, categories: Tensor, batch: Packed, dropout: float) -> Tensor:
        table = self.own.weight + self.traits.to(self.own.weight.dtype) @ self.properties.weight
        weights = batch.piece_shares.sqrt()[:, None].to(table.dtype)  # the root lets a dopant count
        weights = nn.functional.dropout(weights.expand(len(table), -1, -1), dropout, self.training)
        pieces = take(table, batch.piece_ids - self.config.first_piece_id) * weights
        return add_to(categories, batch.indexing.piece_value, pieces)


class Embeddings(nn.Module):
    """A category is its field's vector plus its own. A number is a curve over its rank plus a line over its value.

    The curve resolves where values are dense; the line keeps sums and extremes meaningful.
    """

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        members, width = config.num_members, config.hidden_size
        self.tokens = MemberTable(members, config.first_piece_id, width, std=0.3)
        self.fields = MemberTable(members, len(config.field_sizes), width, std=0.1)
        self.slopes = MemberTable(members, len(config.field_sizes), width, std=0.1)
        self.curves = MemberTable(members, len(config.field_sizes) * KNOTS, width, std=0.1)
        self.rarity = Rarity(config)
        self.pieces = Pieces(config) if config.piece_sizes else None

    def forward(self, batch: Packed, piece_dropout: float = 0) -> tuple[Tensor, Tensor]:
        """[members, slots, hidden] for the heads and [members, values, hidden] for the values."""
        members, split = len(self.tokens.weight), batch.indexing.num_categories
        heads, categories = self.tokens(self.rarity(batch, members)).split([len(batch.head_ids), split], dim=1)
        if self.pieces is not None:
            categories = self.pieces(categories, batch, piece_dropout)
        numbers = self._numbers(batch.value_fields[split:], batch.numbers[split:], batch.ranks[split:])
        return heads, torch.cat([categories, numbers], dim=1) + self.fields(batch.value_fields)

    def _numbers(self, fields: Tensor, numbers: Tensor, ranks: Tensor) -> Tensor:
        # Knots are running sums, so that neighbouring values start out alike and learn from each other.
        knots = self.curves.weight.unflatten(1, (self.fields.weight.shape[1], KNOTS)).cumsum(dim=2)
        knots = (knots - knots.mean(dim=2, keepdim=True)).flatten(1, 2) * CURVE_SCALE
        if self.training:
            ranks = (ranks + _RANK_NOISE * torch.randn_like(ranks)).clamp(0, 1)
        position = ranks * (KNOTS - 1)
        below = position.long().clamp(max=KNOTS - 2)
        index = fields * KNOTS + below
        curve = take(knots, index).lerp(take(knots, index + 1), (position - below)[:, None].to(knots.dtype))
        return curve.addcmul(self.slopes(fields), numbers[:, None].to(knots.dtype))
