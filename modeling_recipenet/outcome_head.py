"""Predicts what a recipe produced: numbers and classes, several at once, each possibly missing in training."""

from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_recipenet import RecipeNetConfig
from .encoded import Encoded, Packed
from .errors import RecipeError
from .layers import FeedForward, MemberLinear, log_mean_probability
from .shortcut import Shortcut
from .totals import Totals
from .views import compress, expand

_HUBER_DELTA = 0.1  # in spreads. Past it the loss is linear, so a wild value pulls no harder than a mild one.
_SUM_SCALE = 0.1


class Answers(NamedTuple):
    """Each member's two answers, in float32. Each has a loss of its own."""

    encoder: Tensor  # [members, batch, labels]: logits, and numbers in spreads from their centres
    shortcut: Tensor  # [members, batch, outcomes with a shortcut], on the scale of `compress`


class OutcomeHead(nn.Module):
    """Outputs stand side by side, one for a number and one for each class, in the order of `config.id2label`."""

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        self.config = config
        members, width = config.num_members, config.hidden_size
        if config.preset != "paper":
            self.mix = MemberLinear(members, 3 * width, width)
            self.feed_forward = FeedForward(members, width, config.intermediate_size)
        self.totals = Totals(config) if config.totals else None
        self.output = MemberLinear(members, width, config.num_outputs, is_output=True)
        self.shortcut = Shortcut(config) if config.shortcut else None

    @property
    def shortcut_outputs(self) -> list[int]:
        starts = list(accumulate(self._sizes, initial=0))
        return [starts[index] for index in self.config.shortcut.get("outcomes", [])]

    def forward(self, batch: Packed, encoded: Encoded) -> Answers:
        states = encoded.pooled
        if self.config.preset != "paper":
            assert encoded.own_fields is not None
            # Some outcomes follow the typical step and others add up over steps, so the head gets the mean and the sum.
            total = states * (_SUM_SCALE * (batch.layout.num_steps[:, None] + 1)).to(states.dtype)
            own_fields = encoded.own_fields if self.totals is None else encoded.own_fields + self.totals(batch)
            states = self.mix(torch.cat([states, total, own_fields.to(states.dtype)], dim=-1))
            states = states + self.feed_forward(states)
        outputs = self.output(states).float()
        return Answers(outputs, outputs[..., :0] if self.shortcut is None else self.shortcut(batch))

    def join(self, answers: Answers) -> Tensor:
        """The encoder's answers, with the shortcut's share mixed in."""
        outputs = list(answers.encoder.unbind(dim=-1))
        if self.shortcut is not None:
            others, shares = expand(answers.shortcut), self.shortcut.shares.to(answers.encoder)
            for column, output in enumerate(self.shortcut_outputs):
                outputs[output] = outputs[output].lerp(others[..., column], shares[column])
        return torch.stack(outputs, dim=-1)

    def by_member(self, outputs: Tensor) -> Tensor:
        """[members, batch, labels]: numbers in their own units, and log-probabilities of classes."""
        return torch.cat(
            [
                (part / outcome.get("temperature", 1)).log_softmax(dim=-1)
                if "labels" in outcome
                else part * outcome["spread"] + outcome["center"]
                for outcome, part in self._split(outputs)
            ],
            dim=-1,
        )

    def combine(self, outputs: Tensor) -> Tensor:
        """[batch, labels]: the members' mean for a number, and the log of their mean probability for a class."""
        if self.config.problem_type == "multi_label_classification":
            return F.logsigmoid(outputs).logsumexp(dim=0) - F.logsigmoid(-outputs).logsumexp(dim=0)
        parts = self._split(self.by_member(outputs))
        return torch.cat(
            [log_mean_probability(part) if "labels" in outcome else part.mean(dim=0) for outcome, part in parts], dim=-1
        )

    def loss(self, answers: Answers, labels: Tensor, weights: Tensor | None) -> Tensor:
        """`labels` has a column for each outcome, NaN where it is missing. `weights` is [batch] or [batch, members]."""
        self._settle_problem_type(labels)
        labels, parts = labels.reshape(answers.encoder.shape[1], -1).float(), self._split(answers.encoder)
        shortcuts = dict(zip(self.config.shortcut.get("outcomes", []), answers.shortcut.unbind(dim=-1), strict=True))
        if labels.shape[1] != len(parts):
            raise RecipeError(f"The labels have {labels.shape[1]} columns, but the model has {len(parts)} outcomes.")
        losses = []
        for index, ((outcome, part), label) in enumerate(zip(parts, labels.nan_to_num().unbind(dim=1), strict=True)):
            if "labels" in outcome:
                losses.append(F.cross_entropy(part.mT, label.long().expand(len(part), -1), reduction="none"))
            elif self.config.problem_type == "multi_label_classification":
                losses.append(
                    F.binary_cross_entropy_with_logits(part[..., 0], label.expand(len(part), -1), reduction="none")
                )
            else:
                target = ((label - outcome["center"]) / outcome["spread"]).expand(len(part), -1)
                huber = partial(F.smooth_l1_loss, beta=_HUBER_DELTA, reduction="none")
                loss = huber(part[..., 0], target)
                losses.append(loss + huber(shortcuts[index], compress(target)) if index in shortcuts else loss)
        by_recipe = (torch.stack(losses, dim=-1) * ~labels.isnan()).mean(dim=-1)  # [members, batch]
        return (by_recipe if weights is None else by_recipe * weights.reshape(len(labels), -1).T).mean()

    def _settle_problem_type(self, labels: Tensor) -> None:
        """The rule of every transformers classifier, for a head that only `num_labels` describes."""
        config = self.config
        if config.problem_type is None and not config.outcomes:
            if config.num_outputs == 1:
                config.problem_type = "regression"
            else:
                is_index = not labels.is_floating_point() and labels.dim() == 1
                config.problem_type = "single_label_classification" if is_index else "multi_label_classification"

    def _split(self, outputs: Tensor) -> list[tuple[dict[str, Any], Tensor]]:
        return list(zip(self.config.head_outcomes, outputs.split(self._sizes, dim=-1), strict=True))

    @property
    def _sizes(self) -> list[int]:
        return [len(outcome["labels"]) if "labels" in outcome else 1 for outcome in self.config.head_outcomes]
