import math
from collections import Counter, defaultdict
from copy import deepcopy
from itertools import islice

import numpy as np
import pytest

from dataset_scripts import IRRELEVANT_FIELDS, YIELD_DRIVERS, YIELD_NOISE, expected_yield, simulate


@pytest.fixture(scope="module")
def recipes():
    return list(simulate(2000))


def measured_yield(recipe):
    return float(recipe["outcomes"]["yield"].removesuffix(" %"))


def test_a_recipe_depends_on_the_seed_but_not_on_the_size(recipes):
    assert list(islice(simulate(10**15), 20)) == recipes[:20]
    assert list(simulate(20, seed=1)) != recipes[:20]


@pytest.mark.parametrize("length", [7, 100, 1000])
def test_routes_have_about_the_length_asked_for_and_a_possible_yield(length):
    routes = list(simulate(30, length=length))
    assert np.mean([len(recipe["steps"]) for recipe in routes]) == pytest.approx(length, rel=0.15)
    assert all(0 < measured_yield(recipe) < 100 for recipe in routes)


def test_the_noise_has_the_stated_deviation(recipes):
    noise = [measured_yield(recipe) - expected_yield(recipe) for recipe in recipes]
    assert np.mean(noise) == pytest.approx(0, abs=0.1)
    assert np.std(noise) == pytest.approx(YIELD_NOISE, rel=0.05)


def test_grades_are_balanced_and_follow_the_yield(recipes):
    yields = defaultdict(list)
    for recipe in recipes:
        yields[recipe["outcomes"]["grade"]].append(measured_yield(recipe))
    assert max(yields["low"]) < min(yields["medium"]) <= max(yields["medium"]) < min(yields["high"])
    assert min(map(len, yields.values())) > len(recipes) / 4


def test_the_same_steps_in_another_order_give_another_yield(recipes):
    for recipe in recipes[:50]:
        heatings = [step for step in recipe["steps"] if step["operation"] == "Heating"]
        others = [step for step in recipe["steps"] if step["operation"] != "Heating"]
        early, late = (expected_yield({**recipe, "steps": steps}) for steps in (heatings + others, others + heatings))
        assert late - early > 10 * YIELD_NOISE


def test_the_yield_depends_on_which_duration_goes_with_which_temperature(recipes):
    changes = []
    for recipe in recipes[:200]:
        swapped = deepcopy(recipe)
        first, *_, last = (step for step in swapped["steps"] if step["operation"] == "Heating")
        first["duration"], last["duration"] = last["duration"], first["duration"]
        changes.append(expected_yield(swapped) - expected_yield(recipe))
    assert np.std(changes) > 4 * YIELD_NOISE


def test_only_the_named_drivers_decide_the_yield(recipes):
    def drivers(fields):
        return {name: value for name, value in fields.items() if name in YIELD_DRIVERS}

    present = {name for recipe in recipes for fields in (recipe["fields"], *recipe["steps"]) for name in fields}
    assert set(IRRELEVANT_FIELDS) <= present - set(YIELD_DRIVERS)
    for recipe in recipes[:50]:
        bare = {"fields": drivers(recipe["fields"]), "steps": list(map(drivers, recipe["steps"]))}
        assert expected_yield(bare) == expected_yield(recipe)


def test_the_next_operation_depends_on_more_than_the_previous_one(recipes):
    def held_out_log_loss(context):
        table, losses = defaultdict(Counter), []
        for index, recipe in enumerate(recipes):
            operations = tuple(step["operation"] for step in recipe["steps"])
            for position in range(1, len(operations)):
                counts = table[context(operations[:position])]
                if index < 1500:
                    counts[operations[position]] += 1
                else:
                    losses.append(-math.log((counts[operations[position]] + 0.1) / (counts.total() + 0.6)))
        return np.mean(losses)

    assert held_out_log_loss(lambda prefix: prefix) < 0.7 * held_out_log_loss(lambda prefix: prefix[-1])
