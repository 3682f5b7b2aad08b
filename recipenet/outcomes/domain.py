"""What the training recipes covered, and what a new recipe holds beyond that. There, a prediction is a guess."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.errors import quote
from modeling_recipenet.recipe import as_recipe, is_operation_key, items_of
from modeling_recipenet.stored_format import FIRST_FIELD, FIRST_OPERATION_ID, OPERATION_FIELD
from modeling_recipenet.values import MASK, UNKNOWN, format_number, is_absent, read_number
from modeling_recipenet.vocabulary import Vocabulary

from ..streaming import chunks
from ..unseen import operation_of, why_unknown
from .flat_table import token_table

_WHOLE_RECIPE = ""  # stands where an operation's name does


def describe_domain(recipes: Iterable[Any], tokenizer: RecipeNetTokenizer) -> dict[str, Any]:
    """The numbers of steps, the operations' usual order, and their fields: whether always there, and the range."""
    vocabulary, counts, lengths, spans = tokenizer.vocabulary, Counter[int](), set[int](), []
    names = {0: _WHOLE_RECIPE, **dict(enumerate(vocabulary.operations, FIRST_OPERATION_ID))}
    places = Counter[int]()  # the sum of each operation's steps' places, from 0 to 1
    for _, chunk in chunks(recipes):
        tokens = token_table(chunk, tokenizer)
        steps = tokens[tokens["field"] == OPERATION_FIELD]
        counts.update({0: len(chunk), **steps["operation"].value_counts().to_dict()})
        lengths.update(np.bincount(steps["recipe"], minlength=len(chunk)).tolist())
        shares = (steps["step"] - 0.5) / steps.groupby("recipe")["step"].transform("size")
        places.update(shares.groupby(steps["operation"]).sum().to_dict())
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
    order = [names[op] for op in sorted(places, key=lambda op: places[op] / counts[op]) if op in names]
    return {"steps": [min(lengths), max(lengths)], "operations": operations, "order": order}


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
            written = operation_of(step)
            index = self.vocabulary.operation_index.find(written)
            if index is not None and self.vocabulary.operations[index] in self.operations:
                found += [f"step {number}: {text}" for text in self._fields(self.vocabulary.operations[index], fields)]
            else:
                found.append(f"step {number}: {'hidden' if written == MASK else f'new operation {quote(written)}'}")
        return found

    def _fields(self, operation: str, fields: dict[str, Any]) -> list[str]:
        judged = [self._judge(operation, name, item) for name, value in fields.items() for item in items_of(value)]
        present = {name for name, _ in judged}
        return [text for _, text in judged if text] + [f"no {f}" for f in self.required[operation] if f not in present]

    def _judge_value(self, operation: str, name: str, value: Any) -> tuple[str, str]:
        """The field's own name if this is a value of it, and what is unusual about the value."""
        if is_absent(value) or value == MASK:
            return "", ""
        unknown = why_unknown(self.vocabulary, operation != _WHOLE_RECIPE, name, value)
        if unknown == "field":
            return "", f"new field {quote(name)}, not used"
        _, field = self.vocabulary.find_field(name)
        seen = self.operations[operation].get(field.name)
        if seen is None:
            return field.name, f"{operation or 'the whole recipe'} never had {field.name}"
        if field.scale is None:
            kind = "new or rare" if field.num_rare else "new"
            return field.name, f"{kind} {field.name} {quote(value)}" if unknown or value == UNKNOWN else ""
        number, (low, high) = read_number(value, field.unit), seen["range"]
        # Compared as the model sees them, so that rounding never puts a training value outside.
        if low <= number <= high or field.scale.scale(low) <= field.scale.scale(number) <= field.scale.scale(high):
            return field.name, ""
        return field.name, f"{field.name} {format_number(number, field.unit)} (trained on {low:g} to {high:g})"
