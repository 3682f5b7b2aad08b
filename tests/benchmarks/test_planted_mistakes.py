from copy import deepcopy

import pytest

from benchmarks.assistant import detection
from benchmarks.peers.anomalies import Forest, ZScore
from benchmarks.planted_mistakes import kinds_of_mistake, plant


def test_a_mistake_changes_just_the_steps_that_it_names(recipes):
    before = deepcopy(recipes)
    for mistake in kinds_of_mistake(recipes).values():
        for (recipe, steps), clean in zip(plant(recipes[:20], mistake), recipes[:20], strict=True):
            pairs = enumerate(zip(recipe["steps"], clean["steps"], strict=True), 1)
            assert {number for number, (step, original) in pairs if step != original} == steps
    assert recipes == before


@pytest.mark.parametrize(
    "peer",
    [
        lambda training: ZScore(training, logarithms=(), robust=False),
        lambda training: Forest(training, context=False, samples=256, by_operation=True),
    ],
)
def test_a_peer_finds_a_wild_temperature_more_often_than_by_chance(recipes, peer):
    training, test = recipes[:200], recipes[200:]
    planted = {"hot": plant(test, kinds_of_mistake(training)["heating ten times too hot"])}
    assert detection(peer(training), test, planted)["hot"]["right step"] > 0.15
