"""The one training function and what it stands on. Tasks supply `Examples`; nothing here knows which task it runs."""

from .arguments import Settings
from .examples import Examples, map_batches
from .models import fit_tokenizer, new_model
from .tokenized import TokenizedRecipes
from .trainer import train

__all__ = ["Examples", "Settings", "TokenizedRecipes", "fit_tokenizer", "map_batches", "new_model", "train"]
