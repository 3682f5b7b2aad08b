"""The recipe assistant. Users call `RecipeAssistant`, and each other module answers one kind of question."""

from .answers import Condition, Difference, Effect, Explanation, Finding, Importance, Neighbour, Suggestion
from .assistant import RecipeAssistant

__all__ = [
    "Condition",
    "Difference",
    "Effect",
    "Explanation",
    "Finding",
    "Importance",
    "Neighbour",
    "RecipeAssistant",
    "Suggestion",
]
