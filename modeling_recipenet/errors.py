"""The error for input that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class RecipeError(ValueError):
    """Something is wrong with a recipe, a file or a request. The message says where, what, and how to mend it."""


def quote(value: object) -> str:
    """A user's value as it appears in a message."""
    text = str(value)
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def nearest_known(name: str, known: Iterable[str], least_likeness: float = 0) -> str:
    """A sentence naming the known name that is most like `name`. It is empty if none is like enough."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if not by_folded:
        return "None is known."
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=least_likeness)
    return f"The nearest known one is {quote(by_folded[matches[0]])}." if matches else ""
