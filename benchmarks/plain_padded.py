"""The paper preset written directly on `nn.TransformerEncoder`: the speed baseline, and the reference in tests.

Every step is padded to the batch's widest, and every recipe to its longest.
"""

import numpy as np
import torch
from torch import Tensor, nn

from modeling_recipenet import RecipeNetConfig
from modeling_recipenet.stored_format import FIRST_FIELD, NO_FIELD, OPERATION_FIELD

_LAYER_NAMES = {
    "query_key_value.weight": "self_attn.in_proj_weight",
    "query_key_value.bias": "self_attn.in_proj_bias",
    "output.": "self_attn.out_proj.",
    "step_layers": "step_encoder.layers",
    "recipe_layers": "recipe_encoder.layers",
    "step_head.next-step": "head",
    "recipenet.encoder.": "",
    "recipenet.": "",
}


class PlainPadded(nn.Module):
    """Predicts the next operation of one prefix a row."""

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.numeric_field_ids = [FIRST_FIELD + index for index in config.numeric_fields]
        self.categories = nn.Embedding(config.vocab_size, width)
        self.numbers = nn.Linear(1, width)
        self.fields = nn.Embedding(1 + len(config.field_sizes), width)
        self.positions = nn.Embedding(config.max_position_embeddings, width)
        self.summaries = nn.Embedding(2, width)
        layer = nn.TransformerEncoderLayer(
            width, config.num_attention_heads, config.intermediate_size, config.dropout, batch_first=True
        )
        self.step_encoder = nn.TransformerEncoder(layer, config.num_step_layers, enable_nested_tensor=False)
        self.recipe_encoder = nn.TransformerEncoder(layer, config.num_recipe_layers, enable_nested_tensor=False)
        self.head = nn.Linear(width, len(config.operations))

    def forward(self, input_ids: Tensor, field_ids: Tensor, numbers: Tensor) -> Tensor:
        """Inputs are [batch, steps + 1, fields], from `pad_steps`."""
        batch, steps, _ = input_ids.shape
        is_number = torch.isin(field_ids, field_ids.new_tensor(self.numeric_field_ids))
        values = torch.where(is_number[..., None], self.numbers(numbers[..., None]), self.categories(input_ids))
        fields = self.fields((field_ids - OPERATION_FIELD).clamp(min=0))
        tokens, padding = values + fields + self.positions.weight[:steps, None], field_ids == NO_FIELD
        step_states = _read(self.step_encoder, self.summaries.weight[0], tokens.flatten(0, 1), padding.flatten(0, 1))
        recipes = step_states.view(batch, steps, -1)
        return self.head(_read(self.recipe_encoder, self.summaries.weight[1], recipes, padding.all(dim=-1)))


def _read(encoder: nn.Module, summary: Tensor, tokens: Tensor, padding: Tensor) -> Tensor:
    tokens = torch.cat([summary.expand(len(tokens), 1, -1), tokens], dim=1)
    return encoder(tokens, src_key_padding_mask=nn.functional.pad(padding, (1, 0)))[:, 0]


def pad_steps(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tokenizer's flat inputs as [batch, steps + 1, fields]. Step 0 holds the recipe's own fields."""
    rows, columns = np.nonzero(inputs["field_ids"].numpy() != NO_FIELD)
    steps = inputs["step_ids"].numpy()[rows, columns]
    key = rows * (steps.max() + 1) + steps
    places = np.arange(len(key)) - np.searchsorted(key, key)
    padded = {}
    for name in "input_ids", "field_ids", "numbers":
        padded[name] = inputs[name].new_zeros(len(inputs[name]), steps.max() + 1, places.max() + 1)
        padded[name][rows, steps, places] = inputs[name][rows, columns]
    return padded


def plain_name(name: str) -> str:
    """What a parameter of the packed paper preset is called here."""
    for packed, plain in _LAYER_NAMES.items():
        name = name.replace(packed, plain)
    return name
