"""What the models return: the standard outputs, with the step level beside the recipe level."""

from dataclasses import dataclass

from torch import Tensor
from transformers.utils import ModelOutput


@dataclass
class RecipeNetOutput(ModelOutput):
    """Members stand side by side in every embedding, so `width` is `num_members * hidden_size`.

    Args:
        last_hidden_state: [batch, length, width]. A token's embedding plus its step's state; at [CLS], the recipe's.
        pooler_output: [batch, width]. The whole recipe.
        step_embeddings: [batch, steps, width]. Each step in the context of its recipe; zero past the last step.
        hidden_states: [batch, 1 + steps, width] after each recipe layer. Position 0 is the recipe's own fields.
        attentions: [batch, heads, positions, positions] in each recipe layer. In the default preset, positions are as
            in `hidden_states`, and the heads of all members read forward, then those of all members read backward.
            In the paper preset [RECIPE-CLS] comes before those positions; without the hierarchy, they are tokens.
        step_hidden_states: [batch, 1 + steps, width] after each step layer.
        step_attentions: [batch, heads, length] in each step layer: the weight that each token has in its own step.
    """

    last_hidden_state: Tensor | None = None
    pooler_output: Tensor | None = None
    step_embeddings: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    step_hidden_states: tuple[Tensor, ...] | None = None
    step_attentions: tuple[Tensor, ...] | None = None


@dataclass
class RecipeNetTaskOutput(ModelOutput):
    """The answer of a task class. States and attentions are as in `RecipeNetOutput`.

    Args:
        loss: Where labels were given.
        logits: As the task class describes them.
        presence: [batch, steps, fields], from the masked model: the probability that a step has a field.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    presence: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    step_hidden_states: tuple[Tensor, ...] | None = None
    step_attentions: tuple[Tensor, ...] | None = None


@dataclass
class RecipeNetStepsOutput(ModelOutput):
    """Every step case of each recipe. Logits are log-probabilities over `config.next_step_labels` or `operations`.

    Args:
        loss: In training mode or with `labels`, the loss of the step tasks.
        next_step_logits: [batch, steps + 1, labels]. Position i is what follows the first i steps.
        masked_step_logits: [batch, steps, operations]. Position i is step i + 1, given the others.
    """

    loss: Tensor | None = None
    next_step_logits: Tensor | None = None
    masked_step_logits: Tensor | None = None
