"""Importing this registers the config, the tokenizer and the models with transformers' Auto classes."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from .configuration_recipenet import RecipeNetConfig
from .modeling_recipenet import (
    RecipeNetForMaskedLM,
    RecipeNetForPreTraining,
    RecipeNetForSequenceClassification,
    RecipeNetModel,
)
from .tokenization_recipenet import RecipeNetTokenizer

AutoConfig.register(RecipeNetConfig.model_type, RecipeNetConfig, exist_ok=True)
AutoTokenizer.register(RecipeNetConfig, RecipeNetTokenizer, exist_ok=True)
AutoModel.register(RecipeNetConfig, RecipeNetModel, exist_ok=True)
AutoModelForMaskedLM.register(RecipeNetConfig, RecipeNetForMaskedLM, exist_ok=True)
AutoModelForPreTraining.register(RecipeNetConfig, RecipeNetForPreTraining, exist_ok=True)
AutoModelForSequenceClassification.register(RecipeNetConfig, RecipeNetForSequenceClassification, exist_ok=True)
