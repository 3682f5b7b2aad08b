"""What the training recipes covered, and what a new recipe holds beyond that. There, a prediction is a guess."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.errors import quote
from modeling_recipenet.recipe import LIST_TYPES, as_recipe, is_operation_key
from modeling_recipenet.stored_format import FIRST_FIELD, FIRST_OPERATION_ID, OPERATION_FIELD
from modeling_recipenet.values import MASK, format_number, is_absent, read_number
from modeling_recipenet.vocabulary import UNNAMED_OPERATION, Vocabulary

from ..subsets import chunks
from .flat_table import token_table

_WHOLE_RECIPE = ""  # stands where an operation's name does


def describe_domain(recipes: Iterable[Any], tokenizer: RecipeNetTokenizer) -> dict[str, Any]:
    """The numbers of steps, and for each operation its fields: whether it always had one, and a number's range."""
    vocabulary, counts, lengths, spans = tokenizer.vocabulary, Counter[int](), set[int](), []
    names = {0: _WHOLE_RECIPE, **dict(enumerate(vocabulary.operations, FIRST_OPERATION_ID))}
    for _, chunk in chunks(recipes):
        tokens = token_table(chunk, tokenizer)
        steps = tokens[tokens["field"] == OPERATION_FIELD]
        counts.update({0: len(chunk), **steps["operation"].value_counts().to_dict()})
        lengths.update(np.bincount(steps["recipe"], minlength=len(chunk)).tolist())
        values = tokens[(tokens["field"] >= FIRST_FIELD) & tokens["operation"].isin(names)]
        groups = values.drop_duplicates(["recipe", "step", "field"]).groupby(["operation", "field"])["value"]
        spans.append(groups.agg(["min", "max", "size"]))
    operations: dict[str, dict[str, Any]] = {names[operation]: {} for operation in counts if operation in names}
    whole = pd.concat(spans).groupby(["operation", "field"]).agg({"min": "min", "max": "max", "size": "sum"})
    for (operation, field_id), low, high, count in whole.itertuples():
        field = vocabulary.fields[field_id - FIRST_FIELD]
        seen: dict[str, Any] = {"always": bool(count == counts[operation])}
        if field.scale is not None:
            seen["range"] = [field.scale.unscale(float(field.scale.scale(end))) for end in (low, high)]
        operations[names[operation]][field.name] = seen
    return {"steps": [min(lengths), max(lengths)], "operations": operations}


class Outside:
    """Gives one short phrase for each thing in a recipe that lies outside a domain."""

    def __init__(self, domain: dict[str, Any], vocabulary: Vocabulary) -> None:
        self.lengths, self.operations, self.vocabulary = domain["steps"], domain["operations"], vocabulary
        self.required = {name: [f for f in fields if fields[f]["always"]] for name, fields in self.operations.items()}
        self._judge = lru_cache(maxsize=200_000, typed=True)(self._judge_value)

    def __call__(self, recipe: Any) -> list[str]:
        recipe, (shortest, longest) = as_recipe(recipe), self.lengths
        length = len(recipe["steps"])
        found = [] if shortest <= length <= longest else [f"{length} steps (trained on {shortest} to {longest})"]
        found += self._fields(_WHOLE_RECIPE, recipe["fields"])
        for number, step in enumerate(recipe["steps"], 1):
            fields = {name: value for name, value in step.items() if not is_operation_key(name)}
            written = next(
                (v for name, v in step.items() if name not in fields and not is_absent(v)), UNNAMED_OPERATION
            )
            index = self.vocabulary.operation_index.find(written)
            if index is not None and self.vocabulary.operations[index] in self.operations:
                found += [f"step {number}: {text}" for text in self._fields(self.vocabulary.operations[index], fields)]
            else:
                found.append(f"step {number}: {'hidden' if written == MASK else f'new operation {quote(written)}'}")
        return found

    def _fields(self, operation: str, fields: dict[str, Any]) -> list[str]:
        judged = [
            self._judge(operation, name, item)
            for name, value in fields.items()
            for item in (value if isinstance(value, LIST_TYPES) else (value,))
        ]
        present = {name for name, _ in judged}
        return [text for _, text in judged if text] + [f"no {f}" for f in self.required[operation] if f not in present]

    def _judge_value(self, operation: str, name: str, value: Any) -> tuple[str, str]:
        """The field's own name if this is a value of it, and what is unusual about the value."""
        if is_absent(value) or value == MASK:
            return "", ""
        index = self.vocabulary.field_index.find(name)
        if index is None:
            return "", f"new field {quote(name)}, not used"
        field = self.vocabulary.fields[index]
        seen = self.operations[operation].get(field.name)
        if seen is None:
            return field.name, f"{operation or 'the whole recipe'} never had {field.name}"
        if field.scale is None:
            is_known, kind = field.category_index.find(value) is not None, "new or rare" if field.num_rare else "new"
            return field.name, "" if is_known else f"{kind} {field.name} {quote(value)}"
        number, (low, high) = read_number(value, field.unit), seen["range"]
        # Compared as the model sees them, so that rounding never puts a training value outside.
        if low <= number <= high or field.scale.scale(low) <= field.scale.scale(number) <= field.scale.scale(high):
            return field.name, ""
        return field.name, f"{field.name} {format_number(number, field.unit)} (trained on {low:g} to {high:g})"
