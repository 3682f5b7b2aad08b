"""Predicts a step from the states on either side of it, and from whichever of its own fields are visible."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .configuration_recipenet import MASKED_STEP, NEXT_STEP, RecipeNetConfig
from .layers import FeedForward, MemberLinear, MemberTable, add_to, gate, log_mean_probability, take
from .states import Encoded, Packed
from .step_loss import step_loss
from .stored_format import MASK_ID


class StepDecoder(nn.Module):
    """Answers for every slot at once. A question is a sum of parts, [members, slots, 2 * hidden], that `read` gates."""

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        self.config = config
        members, width = config.num_members, config.hidden_size
        self.before = MemberLinear(members, width, 2 * width)
        self.after = MemberLinear(members, width, 2 * width)
        self.visible = MemberLinear(members, width, 2 * width)
        # Stand-ins for: nothing known after the step; a step that shows no value; one that shows some.
        self.marks = MemberTable(members, 3, 2 * width, std=0.1)
        self.feed_forward = FeedForward(members, width, config.intermediate_size)
        self.operations = MemberLinear(members, width, len(config.operations) + 1, is_output=True)
        self.presence = MemberLinear(members, width, len(config.field_sizes), is_output=True)
        self.value_sizes = [size if index in config.step_fields else 0 for index, size in enumerate(config.field_sizes)]
        self.values = MemberLinear(members, width, sum(self.value_sizes), is_output=True)

    def questions(self, batch: Packed, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """What follows each slot, and what each slot is. The second means nothing for slot 0."""
        assert encoded.directions is not None
        indexing = batch.indexing
        forward, backward = encoded.directions.chunk(2, dim=1)
        before, unknown_after = self.before(forward), self.marks.weight[:, :1]
        slot, recipe = torch.arange(len(indexing.slot_step), device=forward.device), indexing.slot_recipe
        # After the last step comes the backward pass's first state if the recipe is finished, and else nothing.
        after_last = torch.where(indexing.finished, indexing.first_slot, len(slot))[recipe]
        after_index = torch.where(indexing.slot_step == indexing.num_steps[recipe], after_last, slot + 1)
        after = take(torch.cat([self.after(backward), unknown_after.to(before.dtype)], dim=1), after_index)
        return before + unknown_after, before.roll(1, dims=1) + after

    def reveal(self, questions: Tensor, batch: Packed, heads: Tensor, values: Tensor, shows_values: Tensor) -> Tensor:
        """Add what a step shows of itself. What it hides is zero in `heads` and `values`."""
        return self.show(questions, add_to(heads, batch.indexing.value_slot, values), shows_values)

    def show(self, questions: Tensor, shown: Tensor, shows_values: Tensor) -> Tensor:
        """As `reveal`, for any choice of questions: `shown` is the sum of the embeddings that each one sees."""
        return questions + self.visible(shown) + self.marks(1 + shows_values.long())

    def read(self, questions: Tensor) -> Tensor:
        """[members, slots, hidden]: the states that the output layers read."""
        states = gate(questions)
        return states + self.feed_forward(states)

    def operation_logits(self, questions: Tensor) -> Tensor:
        """[members, slots, operations + 1]; the last class is the end of the recipe."""
        return self.operations(self.read(questions))

    def value_logits(self, states: Tensor, field: int) -> Tensor:
        """[members, n, the field's value tokens], from the states that `read` gives."""
        own = slice(start := sum(self.value_sizes[:field]), start + self.value_sizes[field])
        return torch.baddbmm(self.values.bias[..., own], states, self.values.weight[..., own])

    def next_operation(self, batch: Packed, encoded: Encoded) -> Tensor:
        """[members, batch, operations + 1]: what follows each recipe."""
        return self.operation_logits(take(self.questions(batch, encoded)[0], batch.indexing.last_slot))

    def score_steps(self, batch: Packed, encoded: Encoded) -> dict[str, Tensor]:
        """Log-probabilities of every next step and every masked step."""
        following, own = map(self.operation_logits, self.questions(batch, encoded))
        return {
            NEXT_STEP: batch.indexing.by_recipe(log_mean_probability(following)),
            MASKED_STEP: batch.indexing.by_recipe(log_mean_probability(own[..., :-1]))[:, 1:],
        }

    def fill(self, batch: Packed, encoded: Encoded) -> tuple[Callable[[Tensor, int | None], Tensor], Tensor]:
        """Given all that is visible: a function from slots and a field (None for the operation) to members' logits,
        and the probability [slots, fields] that each field is present."""
        _, questions = self.questions(batch, encoded)
        is_known = batch.head_ids != MASK_ID
        shows_values = torch.zeros_like(is_known).index_fill(0, batch.indexing.value_slot, True)
        revealed = self.reveal(questions, batch, encoded.heads * is_known[:, None], encoded.values, shows_values)
        states = self.read(revealed)

        def predict(slots: Tensor, field: int | None) -> Tensor:
            if field is None:
                asked = take(torch.where(shows_values[:, None], revealed, questions), slots)
                return self.operation_logits(asked)[..., :-1]
            return self.value_logits(take(states, slots), field)

        shown = batch.has_field(len(self.value_sizes))
        return predict, self.presence(states).float().sigmoid().mean(dim=0).masked_fill(shown, 1)

    def loss(self, batch: Packed, encoded: Encoded, labels: Tensor | None) -> Tensor:
        """The recipes are their own labels."""
        return step_loss(self, batch, encoded, labels)
