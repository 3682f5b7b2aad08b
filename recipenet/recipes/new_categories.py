"""How a model reads the categories and the words for operations that it lacks. A misreading must not go unseen."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

from modeling_recipenet.errors import quote
from modeling_recipenet.recipe_text import Recipe
from modeling_recipenet.spelling import tidy
from modeling_recipenet.vocabulary import Vocabulary

from .unseen import UnknownPart, operation_of, unknown_parts


class NewCategoryWarning(UserWarning):
    """A recipe has a category that the model does not know, or a word that it reads as one of its operations."""


class NewCategories:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._new: defaultdict[tuple[str, str], dict[str, UnknownPart]] = defaultdict(dict)
        self._operations: dict[str, None] = {}  # as written, in the order in which they come

    def add(self, recipes: Sequence[Recipe]) -> "NewCategories":
        for part in unknown_parts(recipes, self._vocabulary):
            if part.kind == "category":
                name = self._vocabulary.find_field(part.name)[1].name
                self._new[name, part.reading(self._vocabulary)][tidy(part.value)] = part
        if self._vocabulary.operation_words.operations:
            self._operations |= {tidy(operation_of(step)): None for recipe in recipes for step in recipe["steps"]}
        return self

    def sentences(self) -> list[str]:
        """One for all words for operations, and one for each field and way of reading."""
        found, readings = [], []
        for word in self._operations:
            index, implied = self._vocabulary.find_operation(word)
            if index is not None and implied:
                readings.append(f"{quote(word)} as {self._vocabulary.operations[index]}")
        if readings:
            found.append(f"Read {', '.join(readings)}.")
        for (name, reading), parts in self._new.items():
            first, more = next(iter(parts)), len(parts) - 1
            several = f"{reading}: {name} {quote(first)} and {more:,} more."
            found.append(several if more else parts[first].message(self._vocabulary))
        return found

    def warn(self) -> None:
        for sentence in self.sentences():
            warnings.warn(sentence, NewCategoryWarning, stacklevel=2)
