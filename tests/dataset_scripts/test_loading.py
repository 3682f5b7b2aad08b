import pytest

from dataset_scripts import load, simulate, split_of
from modeling_recipenet import RecipeError


@pytest.mark.parametrize("options", [{"size": 16}, {"size": 40, "seed": 1, "length": 20}])
def test_simulated_rows_are_the_generated_recipes_split_by_lot(options, tmp_path):
    load("simulated", size=options["size"], seed=7, cache_dir=tmp_path)  # must not be served from the cache below
    for split, rows in load("simulated", **options, cache_dir=tmp_path).items():
        assert list(rows) == [recipe for recipe in simulate(**options) if split_of(recipe["group"]) == split]
        assert "simulated" in rows.info.description


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("sol-gel", {}, 'nearest known one is "solgel"'),
        ("solgel", {"size": 10}, 'no option "size"'),
        ("simulated", {"sise": 10}, "takes length, seed, size"),
        ("simulated", {"size": 15}, "at least 16"),
        ("simulated", {"size": "many"}, "size .* whole number"),
        ("simulated", {"length": 2}, "length .* from 5 up"),
    ],
)
def test_a_wrong_request_is_told_how_to_mend_it(name, options, message, tmp_path):
    with pytest.raises(RecipeError, match=message):
        load(name, **options, cache_dir=tmp_path)
