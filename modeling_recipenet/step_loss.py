"""What the step decoder is trained on. Each member has its own loss; the total is their mean for each slot."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .configuration_recipenet import MASKED_STEP, NEXT_STEP
from .errors import RecipeError
from .layers import take
from .states import Encoded, Packed
from .stored_format import FIRST_OPERATION_ID, MASK_ID

_IGNORED = -100
_ORDER_WEIGHT = 20.0
# How the extra question about a step is drawn.
_AS_NEXT_STEP = 0.4
_SHOWS_OPERATION = 0.7
_ASKS_OPERATION_ONLY = 0.2  # of the masked questions. It shows every field.
_SHOWS_VALUES = 0.4
_FIELD_SHOWS = 0.6  # in a step that shows values


def step_loss(decoder: Any, batch: Packed, encoded: Encoded, labels: Tensor | None) -> Tensor:
    """Every prefix and every mask, and for each step one more question in which a random part of it shows.

    `labels` are shaped like `input_ids`. A step whose operation is labelled -100 is context only, in every task.
    """
    indexing, tasks = batch.indexing, decoder.config.step_tasks
    is_scored = indexing.slot_step > 0
    if labels is not None:
        if labels.shape != (len(indexing.num_steps), indexing.length):
            raise RecipeError("The default preset's `labels` are shaped like `input_ids`. Reshape or omit them.")
        is_scored = is_scored & (labels.flatten()[indexing.head_index] != _IGNORED)
    own = torch.where(is_scored & (batch.head_ids >= FIRST_OPERATION_ID), batch.head_ids - FIRST_OPERATION_ID, _IGNORED)
    end = torch.where(indexing.finished, len(decoder.config.operations), _IGNORED)
    next_questions, masked_questions = decoder.questions(batch, encoded)
    losses = []
    if NEXT_STEP in tasks:
        following = own.roll(-1).index_copy(0, indexing.last_slot, end)
        losses.append(_cross_entropy(decoder.operation_logits(next_questions), following))
    if MASKED_STEP in tasks:
        losses.append(_cross_entropy(decoder.operation_logits(masked_questions)[..., :-1], own))

    next_share = _AS_NEXT_STEP if len(tasks) == 2 else float(NEXT_STEP in tasks)
    as_next = torch.rand(len(own), 1, device=own.device) < next_share
    questions = torch.where(as_next, next_questions.roll(1, dims=1), masked_questions)
    losses += _field_losses(decoder, questions, as_next[:, 0], batch, encoded, own, is_scored)
    return torch.stack(losses).sum() / (len(own) * len(questions))


def _field_losses(
    decoder: Any, questions: Tensor, as_next: Tensor, batch: Packed, encoded: Encoded, own: Tensor, is_scored: Tensor
) -> list[Tensor]:
    indexing, config, num_fields = batch.indexing, decoder.config, len(decoder.value_sizes)
    # Whether a field shows is drawn apart from whether it is there, so hidden ones teach presence without bias.
    draws = torch.rand(len(own), 2 + num_fields, device=own.device)
    shows_head = (draws[:, 0] < _SHOWS_OPERATION) & (batch.head_ids != MASK_ID)
    shows_all = (draws[:, 0] > 1 - _ASKS_OPERATION_ONLY) & ~as_next
    shows_values = (draws[:, 1] < _SHOWS_VALUES) | shows_all
    shown = ((draws[:, 2:] < _FIELD_SHOWS) & shows_values[:, None]) | shows_all[:, None]
    value_shown = shown[indexing.value_slot, batch.value_fields]
    heads, values = encoded.heads * shows_head[:, None], encoded.values * value_shown[:, None]
    states = decoder.read(decoder.reveal(questions, batch, heads, values, shows_values))

    asked, presence = ~shown & is_scored[:, None], decoder.presence(states).float()
    present = batch.has_field(num_fields).float().expand_as(presence)
    operation_loss = _cross_entropy(decoder.operations(states)[..., :-1], own.masked_fill(shows_head, _IGNORED))
    losses = [F.binary_cross_entropy_with_logits(presence, present, asked.float(), reduction="sum")]
    targets = (batch.value_ids - batch.first_ids).masked_fill(~asked[indexing.value_slot, batch.value_fields], _IGNORED)
    order_losses = []
    for field, logits, field_targets in _value_logits(decoder, states, batch, targets):
        losses.append(_cross_entropy(logits, field_targets))
        if field in config.numeric_fields:
            order_losses.append(_ORDER_WEIGHT * _ranked_probability_score(logits, field_targets))
    return [operation_loss, config.field_loss_weight * torch.stack(losses).sum(), *order_losses]


def _value_logits(decoder: Any, states: Tensor, batch: Packed, targets: Tensor) -> list[tuple[int, Tensor, Tensor]]:
    """For each field: logits over its own tokens, only for the steps that have it, and its targets."""
    indexing, sizes = batch.indexing, decoder.value_sizes
    counts = [count for _, count in indexing.field_runs]
    runs = zip(indexing.field_runs, indexing.value_slot.split(counts), targets.split(counts), strict=True)
    kept = [(field, slots, field_targets) for (field, _), slots, field_targets in runs if sizes[field]]
    if not kept:
        return []
    asking = take(states, torch.cat([slots for _, slots, _ in kept])).split([len(slots) for _, slots, _ in kept], dim=1)
    weights, biases = decoder.values.weight.split(sizes, dim=2), decoder.values.bias.split(sizes, dim=2)
    return [
        (field, torch.baddbmm(biases[field], field_states, weights[field]), field_targets)
        for (field, _, field_targets), field_states in zip(kept, asking, strict=True)
    ]


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """[members, n, classes] against [n], summed."""
    flat = logits.flatten(0, 1).float()
    return F.cross_entropy(flat, targets.repeat(len(logits)), ignore_index=_IGNORED, reduction="sum")


def _ranked_probability_score(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy does not know that bins are ordered. This does, and it too is lowest at the true distribution."""
    is_reached = torch.arange(logits.shape[-1], device=logits.device) >= targets[:, None]
    gaps = logits.float().softmax(dim=-1).cumsum(dim=-1) - is_reached.float()
    return (gaps.square().mean(dim=-1) * (targets != _IGNORED)).sum()
