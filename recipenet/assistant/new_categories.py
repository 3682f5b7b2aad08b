"""Categories that a model lacks. It reads them as unknown, so a misspelt one changes an answer without a sign."""

import warnings
from collections import defaultdict
from collections.abc import Iterable

from modeling_recipenet.errors import nearest_known, quote
from modeling_recipenet.recipe_text import Recipe
from modeling_recipenet.spelling import tidy
from modeling_recipenet.values import MASK, UNKNOWN, is_absent
from modeling_recipenet.vocabulary import Vocabulary

from .naming import items_of, slots_of


class NewCategoryWarning(UserWarning):
    """A recipe has a category that the model does not know."""


class NewCategories:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._numeric = {field.name for field in vocabulary.fields if field.scale}
        self._new: defaultdict[int, dict[str, None]] = defaultdict(dict)

    def add(self, recipes: Iterable[Recipe]) -> "NewCategories":
        written = dict.fromkeys(
            (name, item if type(item) is str else _as_name(item))
            for recipe in recipes
            for slot in slots_of(recipe)
            for name, value in slot.items()
            if name not in self._numeric
            for item in items_of(value)
        )
        for name, item in written:
            index = self._vocabulary.field_index.find(name)
            if index is None or (field := self._vocabulary.fields[index]).scale or not item.strip():
                continue
            if item not in (MASK, UNKNOWN) and field.category_index.find(item) is None:
                self._new[index][item] = None
        return self

    def sentences(self) -> list[str]:
        """One for each field."""
        found = []
        for index, values in self._new.items():
            field, first = self._vocabulary.fields[index], next(iter(values))
            more = f" and {len(values) - 1:,} more" if len(values) > 1 else ""
            nearest = "" if more else f" {nearest_known(first, field.categories)}"
            found.append(f"Read as unknown: {field.name} {quote(first)}{more}.{nearest}")
        return found

    def warn(self) -> None:
        for sentence in self.sentences():
            warnings.warn(sentence, NewCategoryWarning, stacklevel=2)


def _as_name(value: object) -> str:
    return "" if is_absent(value) else tidy(value)
