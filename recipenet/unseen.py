"""Report the operations and fields that a tokenizer passes over when it is not strict."""

from collections.abc import Iterable
from typing import Any

from modeling_recipenet.errors import nearest_known, quote
from modeling_recipenet.recipe import as_recipe, is_operation_key
from modeling_recipenet.values import MASK, is_absent
from modeling_recipenet.vocabulary import Vocabulary


def unseen_names(recipes: Iterable[Any], vocabulary: Vocabulary) -> list[str]:
    """A sentence for each operation and field that the vocabulary lacks."""
    names: dict[tuple[bool, Any], None] = {}
    for recipe in map(as_recipe, recipes):
        for fields in recipe["fields"], *recipe["steps"]:
            for name, value in fields.items():
                if not is_absent(value):
                    names[(True, value) if is_operation_key(name) else (False, name)] = None
    sentences = []
    for is_operation, name in names:
        if is_operation and name != MASK and vocabulary.operation_index.find(name) is None:
            known = nearest_known(str(name), vocabulary.operations)
            sentences.append(f"The operation {quote(name)} is new, and was read as unknown. {known}")
        elif not is_operation and vocabulary.field_index.find(name) is None:
            known = nearest_known(str(name), (field.name for field in vocabulary.fields))
            sentences.append(f"The field {quote(name)} is new, and was not used. {known}")
    return sentences
