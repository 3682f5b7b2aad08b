"""Predicts a step from the states on either side of it, and from whichever of its own fields are visible."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_recipenet import MASKED_STEP, NEXT_STEP, RecipeNetConfig
from .embeddings import X
from .encoded import Encoded, Packed
from .layers import MemberLinear, MemberTable, add_to, log_mean_probability, take
from .stored_format import FIRST_OPERATION_ID, MASK_ID

IGNORED = -100


class StepDecoder(nn.Module):
    """Answers for every slot at once. A question is a sum of parts, [members, slots, 2 * hidden], that `read` gates.

    `next_questions` are about the step after each slot. `masked_questions` are about each slot's own step.
    """

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        self.config = config
        members, width = config.num_members, config.hidden_size
        self.before = MemberLinear(members, width, 2 * width)
        self.after = MemberLinear(members, width, 2 * width)
        self.visible = MemberLinear(members, width, 2 * width)
        # Stand-ins for: nothing known after the step; a step that shows no value; one that shows some.
        self.marks = MemberTable(members, 3, 2 * width, std=0.1)
        self.operations = MemberLinear(members, width, len(config.operations) + 1, is_output=True)
        self.presence = MemberLinear(members, width, len(config.field_sizes), is_output=True)
        self.value_sizes = [size if index in config.step_fields else 0 for index, size in enumerate(config.field_sizes)]
        self.values = MemberLinear(members, width, sum(self.value_sizes), is_output=True)

    def questions(self, batch: Packed, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """What follows each slot, and what each slot is. The second means nothing for slot 0."""
        assert encoded.directions is not None
        layout = batch.layout
        forward, backward = encoded.directions.chunk(2, dim=1)
        before, unknown_after = self.before(forward), self.marks.weight[:, :1]
        slot, recipe = torch.arange(len(layout.slot_step), device=forward.device), layout.slot_recipe
        # After the last step comes the backward pass's first state if the recipe is finished, and else nothing.
        after_last = torch.where(layout.finished, layout.first_slot, len(slot))[recipe]
        after_index = torch.where(layout.slot_step == layout.num_steps[recipe], after_last, slot + 1)
        after = take(torch.cat([self.after(backward), unknown_after.to(before.dtype)], dim=1), after_index)
        return before + unknown_after, before.roll(1, dims=1) + after

    def reveal(self, questions: Tensor, batch: Packed, heads: Tensor, values: Tensor, shows_values: Tensor) -> Tensor:
        """Add what a step shows of itself. What it hides is zero in `heads` and `values`."""
        shown = self.visible(add_to(heads, batch.layout.value_slot, values))
        return questions + shown + self.marks(1 + shows_values.long())

    def operation_logits(self, questions: Tensor) -> Tensor:
        """[members, slots, operations + 1]; the last class is the end of the recipe."""
        return self.operations(F.glu(questions))

    def next_operation(self, batch: Packed, encoded: Encoded) -> Tensor:
        """[members, batch, operations + 1]: what follows each recipe."""
        return self.operation_logits(take(self.questions(batch, encoded)[0], batch.layout.last_slot))

    def score_steps(self, batch: Packed, encoded: Encoded) -> dict[str, Tensor]:
        """Log-probabilities of every next step and every masked step."""
        following, own = map(self.operation_logits, self.questions(batch, encoded))
        return {
            NEXT_STEP: batch.layout.by_recipe(log_mean_probability(following)),
            MASKED_STEP: batch.layout.by_recipe(log_mean_probability(own[..., :-1]))[:, 1:],
        }

    def fill(self, batch: Packed, encoded: Encoded) -> tuple[Callable[[Tensor, int | None], Tensor], Tensor]:
        """Given all that is visible: a function from slots and a field (None for the operation) to members' logits,
        and the probability [slots, fields] that each field is present."""
        _, questions = self.questions(batch, encoded)
        is_known = batch.head_ids != MASK_ID
        shows_values = torch.zeros_like(is_known).index_fill(0, batch.layout.value_slot, True)
        revealed = self.reveal(questions, batch, encoded.heads * is_known[:, None], encoded.values, shows_values)
        states = F.glu(revealed)

        def predict(slots: Tensor, field: int | None) -> Tensor:
            if field is None:
                return self.operation_logits(take(torch.where(shows_values[:, None], revealed, questions), slots))[..., :-1]
            return self.values(take(states, slots)).split(self.value_sizes, dim=-1)[field]

        shown = self._has_field(batch)
        return predict, self.presence(states).float().sigmoid().mean(dim=0).masked_fill(shown, 1)

    def _has_field(self, batch: Packed) -> Tensor:
        """[slots, fields]"""
        absent = batch.head_ids.new_zeros(len(batch.head_ids), len(self.value_sizes), dtype=torch.bool)
        return absent.index_put((batch.layout.value_slot, batch.value_fields), absent.new_ones(()))

    def targets(self, batch: Packed) -> tuple[Tensor, Tensor]:
        """[slots] each: the class that follows each slot, and each slot's own."""
        layout = batch.layout
        own = (batch.head_ids - FIRST_OPERATION_ID).masked_fill(batch.head_ids < FIRST_OPERATION_ID, IGNORED)
        end = torch.where(layout.finished, len(self.config.operations), IGNORED)
        return own.roll(-1).index_copy(0, layout.last_slot, end), own

    def loss(self, batch: Packed, encoded: Encoded, labels: None = None) -> Tensor:
        """Every prefix and every mask, and for each step one more question in which a random part of it shows."""
        following, own = self.targets(batch)
        next_questions, masked_questions = self.questions(batch, encoded)
        tasks, total = self.config.step_tasks, encoded.steps.new_zeros((), dtype=torch.float32)
        if NEXT_STEP in tasks:
            total = total + _cross_entropy(self.operation_logits(next_questions), following).sum()
        if MASKED_STEP in tasks:
            total = total + _cross_entropy(self.operation_logits(masked_questions)[..., :-1], own).sum()
        next_share = X("NSH", 0.4) if len(tasks) == 2 else float(NEXT_STEP in tasks)
        as_next = torch.rand(len(own), 1, device=own.device) < next_share
        questions = torch.where(as_next, next_questions.roll(1, dims=1), masked_questions)
        total = total + X("SIDE", 0.5) * self._field_loss(questions, batch, encoded, own)
        return total / (len(own) * len(questions))

    def _field_loss(self, questions: Tensor, batch: Packed, encoded: Encoded, own: Tensor) -> Tensor:
        layout, device = batch.layout, own.device
        is_step, num_fields = layout.slot_step > 0, len(self.value_sizes)
        # Whether a field shows is drawn apart from whether it is there, so hidden ones teach presence without bias.
        shows_values = torch.rand(len(own), device=device) < X("SHOWV", 0.4)
        shown = (torch.rand(len(own), num_fields, device=device) < 0.6) & shows_values[:, None]
        shows_head = (torch.rand(len(own), device=device) < X("SHOWH", 0.7)) & (batch.head_ids != MASK_ID)
        value_shown = shown[layout.value_slot, batch.value_fields]
        heads, values = encoded.heads * shows_head[:, None], encoded.values * value_shown[:, None]
        states = F.glu(self.reveal(questions, batch, heads, values, shows_values))

        total = _cross_entropy(self.operations(states)[..., :-1], own.masked_fill(shows_head, IGNORED)).sum()
        present = self._has_field(batch)
        logits = self.presence(states).float()
        asked = (~shown & is_step[:, None]).float()
        total = total + F.binary_cross_entropy_with_logits(logits, present.float().expand_as(logits), asked, reduction="sum")

        targets = (batch.value_ids - batch.first_ids).masked_fill(value_shown | ~is_step[layout.value_slot], IGNORED)
        weights, biases = self.values.weight.split(self.value_sizes, dim=2), self.values.bias.split(self.value_sizes, dim=2)
        counts = [count for _, count in layout.field_runs]
        runs = [run for run in zip(layout.field_runs, layout.value_slot.split(counts), targets.split(counts), strict=True) if self.value_sizes[run[0][0]]]
        if not runs:
            return total
        asking = take(states, torch.cat([slots for _, slots, _ in runs])).split([count for (_, count), _, _ in runs], dim=1)
        for ((field, _), _, field_targets), field_states in zip(runs, asking, strict=True):
            total = total + _cross_entropy(torch.baddbmm(biases[field], field_states, weights[field]), field_targets).sum()
        return total


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """[members, n, classes] against [n]."""
    return F.cross_entropy(logits.flatten(0, 1).float(), targets.repeat(len(logits)), ignore_index=IGNORED, reduction="sum")
