"""All that a model says of one recipe or of a sheet, to be shown or downloaded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from modeling_recipenet import RecipeError, format_recipe
from modeling_recipenet.recipe_text import Recipe
from modeling_recipenet.values import MASK

from ..assistant import Explanation, Finding, Neighbour, RecipeAssistant, Suggestion, tables
from ..assistant.naming import count_values
from ..assistant.similar import Library
from ..new_categories import NewCategories
from ..outcomes.predictor import Prediction as Predicted
from ..outcomes.predictor import Predictor

LEVEL = 0.9
_MOST_EXPLAINED = 150  # values. The cost grows with their square, and is paid at each key press.


class Prediction(NamedTuple):
    name: str
    unit: str
    numbers: list[str]  # the low end, the prediction and the high end; none for a class
    shares: list[tuple[str, float]]  # a class's labels, likeliest first


@dataclass
class Results:
    """`refusals` says, for a part that is missing, why the model cannot give it."""

    suggestions: list[Suggestion] = field(default_factory=list)
    masks: list[list[Suggestion]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    explanation: Explanation | None = None
    neighbours: list[Neighbour] = field(default_factory=list)
    refusals: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, assistant: RecipeAssistant, recipe: Recipe, target: str | None, library: Library | None) -> "Results":
        results, calls = cls(), dict[str, Callable[[], Any]]()
        if not assistant.model.config.has_outcome_head:
            calls = {
                "suggestions": lambda: assistant.next_step(recipe, top=4),
                "findings": lambda: assistant.check(recipe),
            }
            results.notes = NewCategories(assistant.tokenizer.vocabulary).add([recipe]).sentences()
            if MASK in format_recipe(recipe):
                calls["masks"] = lambda: assistant.fill(recipe, top=3)
        elif predictor := outcome_model(assistant):
            calls["predictions"] = lambda: list(map(_prediction, predictor.answers([recipe])))
            calls["outside"] = lambda: predictor.outside([recipe])[0]
            results.notes = predictor.notes([recipe])
        if count_values(recipe) <= _MOST_EXPLAINED:
            calls["explanation"] = lambda: assistant.explain(recipe, target)
        else:
            results.refusals["explanation"] = (
                f"The page explains recipes of up to {_MOST_EXPLAINED} values. Use `recipenet explain` for this one."
            )
        if library:
            calls["neighbours"] = lambda: assistant.similar(recipe, library, top=3)
        for name, call in calls.items():
            try:
                setattr(results, name, call())
            except RecipeError as error:
                results.refusals[name] = str(error)
        return results

    def table(self, recipe: Recipe) -> pd.DataFrame:
        """A row for each answer, whatever its kind."""
        rows = [("recipe", "", format_recipe(recipe), "")]
        for name, unit, numbers, shares in self.predictions:
            rows += [("prediction", "", f"{name} = {label}", tables.percent(share)) for label, share in shares]
            if numbers:
                rows.append(
                    ("prediction", "", name, f"{numbers[1]} {unit} ({LEVEL:.0%}: {numbers[0]} to {numbers[2]})")
                )
        rows += [("outside training", "", text, "") for text in self.outside]
        rows += [("note", "", text, "") for text in self.notes]
        rows += [("finding", r["step"], r["field"], r["finding"]) for r in tables.finding_rows(self.findings)]
        for kind, found in ("hidden", [s for each in self.masks for s in each]), ("next step", self.suggestions):
            for step, operation, probability, conditions in map(dict.values, tables.suggestion_rows(found)):
                rows.append((kind, step, f"{operation}, {probability}".removesuffix(", "), conditions))
        if self.explanation:
            kind = f"effect on {self.explanation.target}"
            rows += [(kind, r["step"], r["part"], r["effect"]) for r in tables.effect_rows(self.explanation)]
        for name, group, _, differences in map(dict.values, tables.neighbour_rows(self.neighbours)):
            rows.append(("similar", "", f"{name} {group}".strip(), differences))
        return pd.DataFrame(rows, columns=["result", "step", "about", "answer"])


def outcome_model(assistant: RecipeAssistant) -> Predictor | None:
    """Only a finished `recipenet train` leaves the error bars that it needs."""
    return Predictor(assistant.model, assistant.tokenizer) if assistant.model.config.domain else None


def sheet_table(assistant: RecipeAssistant, recipes: Sequence[Recipe]) -> pd.DataFrame:
    """A row a recipe: its predictions, or for a step model its findings. Failing both, the model's first answer."""
    if predictor := outcome_model(assistant):
        return predictor.predict(recipes, LEVEL)
    table = pd.DataFrame({"id": [recipe["id"] for recipe in recipes]})
    if not assistant.why_not("check"):
        found = assistant.check(recipes)
        table["findings"] = [" ".join(f"Step {f.step}: {f}" if f.step else str(f) for f in each) for each in found]
    else:
        table["prediction"] = list(map(tables.headline, assistant.explain(recipes, effects=False)))
    return table


def _prediction(predicted: Predicted) -> Prediction:
    outcome, answers, _ = predicted
    if outcome.labels:
        shares = sorted(zip(map(str, outcome.labels), answers[0].tolist(), strict=True), key=lambda pair: -pair[1])
        return Prediction(outcome.name, "", [], shares)
    low, high = predicted.interval(LEVEL)
    # As many decimals as show each side of the interval to two digits.
    side = min(filter(None, (answers[0] - low[0], high[0] - answers[0])), default=1)
    decimals = max(0, 1 - int(f"{2 * side:e}".partition("e")[2]))
    return Prediction(outcome.name, outcome.unit, [f"{x[0]:.{decimals}f}" for x in (low, answers, high)], [])
