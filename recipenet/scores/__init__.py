"""Scores of predicted classes."""

OURS = "RecipeNet"  # its name among the methods that a report scores
