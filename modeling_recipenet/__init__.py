"""What a RecipeNet checkpoint is: config, tokenizer and models. Importing this registers the Auto classes."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from .configuration_recipenet import RecipeNetConfig
from .errors import RecipeError
from .modeling_recipenet import (
    RecipeNetForMaskedLM,
    RecipeNetForPreTraining,
    RecipeNetForSequenceClassification,
    RecipeNetModel,
)
from .recipe_text import format_recipe, parse_recipe
from .tokenization_recipenet import RecipeNetTokenizer

AutoConfig.register(RecipeNetConfig.model_type, RecipeNetConfig, exist_ok=True)
AutoTokenizer.register(RecipeNetConfig, RecipeNetTokenizer, exist_ok=True)
AutoModel.register(RecipeNetConfig, RecipeNetModel, exist_ok=True)
AutoModelForMaskedLM.register(RecipeNetConfig, RecipeNetForMaskedLM, exist_ok=True)
AutoModelForPreTraining.register(RecipeNetConfig, RecipeNetForPreTraining, exist_ok=True)
AutoModelForSequenceClassification.register(RecipeNetConfig, RecipeNetForSequenceClassification, exist_ok=True)

__all__ = [
    "RecipeError",
    "RecipeNetConfig",
    "RecipeNetForMaskedLM",
    "RecipeNetForPreTraining",
    "RecipeNetForSequenceClassification",
    "RecipeNetModel",
    "RecipeNetTokenizer",
    "format_recipe",
    "parse_recipe",
]
