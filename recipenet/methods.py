"""How reports name RecipeNet among the methods that they score."""

OURS = "RecipeNet"
