"""Recipes in bulk: their chunks, subsets, splits and batches, and the parts of them that a model does not know."""
