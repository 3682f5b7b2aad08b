from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from dataset_scripts import simulate
from modeling_recipenet import RecipeError

for library in ("catboost", "lightgbm", "xgboost"):
    pytest.importorskip(library, reason="needs the benchmarks extra")

from benchmarks.peers.outcome_tables import OUTCOMES, find_file, read_flat_table  # noqa: E402
from benchmarks.peers.outcome_trees import cross_validate  # noqa: E402
from benchmarks.peers.step_features import StepFeatures  # noqa: E402
from benchmarks.peers.step_trees import StepTrees  # noqa: E402

RECIPES = list(simulate(260))
TRAIN, TEST = RECIPES[:200], RECIPES[230:]
# Simulated routes are so regular that boosting improves for thousands of rounds. One route backwards stops it early.
VALIDATION = [*RECIPES[200:229], {**RECIPES[229], "steps": RECIPES[229]["steps"][::-1]}]
STRANGER = {"operation": "Etching", "verb": "etched", "temperature": "3000 °C"}


@pytest.fixture(scope="module")
def trees():
    return {task: StepTrees(task).fit(TRAIN, VALIDATION) for task in ("next-step", "masked-step", "temperature")}


def with_step(recipe, position, step):
    return {**recipe, "steps": [*recipe["steps"][:position], step, *recipe["steps"][position + 1 :]]}


def test_features_describe_each_side_nearest_step_first():
    heating, mixing, nan = 0, 1, np.nan
    steps = [
        {"operation": "Heating", "temperature": "900 °C"},
        {"operation": "Heating", "temperature": "773.15 K", "duration": "30 min"},
        {"operation": "Mixing"},
        {"operation": "Heating", "temperature": "1500 °C"},
        {"operation": "Mixing"},
    ]
    recipe = {"fields": {"elements": ["Li"]}, "steps": steps}
    features = StepFeatures([recipe])
    table, _ = features.table(features.encode([recipe] * 3), np.array([5 + 3]), both_sides=True)

    def step(operation=nan, temperature=nan, duration=nan):
        return [operation, nan, nan, nan, nan, temperature, duration]

    # After the neighbours: counts of the operations, distances to them, length, highest and nearest temperature.
    earlier = [*step(mixing), *step(heating, 500, 0.5), *step(heating, 900), *step(), 2, 1, 2, 1, 3, 900, 500]
    later = [*step(mixing), *step() * 3, 0, 1, nan, 1, 1, nan, nan]
    np.testing.assert_array_equal(table, [[*earlier, *later, 1]])


@pytest.mark.parametrize(("task", "first"), [("next-step", 1), ("masked-step", 0)])
def test_step_trees_learn_cases_in_recipe_order_then_step_order(trees, task, first):
    model = trees[task]
    expected = [step["operation"] for recipe in TEST for step in recipe["steps"][first:]]
    assert [model.operations[target] for target in model.targets(TEST)] == expected
    np.testing.assert_array_equal(model.predict(TEST), np.vstack([model.predict([recipe]) for recipe in TEST]))
    assert model.score(TEST)["log_loss"] < 0.6  # guessing among the six operations gives 1.79


def test_an_operation_that_training_lacks_costs_the_trees_no_more_than_it_costs_recipenet(trees):
    longer = [{**recipe, "steps": [*recipe["steps"], STRANGER]} for recipe in TEST]
    assert trees["next-step"].score(longer) == trees["next-step"].score(TEST)


def test_a_prediction_sees_neither_its_own_step_nor_for_the_next_step_a_later_one(trees):
    recipe = TEST[0]
    changed = with_step(recipe, 3, STRANGER)
    before, after = (trees["next-step"].predict([version]) for version in (recipe, changed))
    np.testing.assert_array_equal(before[:3], after[:3])
    assert not np.array_equal(before[3], after[3])
    before, after = (trees["masked-step"].predict([version]) for version in (recipe, changed))
    np.testing.assert_array_equal(before[3], after[3])
    assert not np.array_equal(before[2], after[2])


def test_a_temperature_is_predicted_without_the_conditions_of_its_step(trees):
    model, recipe = trees["temperature"], TEST[0]
    position = [step["operation"] for step in recipe["steps"]].index("Heating")
    changed = with_step(recipe, position, {**STRANGER, "operation": "Heating"})
    assert model.targets([changed])[0] == 3000
    assert model.predict([changed])[0] == model.predict([recipe])[0]
    assert model.score(TEST)["mae"] < np.abs(model.targets(TEST) - np.median(model.targets(TRAIN))).mean()


def test_a_verb_helps_only_the_task_that_is_given_it():
    recipes = deepcopy(RECIPES)
    for step in (step for recipe in recipes for step in recipe["steps"] if step["operation"] == "Heating"):
        step["verb"] = "sintered" if float(step["temperature"].split()[0]) > 1000 else "calcined"
    given, hidden = (
        StepTrees(task).fit(recipes[:200], recipes[200:230]).score(recipes[230:])["mae"]
        for task in ("temperature-given-verb", "temperature")
    )
    assert given < 0.8 * hidden


def test_another_corpus_adds_its_operations_without_their_being_predicted_here():
    extra = [with_step(recipe, 1, STRANGER) for recipe in TRAIN[:60]]
    model = StepTrees("next-step").fit(TRAIN[60:120], VALIDATION, extra=extra)
    assert model.predict(TEST)[:, model.operations.index("Etching")].max() < 0.1


@pytest.fixture
def ladle_rows(tmp_path, monkeypatch):
    """A made-up file whose outcome follows the second step, and is missing for the first recipe."""
    monkeypatch.setenv("RECIPENET_DATA", str(tmp_path))
    amounts = np.random.default_rng(0).integers(0, 10, (80, 2))
    rows = pd.DataFrame(
        {
            "recipe_id": recipe,
            "group": recipe,
            "fold": recipe % 2,
            "step": step + 1,
            "operation": ("heating", "addition")[step],
            "amount": amounts[recipe, step],
            "gas_volume": recipe % 3,
            "final_temperature": 1600 + 10 * amounts[recipe, 1] if recipe else None,
        }
        for recipe, step in np.ndindex(amounts.shape)
    )
    rows.to_csv(tmp_path / "steel-ladle.csv", index=False)
    return rows


def test_the_flat_table_holds_the_fields_and_no_outcome_group_or_fold(ladle_rows):
    features = read_flat_table("steel-ladle").features
    assert set(features) == {
        "gas_volume",
        "amount @ 1",
        "amount @ 2",
        "operation @ 1_heating",
        "operation @ 2_addition",
    }
    assert features["amount @ 2"].tolist() == ladle_rows.query("step == 2")["amount"].tolist()


@pytest.mark.parametrize("peer", ["xgboost", "lightgbm", "blend"])
def test_outcome_peers_beat_the_median_and_never_see_the_fold_they_predict(ladle_rows, peer):
    table = read_flat_table("steel-ladle")
    result = cross_validate(peer, table, "final_temperature")
    assert result.predictions.index.tolist() == list(range(1, 80))
    assert result.mae < 0.6 * cross_validate("median", table, "final_temperature").mae
    table.outcomes.loc[table.folds == 1] += 1000
    shifted = cross_validate(peer, table, "final_temperature")
    assert shifted.predictions[table.folds == 1].equals(result.predictions[table.folds == 1])


def test_a_missing_outcome_file_is_named(ladle_rows):
    with pytest.raises(RecipeError, match=r"brewdog\.csv.*RECIPENET_DATA"):
        read_flat_table("brewdog")


@pytest.mark.real_data
@pytest.mark.parametrize("name", OUTCOMES)
def test_flat_lightgbm_is_as_strong_as_the_stored_reference(name):
    outcome = OUTCOMES[name][0]
    references = pd.read_csv(find_file(name).with_name("baselines.csv")).set_index(["outcome", "model"])["mae"]
    result = cross_validate("lightgbm", read_flat_table(name), outcome)
    assert result.mae == pytest.approx(references[outcome, "lightgbm_flat"], rel=0.03)
