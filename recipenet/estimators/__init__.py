"""RecipeNet for scikit-learn.

`X` is a data frame with a row a recipe, or a list, a Dataset or any iterable of recipes: dicts, lists of steps or text.
"""

from .embedder import RecipeNetEmbedder
from .outcomes import RecipeNetClassifier, RecipeNetRegressor

__all__ = ["RecipeNetClassifier", "RecipeNetEmbedder", "RecipeNetRegressor"]
