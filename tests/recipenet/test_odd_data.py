"""Tiny and odd data work, or get a clear message."""

import json
import math
from html import escape

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from modeling_recipenet import RecipeNetTokenizer
from recipenet import RecipeError, RecipeNetClassifier, RecipeNetEmbedder, RecipeNetRegressor

TINY = {"hidden_size": 8, "epochs": 1, "random_state": 0}


def runs(count=30, heat=lambda i: 700 + 7 * (i * 11 % 30), outcome=lambda i: 50.5 + i * 7 % 13):
    return [
        {
            "id": f"run-{i}",
            "steps": [{"operation": "Mixing", "speed": 100 + i}, {"operation": "Heating", "heat": heat(i)}],
            "outcomes": {"y": outcome(i)},
        }
        for i in range(count)
    ]


def outcomes(recipes):
    return [recipe["outcomes"]["y"] for recipe in recipes]


def regress(recipes, **settings):
    return RecipeNetRegressor(**TINY, **settings).fit(recipes, outcomes(recipes))


@pytest.fixture
def train(cli, tmp_path):
    """Trains on the recipes as a sheet, and returns a report that holds finite numbers only."""

    def train(recipes, *words):
        rows = [
            {"run": recipe["id"], "step": number, **step, **recipe["outcomes"]}
            for recipe in recipes
            for number, step in enumerate(recipe["steps"], 1)
        ]
        pd.DataFrame(rows).to_csv(tmp_path / "runs.csv", index=False)
        quick = ("--config", "hidden_size=8", "--max_steps", 2, "--eval_steps", 2, "--overwrite")
        cli("train", tmp_path / "runs.csv", *words, *quick, "--output-dir", tmp_path / "model")
        return json.loads((tmp_path / "model/report.json").read_text(), parse_constant=pytest.fail)

    return train


def test_five_recipes_teach_the_step_tasks_and_are_too_few_for_an_outcome(train):
    assert train(runs(5), "--ignore", "y")["tasks"]["next-step"]["cases"] == 1
    assert np.isfinite(RecipeNetEmbedder(**TINY).fit_transform(runs(5))).all()
    with pytest.raises(SystemExit, match="at least 10 are needed"):
        train(runs(5), "--outcome", "y")
    with pytest.raises(RecipeError, match="at least 10 are needed"):
        regress(runs(5))


def test_a_constant_field_an_empty_step_and_a_class_of_one_recipe_are_learned_from(train):
    """One recipe's class is absent from all folds but one, and so from either training or validation."""
    recipes = runs(heat=lambda i: 900, outcome=lambda i: "rare" if i == 4 else "ab"[i % 2])
    for recipe in recipes[::3]:
        recipe["steps"].insert(1, {})
    assert train(recipes, "--outcome", "y")["outcomes"][0]["labels"] == ["a", "b", "rare"]
    assert train(recipes, "--ignore", "y")["tasks"]["masked-step"]["cases"] >= 12

    longer = [{"steps": recipes[0]["steps"] * 100}]  # than any in training
    probabilities = RecipeNetClassifier(**TINY).fit(recipes, outcomes(recipes)).predict_proba(recipes + longer)
    assert probabilities.shape == (31, 3)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.isfinite(RecipeNetEmbedder(**TINY).fit(recipes).transform(recipes + longer)).all()


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (lambda i: "good", 'always "good": there is nothing to learn'),
        (lambda i: 3.5, 'always "3.5": there is nothing to learn'),
        (lambda i: math.inf if i == 3 else i % 7, r'(row 8|Recipe 4).*"inf" is not a'),
        (lambda i: (1 + i % 7) * 1e-50, "cannot tell apart"),
        (lambda i: 1e12 + i % 7, "cannot tell apart"),
    ],
    ids=["one class", "constant", "infinite", "minute", "far from zero"],
)
def test_an_outcome_that_cannot_be_learned_gets_a_message(train, outcome, message):
    recipes = runs(outcome=outcome)
    with pytest.raises(SystemExit, match=message):
        train(recipes, "--outcome", "y")
    estimator = RecipeNetClassifier if isinstance(outcome(0), str) else RecipeNetRegressor
    with pytest.raises(RecipeError, match=message):
        estimator(**TINY).fit(recipes, outcomes(recipes))


@pytest.mark.parametrize("value", [math.inf, "hot"])
def test_an_infinity_or_a_word_among_numbers_is_named_with_its_place(train, value):
    recipes = runs(heat=lambda i: value if i == 3 else 700 + i)
    for task in "--outcome", "--ignore":
        with pytest.raises(SystemExit, match=f'row 9, "heat": "{value}" is not a'):
            train(recipes, task, "y")
    for fit in regress, RecipeNetEmbedder(**TINY).fit:
        with pytest.raises(RecipeError, match=f'"run-3", step 2, "heat": "{value}" is not a'):
            fit(recipes)


def test_a_diverging_outcome_stops_with_its_cause():
    with pytest.raises(RecipeError, match=r"diverged.*learning_rate below"):
        regress(runs(100), learning_rate=1e30)


def test_names_that_are_markup_or_formulas_stay_text(train, cli, tmp_path):
    recipes, script, formula = runs(), "<script>x</script>", "=SUM(A1)+1"
    for recipe in recipes:
        recipe["steps"][0][script], recipe["outcomes"][formula] = (
            recipe["steps"][0].pop("speed"),
            recipe["outcomes"].pop("y"),
        )
    assert script in train(recipes, "--outcome", formula)["inputs"]
    page, card = ((tmp_path / "model" / name).read_text("utf-8") for name in ("report.html", "README.md"))
    for html in page, MarkdownIt().enable("table").render(ModelCard(card).text):
        assert escape(script) in html
        assert "<script>" not in html

    for name in "out.csv", "out.xlsx":
        cli("predict", tmp_path / "model", tmp_path / "runs.csv", "--output", tmp_path / name)
    assert pd.read_csv(tmp_path / "out.csv").columns[1] == f"'{formula}"
    assert pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl").columns[1] == formula


@pytest.mark.parametrize("what", ["fields", "operations"])
def test_too_many_different_names_are_refused(what):
    steps = ({f"f{i}": 1} if what == "fields" else f"Step {i}" for i in range(5000))
    with pytest.raises(RecipeError, match=f"5,000 different {what}, and the limit is 4,096"):
        RecipeNetTokenizer.fit([{"steps": [step]} for step in steps])
