"""What RecipeNet is measured against: boosted trees, and the usual detectors of odd values."""
