"""The boosted trees that RecipeNet is measured against."""
