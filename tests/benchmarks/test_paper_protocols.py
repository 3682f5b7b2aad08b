"""What each protocol shows to a method, and what it keeps from it."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from dataset_scripts import SPLITS, simulate, split_of
from modeling_recipenet import RecipeError, RecipeNetConfig, RecipeNetForPreTraining
from modeling_recipenet.stored_format import OPERATION_FIELD
from recipenet.training import TokenizedRecipes

pytest.importorskip("lightgbm", reason="needs the benchmarks extra")

from benchmarks.paper.cells import Cell
from benchmarks.paper.flat_table import FlatTable
from benchmarks.paper.lookups import copy_lookup, verb_lookup
from benchmarks.paper.presets import TrainingRecipes
from benchmarks.paper.protocols import PROTOCOLS, TASKS, TEST, TRAIN, ProtocolCases, Split
from benchmarks.paper.scores import class_scores
from benchmarks.peers.step_features import StepFeatures

RECIPES = list(simulate(200))
NEXT, MASKED = TASKS


def split(protocol, recipes=RECIPES):
    return Split({name: [r for r in recipes if split_of(r["group"]) == name] for name in SPLITS}, protocol)


def config_of(found, preset, *tasks):
    return RecipeNetConfig.from_tokenizer(found.tokenizer, preset, step_tasks=list(tasks))


def with_steps_changed(protocol, change, chosen):
    """The same split, in which the steps that `chosen` names are updated with `change`."""
    changed = split(protocol, deepcopy(RECIPES))
    for case in chosen:
        changed.recipes[changed.recipe_of[case]]["steps"][changed.offset_of[case]].update(change)
    return changed


def test_paper_splits_cases_and_publication_splits_groups():
    paper, publication, search = map(split, ("paper", "publication", "search"))
    assert np.bincount(paper.parts) / len(paper.parts) == pytest.approx([0.7, 0.1, 0.2], abs=0.03)
    assert len(np.intersect1d(paper.recipes_with(TRAIN), paper.recipes_with(TEST))) > len(RECIPES) / 2
    for part, name in enumerate(SPLITS):
        assert {split_of(recipe["group"]) for recipe in publication.recipes_in(part)} == {name}
    assert np.array_equal(search.parts == TEST, (paper.parts == TEST) | (publication.parts == TEST))
    steps = sum(len(recipe["steps"]) for recipe in RECIPES)
    for found in paper, publication:
        for task, cases in (NEXT, steps - len(RECIPES)), (MASKED, steps):
            assert sum(len(found.cases(task, part)) for part in range(len(SPLITS))) == cases


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_vocabulary_and_scales_do_not_depend_on_held_out_steps(protocol):
    plain, stranger = split(protocol), {"operation": "Etching", "temperature": "3000 °C", "media": "acid"}
    held_out, trained = (np.flatnonzero(chosen) for chosen in (plain.parts != TRAIN, plain.parts == TRAIN))
    vocabulary = plain.tokenizer.vocabulary.to_json()
    assert with_steps_changed(protocol, stranger, held_out).tokenizer.vocabulary.to_json() == vocabulary
    assert with_steps_changed(protocol, stranger, trained[:1]).tokenizer.vocabulary.to_json() != vocabulary


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("task", TASKS)
def test_no_input_shows_the_answer_and_only_the_paper_mask_shows_the_fields(protocol, task):
    plain = split(protocol)
    cases = plain.cases(task, TEST)
    row = np.flatnonzero(plain.answers[cases] == plain.operations.index("Heating"))[:1]
    shows_fields = (protocol, task) == ("paper", MASKED)

    def inputs(found):
        tokens, _, _ = ProtocolCases(found, config_of(found, "paper", task), task, TEST).visible(row)
        features = StepFeatures(plain.recipes)
        table, _ = features.table(features.encode(found.recipes), cases[row], task == MASKED, shows_fields)
        return [tokens.tobytes(), np.hstack(FlatTable(found, task).rows[TEST])[row].tobytes(), table.tobytes()]

    seen = inputs(plain)
    assert inputs(with_steps_changed(protocol, {"operation": "Drying"}, cases[row])) == seen
    hotter = inputs(with_steps_changed(protocol, {"temperature": "1999 °C"}, cases[row]))
    assert [before != after for before, after in zip(seen, hotter, strict=True)] == [shows_fields] * 3


def test_a_case_past_the_tables_last_position_keeps_its_nearest_steps():
    lot = next(recipe["group"] for recipe in RECIPES if split_of(recipe["group"]) == "test")

    def last_row(*steps):
        long = {**RECIPES[0], "group": lot, "steps": [{"operation": name} for name in (*steps, "Heating")]}
        return FlatTable(split("publication", [*RECIPES, long]), NEXT).rows[TEST].codes[-1].tolist()

    middle = ["Mixing"] * 40
    assert last_row("Drying", *middle, "Drying") != last_row("Drying", *middle, "Milling")
    assert last_row("Drying", *middle, "Drying") == last_row("Milling", *middle, "Drying")


def test_default_preset_is_given_labels_for_the_training_steps_alone():
    found = split("paper")
    recipes = TokenizedRecipes(found.recipes_in(TRAIN), found.tokenizer)
    batch = TrainingRecipes(found, recipes, config_of(found, "default", NEXT)).collate(np.arange(len(recipes)))
    labelled = batch["labels"][batch["field_ids"] == OPERATION_FIELD] != -100
    assert labelled.tolist() == (found.parts == TRAIN)[np.isin(found.recipe_of, found.recipes_with(TRAIN))].tolist()


def test_an_unlabelled_step_is_in_no_loss():
    found = split("paper")

    def loss(tasks, last, first_unlabelled):
        steps = [{"operation": "Mixing", "duration": "1 h"}, {"operation": "Milling", "duration": "2 h"}, last]
        inputs = found.tokenizer([{"steps": steps}] * 20, return_tensors="pt")
        labels = inputs["input_ids"].masked_fill(inputs["step_ids"] >= first_unlabelled, -100)
        torch.manual_seed(0)
        return RecipeNetForPreTraining(config_of(found, "default", *tasks)).train()(**inputs, labels=labels).loss.item()

    heating, drying = {"operation": "Heating", "temperature": "900 °C"}, {"operation": "Drying", "duration": "6 h"}
    colder = heating | {"temperature": "80 °C"}
    for other in colder, heating | {"operation": "Drying"}:
        assert loss([NEXT], heating, 3) == pytest.approx(loss([NEXT], other, 3), abs=1e-6)
        assert loss([NEXT], heating, 4) != pytest.approx(loss([NEXT], other, 4), abs=1e-4)
    assert loss(TASKS, drying, 1) == 0


def test_labels_of_another_shape_are_refused():
    found = split("paper")
    model = RecipeNetForPreTraining(config_of(found, "default", NEXT)).train()
    with pytest.raises(RecipeError, match="shaped like"):
        model(**found.tokenizer(RECIPES[:2], return_tensors="pt"), labels=torch.tensor([0, 1]))


def test_lookups_find_what_a_random_split_gives_away():
    # Each lot repeats one procedure, and each verb belongs to one operation.
    routes = {recipe["group"]: recipe["steps"] for recipe in RECIPES}
    copies = [
        {**recipe, "steps": [step | {"verb": step["operation"][:4]} for step in routes[recipe["group"]]]}
        for recipe in RECIPES
    ]
    paper, publication = (split(protocol, copies) for protocol in PROTOCOLS)
    verbs = verb_lookup(paper, Cell("simulated", "paper", MASKED, "lookup"))
    assert class_scores(verbs.probabilities, paper, MASKED, TEST)["balanced_accuracy"] == 1
    shares = [copy_lookup(one, Cell("simulated", one.protocol, NEXT, "lookup")).notes for one in (paper, publication)]
    assert shares[0]["share_found"] > 0.9 > 0.3 > shares[1]["share_found"]


def test_scores_agree_with_scikit_learn():
    from sklearn.metrics import balanced_accuracy_score, log_loss

    found = split("paper")
    truth, classes = found.answers[found.cases(MASKED, TEST)], len(found.operations)
    probabilities = np.random.default_rng(0).dirichlet(np.ones(classes), len(truth))
    scores = class_scores(probabilities, found, MASKED, TEST)
    reweighted = probabilities / np.bincount(found.answers[found.cases(MASKED, TRAIN)])
    assert scores["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, probabilities.argmax(1)))
    assert scores["reweighted_balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, reweighted.argmax(1)))
    assert scores["log_loss"] == pytest.approx(log_loss(truth, probabilities))
