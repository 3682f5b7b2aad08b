"""Learn from recipes. Names load lazily, so that the command line starts at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeling_recipenet import RecipeError

    from .estimators import RecipeNetClassifier, RecipeNetEmbedder, RecipeNetRegressor
    from .reading import read_recipes

__version__ = "0.1.0"
__all__ = ["RecipeError", "RecipeNetClassifier", "RecipeNetEmbedder", "RecipeNetRegressor", "read_recipes"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"RecipeError": "modeling_recipenet", "read_recipes": "recipenet.reading"}.get(
        name, "recipenet.estimators"
    )
    return getattr(import_module(module), name)
