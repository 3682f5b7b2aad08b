"""The tokenizer, the Auto classes, the pipelines, the estimators and the assistant, in a process that has started."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer, pipeline

from modeling_recipenet import RecipeNetTokenizer, format_recipe
from recipenet import RecipeAssistant, RecipeNetClassifier, RecipeNetEmbedder, RecipeNetRegressor

from ..sheets import NESTED_JSON, Recipes
from .inputs import Inputs, forward_pass
from .timing import Case, warm

Prepare = Callable[[Path, Recipes], Callable[[], Any]]  # from a model's folder and recipes to the call that is timed

SWEPT = {"one field": ("Heating.temperature",), "two fields": ("Heating.temperature", "Heating.duration")}
_MANY = 1000
_FEW = 100  # where a recipe takes dozens of passes
_AUTO_CLASSES = ("AutoModel", "AutoModelForSequenceClassification", "AutoModelForMaskedLM", "AutoModelForPreTraining")


def _cases(inputs: Inputs, name: str, model: Callable[[], Path], prepare: Prepare, *sizes: int | str) -> Iterator[Case]:
    def measure(recipes: Recipes) -> list[float]:
        return warm(prepare(model(), recipes), forward_pass(model(), recipes))

    for size in sizes or (1, _MANY):
        recipes = inputs.recipes(size) if isinstance(size, int) else inputs.route
        yield Case(name, size_of(recipes), "forward pass", partial(measure, recipes))


def size_of(recipes: Recipes) -> str:
    return f"{len(recipes):,} recipes" if len(recipes) > 1 else f"1 of {len(recipes[0]['steps'])} steps"


def with_a_mask(recipes: Recipes) -> Recipes:
    return [recipe | {"steps": [recipe["steps"][0], "[MASK]", *recipe["steps"][2:]]} for recipe in recipes]


def transformers_classes(inputs: Inputs) -> Iterator[Case]:
    def tokenize(as_text: bool, folder: Path, recipes: Recipes) -> Callable[[], Any]:
        """A new tokenizer each turn, which remembers no value yet."""
        vocabulary = AutoTokenizer.from_pretrained(folder).vocabulary
        given = list(map(format_recipe, recipes)) if as_text else recipes
        return lambda: RecipeNetTokenizer(vocabulary=vocabulary)(given, return_tensors="pt")

    def auto_class(name: str, folder: Path, recipes: Recipes) -> Callable[[], Any]:
        model, tokenizer = getattr(transformers, name).from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
        given = with_a_mask(recipes) if name == "AutoModelForMaskedLM" else recipes
        return torch.inference_mode()(lambda: model(**tokenizer(given, return_tensors="pt")))

    def piped(task: Any, folder: Path, recipes: Recipes) -> Callable[[], Any]:
        texts = list(map(format_recipe, with_a_mask(recipes) if task == "fill-mask" else recipes))
        return partial(pipeline(task, str(folder)), texts, batch_size=64)

    def load(auto: Any) -> list[float]:
        bert, ours = inputs.folder / "bert", inputs.step_model()
        config = BertConfig(vocab_size=300, hidden_size=64, num_hidden_layers=4, num_attention_heads=4)
        BertModel(config).save_pretrained(bert)
        BertTokenizer().save_pretrained(bert)
        return warm(lambda: auto.from_pretrained(ours), lambda: auto.from_pretrained(bert))

    calls: dict[str, Prepare] = {
        "`RecipeNetTokenizer.fit`": lambda _, recipes: partial(RecipeNetTokenizer.fit, recipes),
        "tokenizer, dicts": partial(tokenize, False),
        "tokenizer, text": partial(tokenize, True),
        **{f"`{name}`, with its tokenizer": partial(auto_class, name) for name in _AUTO_CLASSES},
        **{
            f"`{task}` pipeline": partial(piped, task)
            for task in ("text-classification", "fill-mask", "feature-extraction")
        },
    }
    for auto in AutoTokenizer, AutoModel:
        yield Case(f"`{auto.__name__}.from_pretrained`", "", "a BERT of 4 layers", partial(load, auto))
    for name, prepare in calls.items():
        yield from _cases(inputs, name, inputs.step_model, prepare)


def estimators(inputs: Inputs) -> Iterator[Case]:
    def answer(estimator: Any, method: str, folder: Path, recipes: Recipes) -> Callable[[], Any]:
        return partial(getattr(estimator.from_pretrained(folder), method), recipes)

    def fit(_: Path, recipes: Recipes) -> Callable[[], Any]:
        outcomes = [recipe["outcomes"]["yield"] for recipe in recipes]
        return partial(RecipeNetRegressor(epochs=1, random_state=0).fit, recipes, outcomes)

    numbers, classes = (partial(inputs.outcome_model, NESTED_JSON, outcome) for outcome in ("yield", "grade"))
    yield from _cases(inputs, "`RecipeNetRegressor.fit`, one epoch", numbers, fit, _FEW, _MANY)
    for estimator, method, model in (
        (RecipeNetRegressor, "predict", numbers),
        (RecipeNetRegressor, "predict_interval", numbers),
        (RecipeNetClassifier, "predict_proba", classes),
        (RecipeNetEmbedder, "transform", inputs.step_model),
    ):
        yield from _cases(inputs, f"`{estimator.__name__}.{method}`", model, partial(answer, estimator, method))


def assistant(inputs: Inputs) -> Iterator[Case]:
    load = cache(RecipeAssistant.from_pretrained)

    def ask(call: str, folder: Path, recipes: Recipes) -> Callable[[], Any]:
        if call == "similar":
            return partial(load(folder).similar, recipes, load(folder).library(inputs.recipes(_MANY)))
        if call == "complete":
            recipes = [recipe | {"steps": recipe["steps"][:2]} for recipe in recipes]
        return partial(getattr(load(folder), call), with_a_mask(recipes) if call == "fill" else recipes)

    def sweep(fields: tuple[str, ...]) -> list[float]:
        """Beside a pass over as many recipes as the sweep has rows."""
        folder, one = inputs.outcome_model(NESTED_JSON), inputs.recipes(1)
        call = partial(load(folder).sweep, one[0], list(fields))
        return warm(call, forward_pass(folder, one * len(call().table)))

    for call in "next_step", "fill", "check", "similar":
        yield from _cases(inputs, f"`{call}`", inputs.step_model, partial(ask, call), 1, _MANY, "route")
    yield from _cases(inputs, "`complete`", inputs.step_model, partial(ask, "complete"), 1, _FEW)
    for about, model in ("a step", inputs.step_model), ("an outcome", partial(inputs.outcome_model, NESTED_JSON)):
        yield from _cases(inputs, f"`explain`, {about}", model, partial(ask, "explain"), 1, _FEW, "route")
    yield from (Case("`sweep`", size, "forward pass", partial(sweep, fields)) for size, fields in SWEPT.items())
