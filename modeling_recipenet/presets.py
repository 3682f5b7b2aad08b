"""All that tells the presets apart. Other code asks for a trait, never for a preset's name.

The paper preset's own layers are in `paper_encoder.py` and `paper_heads.py`.
"""

from typing import Any, NamedTuple

from .errors import RecipeError, quote

ABLATIONS = ("use_hierarchy", "use_step_encoder", "use_recipe_encoder", "use_step_embedding", "use_field_embedding")


class Preset(NamedTuple):
    sizes: dict[str, Any]  # the config's fields, where they differ from its defaults
    settings: tuple[str, ...]  # the config's fields that a user may set beside the architecture
    schedule: dict[str, Any]  # fields of `TrainingArguments`
    has_members: bool  # Every weight has a member axis, which Muon needs. Otherwise it is one network.
    adapts_to_data: bool  # The task picks sizes, a shortcut and a schedule that suit the data.
    reads_tokens: bool  # It attends over tokens, and each head is a linear layer on [RECIPE-CLS].
    reads_pieces: bool  # It knows formulas by their elements and names by their spelling. Otherwise they are labels.
    decodes_steps: bool  # One pass predicts every step, its fields and the end. Otherwise, one operation a pass.


PRESETS = {
    "default": Preset(
        sizes={},
        settings=("num_members", "field_dropout", "recipe_field_dropout", "step_dropout", "field_loss_weight"),
        schedule={"warmup_steps": 0.05, "adam_beta2": 0.99, "max_grad_norm": 0.0},  # clipping would tie members
        has_members=True,
        adapts_to_data=True,
        reads_tokens=False,
        reads_pieces=True,
        decodes_steps=True,
    ),
    "paper": Preset(
        # The paper gives no sizes. The rest is `nn.TransformerEncoderLayer` as it comes.
        sizes={"num_step_layers": 2, "num_attention_heads": 4, "intermediate_size": 256},
        settings=("num_members", "dropout", "max_position_embeddings"),
        # Its section 4.1, with PyTorch's defaults where that is silent.
        schedule={
            "learning_rate": 1e-4,
            "per_device_train_batch_size": 32,
            "max_steps": 51_200,
            "lr_scheduler_type": "cosine",
            "weight_decay": 0.01,
            "max_grad_norm": 0.0,
        },
        has_members=False,
        adapts_to_data=False,
        reads_tokens=True,
        reads_pieces=False,
        decodes_steps=False,
    ),
}


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise RecipeError(f"There is no preset {quote(name)}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name]
