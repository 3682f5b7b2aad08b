import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recipenet.recipes.splits import find_clusters, plan_splits


def test_copies_are_found_whatever_their_units_case_and_order_of_fields():
    clusters = find_clusters(
        [
            "Heating: temperature=800 °C, atmosphere=air -> Cooling",
            "heating: atmosphere=Air, temperature=1073.15 K -> Cooling -> [END]",
            "Cooling -> Heating: temperature=800 °C, atmosphere=air",
            "Heating: temperature=801 °C, atmosphere=air -> Cooling",
        ]
    )
    assert clusters.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(("folds", "by_time"), [(None, False), ("3", False), (None, True)])
@given(st.integers(0, 10**6))
def test_no_group_and_no_copy_is_on_both_sides(folds, by_time, seed):
    random = np.random.default_rng(seed)
    recipes = [
        {"steps": [{"minutes": int(random.integers(300))}], "group": f"lot {random.integers(90)}", "time": index}
        for index in range(100)
    ]
    splits, _ = plan_splits(recipes, find_clusters(recipes), folds, by_time, seed)
    for split in splits:
        for key in "group", "steps":
            training, test = ({str(recipes[index][key]) for index in part} for part in split)
            assert training
            assert test
            assert not training & test
