"""Explain a prediction by asking again without each step and each field.

An effect is the prediction less what it becomes without that part, so it is a statement about the model that can be
tested. Step models are trained with steps and values hidden, so the part is simply hidden. Outcome models are not, and
would react to the gap itself: there a step is deleted, a number is replaced by the usual ones of its operation, and a
category by the unknown one.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeling_recipenet import RecipeError, RecipeNetModel, RecipeNetTokenizer
from modeling_recipenet.config_parts import Seen
from modeling_recipenet.configuration_recipenet import NEXT_STEP
from modeling_recipenet.errors import nearest_known, quote
from modeling_recipenet.kinds import NumberField
from modeling_recipenet.number_scale import unwarp, warp
from modeling_recipenet.recipe import PlacedError, slots_of
from modeling_recipenet.recipe_text import OPERATION, Recipe
from modeling_recipenet.spelling import NameIndex
from modeling_recipenet.stored_format import FIRST_FIELD, MASK_ID, OPERATION_FIELD
from modeling_recipenet.units import convert
from modeling_recipenet.values import MASK

from ..recipes.naming import named_recipe
from ..recipes.token_rows import TokenRows
from ..recipes.unseen import guessing_notes
from .answers import Effect, Explanation, Importance, as_value
from .conditions import in_unit, written_unit, written_units
from .questions import Question, hidden_question, next_question, outcome_questions
from .ranking import rank_parts
from .suggesting import hidden_places

MAX_VALUES = 1000  # each is a pass over the whole recipe, or several
_BATCH_TOKENS = 2048  # the copies of a long recipe run fastest in batches that stay in the processor's cache

_Answers = dict[tuple[int, str | None] | None, list[NDArray]]  # by a variant's part


class _Variant(NamedTuple):
    owner: int
    part: tuple[int, str | None] | None  # the step and the field that it lacks; None for the recipe as it is
    tokens: NDArray | None  # None where they would be the recipe's own
    asked: int  # the step whose [MASK] is explained; 0 for none
    times: int = 1  # how many of the part's stand-ins are this one


class Explainer:
    def __init__(self, model: RecipeNetModel, tokenizer: RecipeNetTokenizer) -> None:
        self.model, self.tokenizer, self.vocabulary = model, tokenizer, tokenizer.vocabulary
        self._stand_ins = cache(self._find_stand_ins)

    def explain(
        self, recipes: Sequence[Recipe], target: str | None, strict: bool = True, effects: bool = True
    ) -> list[Explanation]:
        rows = TokenRows.of(recipes, self.tokenizer, strict)
        if effects and len(rows) and rows.lengths.max() > MAX_VALUES:
            longest = int(rows.lengths.argmax())
            problem = f"it has {rows.lengths[longest]:,} values, and the limit for an explanation is {MAX_VALUES:,}."
            raise PlacedError(f"{problem} Explain a part of it.", recipes[longest], longest)
        recipes = [named_recipe(recipe, self.vocabulary) for recipe in recipes]
        tokens, found = np.split(rows.tokens, rows.starts[1:]), dict[int, Explanation]()
        outside = self._outside(recipes) if self._outside else [[] for _ in recipes]
        for question, label, owners in self._questions(recipes, tokens, target):
            answers: dict[int, _Answers] = {i: defaultdict(list) for i in owners}
            most = None if self._can_explain(question) and effects else 1
            variants = (islice(self._variants(i, recipes[i], tokens[i]), most) for i in owners)
            for batch in _in_batches(chain.from_iterable(variants)):
                given = iter(_ask(question, batch))
                for variant in batch:
                    own = answers[variant.owner]
                    own[variant.part] += [own[None][0] if variant.tokens is None else next(given)] * variant.times
            found |= {i: self._explanation(recipes[i], question, label, answers[i], outside[i]) for i in owners}
        return [found[index] for index in range(len(recipes))]

    def _explanation(
        self, recipe: Recipe, question: Question, label: str | None, answers: _Answers, outside: list[str]
    ) -> Explanation:
        column, slots = question.column(label, answers[None][0]), slots_of(recipe)
        unit = question.unit
        if question.field:
            unit = written_units(recipe, self.vocabulary).get(question.field, unit)
        means = {
            part: convert(_mean([answer[column] for answer in found], question.knee), question.unit, unit)
            for part, found in answers.items()
        }
        effects = []
        for step, name in filter(None, means):
            operation, effect = slots[step][OPERATION] if step else None, means[None] - means[step, name]
            value = slots[step].get(name or "")
            effects.append(Effect(step, operation, name, value, effect, self._usual(operation, name, value)))
        effects.sort(key=lambda effect: -abs(effect.effect))
        title = f"{question.name} = {question.labels[column]}" if question.labels else question.name
        return Explanation(title, means[None], unit, bool(question.labels), effects, outside)

    def _can_explain(self, question: Question) -> bool:
        """What moves a model that is no better than guessing is noise."""
        for note in guessing_notes([question.outcome] if question.outcome else []):
            warnings.warn(f"{note} So nothing is ranked.", stacklevel=2)
            return False
        return True

    @cached_property
    def _outside(self) -> Callable[[Sequence[Recipe]], list[list[str]]] | None:
        if not (self.model.config.has_outcome_head and self.model.config.domain):
            return None
        from ..outcomes.outside import Outside  # it brings pandas, which a step model does without

        return Outside(self.model.config.domain, self.tokenizer)

    def _seen(self, operation: str | None, name: str) -> Seen | None:
        return self.model.config.domain.get("operations", {}).get(operation or "", {}).get(name)

    def _usual(self, operation: str | None, name: str | None, value: Any) -> float | str | None:
        """In the unit that the value is written in."""
        field = self.vocabulary.find_field(name)[1] if name and self.model.config.has_outcome_head else None
        if not isinstance(field, NumberField):
            return None
        usual, unit = field.usual(self._seen(operation, field.name)), written_unit(value, field)
        return as_value(in_unit([float(usual[(len(usual) - 1) // 2])], field, unit)[0], unit)

    def importance(
        self, recipes: Sequence[Recipe], target: str | None, random: np.random.Generator
    ) -> list[Importance]:
        if not self.model.config.has_outcome_head:
            recipes = [self._random_case(recipe, random) for recipe in recipes if len(recipe["steps"]) > 1]
        if not recipes:
            raise RecipeError("There is no recipe to explain. For a step model, give recipes of two or more steps.")
        question, label = self._outcome(target) if self.model.config.has_outcome_head else (None, target)
        if question and question.labels and label is None:  # a direction is towards one class
            target = f"{question.name}={question.labels[-1]}" if len(question.labels) == 2 else target
        return rank_parts(
            self.explain(recipes, target, strict=False), self.vocabulary, question.knee if question else 0.0
        )

    def _random_case(self, recipe: Recipe, random: np.random.Generator) -> Recipe:
        """What follows a whole recipe is always its end, so a step model is asked about a step inside it."""
        steps = [
            {name: value for name, value in step.items() if not isinstance(value, str) or value != MASK}
            for step in recipe["steps"]
        ]
        index = int(random.integers(1, len(steps)))
        if NEXT_STEP in self.model.config.step_tasks:
            return {**recipe, "steps": steps[:index], "finished": False}
        return {**recipe, "steps": [*steps[:index], {OPERATION: MASK}, *steps[index + 1 :]]}

    def _questions(
        self, recipes: Sequence[Recipe], tokens: Sequence[NDArray], target: str | None
    ) -> Iterator[tuple[Question, str | None, list[int]]]:
        """Each question, the label that is asked about, and the recipes that it is put to."""
        if self.model.config.has_outcome_head:
            yield *self._outcome(target), list(range(len(recipes)))
            return
        by_field = defaultdict(list)
        for index, recipe in enumerate(recipes):
            hidden_places(recipe, index)  # refuses what cannot be hidden
            hidden = tokens[index]["field_ids"][tokens[index]["input_ids"] == MASK_ID]
            by_field[int(hidden[0]) if len(hidden) else None].append(index)
        for field_id, owners in by_field.items():
            question = (
                next_question(self.model)
                if field_id is None
                else hidden_question(self.model, self.vocabulary, field_id)
            )
            yield question, target, owners

    def _outcome(self, target: str | None) -> tuple[Question, str | None]:
        questions = outcome_questions(self.model)
        if target is None:
            return questions[0], None
        names = [question.name for question in questions]
        if (index := NameIndex(names).find(target)) is not None:
            return questions[index], None
        name, _, label = target.partition("=")
        if (index := NameIndex(names).find(name)) is None:
            raise RecipeError(f"The model has no outcome {quote(name)}. {nearest_known(name, names)}")
        return questions[index], label.strip()

    def _variants(self, owner: int, recipe: Recipe, tokens: NDArray) -> Iterator[_Variant]:
        steps, is_hidden = tokens["step_ids"], tokens["input_ids"] == MASK_ID
        is_outcome = self.model.config.has_outcome_head
        asked = int(steps[is_hidden.argmax()]) if is_hidden.any() and not is_outcome else 0
        yield _Variant(owner, None, tokens, asked)
        # Where all training recipes were equally long, the model knows nothing of a shorter one.
        has_one_length = self.model.config.domain.get("steps") == [len(recipe["steps"])] * 2
        for step in range(1, len(recipe["steps"]) + 1):
            if step == asked or has_one_length:
                continue
            if is_outcome or not self.model.config.traits.decodes_steps:  # neither has learnt a hidden neighbour
                yield _Variant(owner, (step, None), tokens[steps != step], asked - (step < asked))
            else:
                changed = tokens[(steps != step) | (tokens["field_ids"] == OPERATION_FIELD)]
                changed["input_ids"][changed["step_ids"] == step] = MASK_ID
                yield _Variant(owner, (step, None), changed, asked)
        is_value = (tokens["field_ids"] >= FIRST_FIELD) & ~is_hidden
        for step, field_id in dict.fromkeys(tokens[is_value][["step_ids", "field_ids"]].tolist()):
            field, own = (
                self.vocabulary.fields[field_id - FIRST_FIELD],
                is_value & (steps == step) & (tokens["field_ids"] == field_id),
            )
            if not is_outcome:
                yield _Variant(owner, (step, field.name), tokens[~own], asked)
                continue
            operation = recipe["steps"][step - 1][OPERATION] if step else ""
            first_id = self.model.config.first_value_ids[field_id - FIRST_FIELD]
            for (offset, number, rank), count in self._stand_ins(field_id, operation).items():
                changed = tokens.copy()
                changed[own] = (first_id + offset, field_id, step, number, rank)
                is_same = changed[own].tobytes() == tokens[own].tobytes()
                yield _Variant(owner, (step, field.name), None if is_same else changed, asked, count)

    def _find_stand_ins(self, field_id: int, operation: str) -> Counter[tuple[int, float, float]]:
        """The token within the field, the scaled number and the rank of each. Round values are usual several times."""
        field = self.vocabulary.fields[field_id - FIRST_FIELD]
        return Counter(field.stand_ins(self._seen(operation, field.name)))


def _mean(answers: list[float], knee: float) -> float:
    return float(unwarp(warp(np.array(answers, float), knee).mean(), knee))


def _ask(question: Question, variants: list[_Variant]) -> Iterable[NDArray]:
    """An answer for each variant that has tokens."""
    tokens = [variant.tokens for variant in variants if variant.tokens is not None]
    steps = [variant.asked for variant in variants if variant.tokens is not None]
    return question.answer(TokenRows(np.concatenate(tokens), np.array(list(map(len, tokens)))), steps) if tokens else ()


def _in_batches(variants: Iterable[_Variant]) -> Iterator[list[_Variant]]:
    batch, size = [], 0
    for variant in variants:
        batch.append(variant)
        if (size := size + (0 if variant.tokens is None else len(variant.tokens))) >= _BATCH_TOKENS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
