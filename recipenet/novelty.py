"""What a recipe holds that the training recipes did not. There, a prediction and its error bars are guesses."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from modeling_recipenet.errors import nearest_known, quote
from modeling_recipenet.recipe import LIST_TYPES, as_recipe, is_operation_key
from modeling_recipenet.values import MASK, format_number, is_absent, read_number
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


class Novelty:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._judge = lru_cache(maxsize=200_000, typed=True)(self._judge_value)

    def __call__(self, recipe: Any) -> list[str]:
        """One short phrase for each thing that is new."""
        recipe, vocabulary = as_recipe(recipe), self.vocabulary
        found, length = [], len(recipe["steps"])
        if not vocabulary.shortest_recipe <= length <= vocabulary.longest_recipe:
            found.append(f"{length} steps (trained on {vocabulary.shortest_recipe} to {vocabulary.longest_recipe})")
        for step, fields in enumerate([recipe["fields"], *recipe["steps"]]):
            for name, value in fields.items():
                for item in value if isinstance(value, LIST_TYPES) else (value,):
                    if phrase := self._judge(step > 0, name, item):
                        found.append(f"step {step}: {phrase}" if step else phrase)
        return found

    def _judge_value(self, is_step: bool, name: str, value: Any) -> str | None:
        vocabulary = self.vocabulary
        if is_absent(value) or value == MASK:
            return None
        if is_step and is_operation_key(name):
            return f"new operation {quote(value)}" if vocabulary.operation_index.find(value) is None else None
        index = vocabulary.field_index.find(name)
        field = None if index is None else vocabulary.fields[index]
        if field is None or not (field.in_steps if is_step else field.in_recipe):
            return f"new field {quote(name)}, not used"
        if field.scale is None:
            kind = "new or rare" if field.num_rare else "new"
            return f"{kind} {field.name} {quote(value)}" if field.category_index.find(value) is None else None
        number, low, high = read_number(value, field.unit), field.scale.lows[0], field.scale.highs[-1]
        if low <= number <= high:
            return None
        return f"{field.name} {format_number(number, field.unit)} (trained on {low:g} to {high:g})"
