"""Categories that a model lacks. A misspelt one would change an answer without a sign."""

import warnings
from collections import defaultdict
from collections.abc import Iterable

from modeling_recipenet.errors import quote
from modeling_recipenet.recipe_text import Recipe
from modeling_recipenet.spelling import tidy
from modeling_recipenet.vocabulary import Vocabulary

from .unseen import UnknownPart, unknown_parts


class NewCategoryWarning(UserWarning):
    """A recipe has a category that the model does not know."""


class NewCategories:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._new: defaultdict[tuple[str, str], dict[str, UnknownPart]] = defaultdict(dict)

    def add(self, recipes: Iterable[Recipe]) -> "NewCategories":
        for part in unknown_parts(recipes, self._vocabulary):
            if part.kind == "category":
                name = self._vocabulary.find_field(part.name)[1].name
                self._new[name, part.reading(self._vocabulary)][tidy(part.value)] = part
        return self

    def sentences(self) -> list[str]:
        """One for each field and way of reading."""
        found = []
        for (name, reading), parts in self._new.items():
            first, more = next(iter(parts)), len(parts) - 1
            several = f"{reading}: {name} {quote(first)} and {more:,} more."
            found.append(several if more else parts[first].message(self._vocabulary))
        return found

    def warn(self) -> None:
        for sentence in self.sentences():
            warnings.warn(sentence, NewCategoryWarning, stacklevel=2)
