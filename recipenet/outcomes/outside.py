"""What a recipe holds that a model's training did not cover. There, a prediction is a guess."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.config_parts import Column, Domain
from modeling_recipenet.errors import quote
from modeling_recipenet.grid import significant
from modeling_recipenet.recipe import as_recipes, is_operation_key, items_of
from modeling_recipenet.sensors import OF_ALL
from modeling_recipenet.values import MASK, format_number, is_absent

from ..recipes.naming import short
from ..recipes.token_rows import TokenRows
from ..recipes.unseen import operation_of, why_unknown
from .combinations import in_combinations
from .features import Columns

WHOLE_RECIPE = ""  # stands where an operation's name does, for the recipe's own fields and for its ends


class Outside:
    """Gives, for each recipe, one short phrase for each thing in it that lies outside a domain."""

    def __init__(self, domain: Domain, tokenizer: RecipeNetTokenizer) -> None:
        self.domain, self.tokenizer, self.vocabulary = domain, tokenizer, tokenizer.vocabulary
        self.operations, self.columns = domain["operations"], Columns(domain["columns"], tokenizer.vocabulary)
        # A missing trace is said once, by its level.
        silent = {name for names in self.vocabulary.sensors.names.values() for name in names[1:]} | OF_ALL.keys()
        self.required = {
            name: [f for f in fields if fields[f]["always"] and f not in silent]
            for name, fields in self.operations.items()
        }
        self.sequences = {tuple(run[start:]) for run in domain["sequences"] for start in (0, -2)}
        self.run_length = max(map(len, self.sequences), default=0)
        self._judge = lru_cache(maxsize=200_000, typed=True)(self._judge_value)

    def __reduce__(self) -> tuple[Any, ...]:
        """scikit-learn copies fitted estimators between processes, and the cache cannot go along."""
        return type(self), (self.domain, self.tokenizer)

    def __call__(self, recipes: Sequence[Any], tokens: TokenRows | None = None) -> list[list[str]]:
        """`tokens` are those of the recipes, where the caller has them."""
        recipes = [self.vocabulary.sensors.summarised(own, index) for index, own in enumerate(as_recipes(recipes))]
        found = list(map(self._of_parts, recipes))
        if self.domain["combinations"] and recipes:
            for indices, rows in (tokens or TokenRows.of(recipes, self.tokenizer, strict=False)).batches():
                table = self.columns.of_tokens(rows.tokens, rows.rows)
                for index, row, is_in in zip(
                    indices, table, in_combinations(self.domain["combinations"], table), strict=True
                ):
                    if is_in.any() and not found[index]:  # a value that is outside by itself says more
                        found[index].append(
                            self._combination(self.domain["combinations"][is_in.argmax()]["columns"], row)
                        )
        return found

    def _of_parts(self, recipe: dict[str, Any]) -> list[str]:
        (shortest, longest), length, names = self.domain["steps"], len(recipe["steps"]), []
        steps = f"{length} step{'s' * (length != 1)}"
        found = [] if shortest <= length <= longest else [f"{steps} (trained on {shortest} to {longest})"]
        found += self._fields(WHOLE_RECIPE, recipe["fields"])
        for number, step in enumerate(recipe["steps"], 1):
            fields = {name: value for name, value in step.items() if not is_operation_key(name)}
            index = self.vocabulary.operation_index.find(written := operation_of(step))
            if index is not None and (name := self.vocabulary.operations[index]) in self.operations:
                names.append(name)
                found += [f"step {number}: {text}" for text in self._fields(name, fields)]
            else:
                found.append(f"step {number}: {'hidden' if written == MASK else f'new operation {quote(written)}'}")
        return found + self._sequence(names) if len(names) == length and shortest <= length <= longest else found

    def _sequence(self, names: list[str]) -> list[str]:
        padded = (WHOLE_RECIPE, WHOLE_RECIPE, *names, WHOLE_RECIPE)
        for size in range(2, self.run_length + 1):
            for number in range(1, len(names) + 2):
                if (run := padded[number + 2 - size : number + 2]) not in self.sequences:
                    steps = " -> ".join(filter(None, run))
                    if not run[-1]:
                        return [f"no recipe ended with {steps}"]
                    return [f"step {number}: no recipe {'had' if run[0] else 'began with'} {steps}"]
        return []

    def _fields(self, operation: str, fields: dict[str, Any]) -> list[str]:
        sensors = self.vocabulary.sensors
        if sensors:
            fields = {
                name: short(name, value, self.vocabulary)
                for name, value in fields.items()
                if name not in sensors.details
            }
        judged = [self._judge(operation, name, item) for name, value in fields.items() for item in items_of(value)]
        present = {name for name, _ in judged}
        reasons = dict.fromkeys(text for _, text in judged if text)  # the items of a list may share one
        return [*reasons, *(f"no {name}" for name in self.required[operation] if name not in present)]

    def _judge_value(self, operation: str, name: str, value: Any) -> tuple[str, str]:
        """The field's own name if this is a value of it, and what is unusual about the value."""
        if is_absent(value) or value == MASK:
            return "", ""
        if why_unknown(self.vocabulary, operation != WHOLE_RECIPE, name, value) == "field":
            return "", f"new field {quote(name)}, not used"
        (_, field), place = self.vocabulary.find_field(name), operation or "the whole recipe"
        seen = self.operations[operation].get(field.name)
        return field.name, f"{place} never had {field.name}" if seen is None else field.why_outside(value, seen, place)

    def _combination(self, columns: list[int], row: NDArray) -> str:
        first, second = (self._value(self.columns.plan[index], float(row[index])) for index in columns)
        return f"never together: {first} and {second}"

    def _value(self, column: Column, value: float) -> str:
        if "field" not in column:
            return self.columns.subject(column)
        field = self.vocabulary.fields[column["field"]]
        assert field.scale is not None
        number = float(field.scale.from_spreads(np.float64(value)))
        number = significant(round(number, 4 - math.floor(math.log10(field.scale.usual_change))), 6)
        return f"{self.columns.subject(column)} {format_number(number, field.unit)}"
