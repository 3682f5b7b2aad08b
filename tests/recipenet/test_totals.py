"""An outcome model is given the sum, the highest and the last value of fields that repeat."""

import numpy as np
import pytest
import torch
from sklearn.metrics import r2_score
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from modeling_recipenet.totals import summarize
from recipenet import RecipeNetRegressor


def batches(count, seed):
    """Simulated: several additions and one heating. The outcome peaks where the largest addition is 80 g."""
    random = np.random.default_rng(seed)
    amounts = [random.uniform(5, 100, random.integers(2, 8)).round(1) for _ in range(count)]
    recipes = [
        [*({"operation": "Add", "amount": amount} for amount in own), {"operation": "Heat", "hours": random.random()}]
        for own in amounts
    ]
    return recipes, np.array([np.exp(-(((own.max() - 80) / 10) ** 2)) for own in amounts])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("totals")
    RecipeNetRegressor(random_state=0).fit(*batches(100, seed=0)).save_pretrained(folder)
    return folder


def test_the_statistics_are_those_of_the_unscaled_values():
    values, groups = torch.tensor([1.0, 40.0, -2.0, 3.0]), torch.tensor([0, 0, 2, 0])
    found = summarize(3 * (values / 3).asinh(), torch.tensor(10.0), groups, 3)
    assert_close(found, torch.tensor([[74, 40, 3], [torch.nan] * 3, [8, -2, -2]]), equal_nan=True, atol=1e-3, rtol=0)


def test_a_curve_over_a_total_is_learned_from_a_hundred_recipes(folder):
    """A model without totals reaches about 0.96."""
    recipes, truth = batches(200, seed=1)
    assert r2_score(truth, RecipeNetRegressor.from_pretrained(folder).predict(recipes)) > 0.98


def test_only_repeated_fields_have_totals_and_each_recipe_has_its_own(folder):
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    assert [model.config.operations[total["operation"]] for total in model.config.totals] == ["Add"]
    recipes = [{"steps": steps} for steps in batches(3, seed=2)[0]]
    recipes += ["Heat", "", "Add: amount=[MASK] -> Add: amount=1e29 -> Add: amount=1e29"]
    alone = torch.cat([model(**tokenizer(recipe, return_tensors="pt")).logits for recipe in recipes])
    assert alone.isfinite().all()
    assert_close(model(**tokenizer(recipes, return_tensors="pt")).logits, alone, atol=1e-4, rtol=1e-4)


def test_fine_tuning_keeps_known_totals_first_and_adds_new_ones(folder, tmp_path):
    recipes, truth = batches(60, seed=3)
    recipes = [[*steps, {"operation": "Heat", "hours": 2.0}] for steps in recipes]
    RecipeNetRegressor(init_from=folder, epochs=1).fit(recipes, truth).save_pretrained(tmp_path)
    old, new = (AutoModelForSequenceClassification.from_pretrained(path) for path in (folder, tmp_path))
    assert (new.config.totals[0], len(new.config.totals)) == (old.config.totals[0], 2)
    before, after = (model.recipenet.outcome_head.totals.table.weight for model in (old, new))
    assert_close(after[:, : before.shape[1]], before, atol=0.05, rtol=0)


def test_totals_work_in_any_precision(folder):
    inputs = AutoTokenizer.from_pretrained(folder)("Add: amount=30 -> Add: amount=75 -> Heat", return_tensors="pt")
    single, double, short = (
        AutoModelForSequenceClassification.from_pretrained(folder).to(dtype)(**inputs).logits
        for dtype in (torch.float32, torch.float64, torch.bfloat16)
    )
    assert_close(double, single, atol=1e-4, rtol=0)
    assert_close(short, single, atol=0.05, rtol=0)


def test_a_total_that_never_varied_leaves_the_numbers_a_gradient():
    recipes, truth = batches(20, seed=4)
    recipes = [[*steps, {"operation": "Add", "amount": 100.0}] for steps in recipes]
    fitted = RecipeNetRegressor(hidden_size=8, epochs=1).fit(recipes, truth)
    inputs = fitted.tokenizer_([{"steps": recipes[0]}, "Heat"], return_tensors="pt")
    numbers = inputs["numbers"].requires_grad_()
    fitted.model_(**inputs).logits.sum().backward()
    assert numbers.grad.isfinite().all()
    assert numbers.grad.any()
