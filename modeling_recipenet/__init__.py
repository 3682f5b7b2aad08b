"""What a RecipeNet checkpoint is: config, tokenizer and models. Importing this registers the Auto classes.

That imports torch, which takes seconds. A program that only parses recipes can set the environment variable
RECIPENET_PARSERS_ONLY first. The package then has no config, tokenizer or model, and registers nothing.
"""

import os

from .errors import RecipeError
from .recipe_text import format_recipe, parse_recipe

if not os.environ.get("RECIPENET_PARSERS_ONLY"):
    from . import auto_classes  # noqa: F401
    from .configuration_recipenet import RecipeNetConfig
    from .modeling_recipenet import (
        RecipeNetForMaskedLM,
        RecipeNetForPreTraining,
        RecipeNetForSequenceClassification,
        RecipeNetModel,
    )
    from .tokenization_recipenet import RecipeNetTokenizer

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
