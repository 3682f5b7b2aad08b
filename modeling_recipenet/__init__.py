"""What a RecipeNet checkpoint is: config, tokenizer and model."""

from .errors import RecipeError

__all__ = ["RecipeError"]
