"""Many recipes are answered a chunk at a time, as they would be all at once."""

import json
import tracemalloc

import datasets
import numpy as np
import pandas as pd
import pytest

from dataset_scripts import RECIPE_FEATURES
from recipenet import RecipeAssistant, RecipeError, RecipeNetRegressor, read_recipes
from recipenet.outcomes.export import check_destination
from recipenet.outcomes.predictor import Predictor
from recipenet.reading import read


@pytest.fixture(scope="module")
def outcome_folder(root):
    return root / "tests/format_version_1/outcome"


@pytest.fixture(scope="module")
def assistant(step_folder):
    return RecipeAssistant.from_pretrained(step_folder)


@pytest.fixture
def cut_small(monkeypatch):
    return lambda values=200: monkeypatch.setenv("RECIPENET_CHUNK_VALUES", str(values))


def write_lines(recipes, path):
    path.write_text("".join(f"{json.dumps(recipe)}\n" for recipe in recipes))
    return path


def test_an_estimator_takes_a_dataset_or_a_generator(outcome_folder, recipes, cut_small):
    regressor = RecipeNetRegressor.from_pretrained(outcome_folder)
    whole = regressor.predict(recipes[:50])
    cut_small()
    stored = datasets.Dataset.from_list(recipes[:50], features=RECIPE_FEATURES)
    for source in stored, stored.to_iterable_dataset(), iter(recipes[:50]):
        np.testing.assert_allclose(regressor.predict(source), whole, atol=1e-3)


def test_an_iterator_is_answered_before_it_ends(assistant, recipes, cut_small):
    whole = [[finding.message for finding in found] for found in assistant.check(recipes[:80])]
    cut_small()
    answers = assistant.check(source := iter(recipes))
    assert [[finding.message for finding in next(answers)] for _ in whole] == whole
    assert any(whole)
    assert len(list(source)) > 200


def test_importance_takes_a_collection_that_has_no_indices(assistant, recipes):
    by_number = dict(enumerate(recipes[:2]))
    assert assistant.importance(by_number.values()) == assistant.importance(recipes[:2])


def test_an_error_counts_recipes_across_chunks(assistant, cut_small):
    cut_small()
    with pytest.raises(RecipeError, match=r"^Recipe 251, step 1"):
        assistant.next_step(["Mixing"] * 250 + ["Baking"])


def test_a_new_category_gives_one_warning(assistant, cut_small):
    cut_small()
    with pytest.warns(UserWarning, match='media "etanol" and 1 more') as caught:
        assistant.next_step(["Mixing: media=etanol"] * 250 + ["Mixing: media=watr"])
    assert len(caught) == 1


@pytest.mark.parametrize(("suffix", "load"), [("csv", pd.read_csv), ("json", pd.read_json), ("xlsx", pd.read_excel)])
def test_a_file_written_in_parts_is_one_table(cli, outcome_folder, recipes, tmp_path, cut_small, suffix, load):
    some = [*recipes[:50], {"id": "ü", "steps": recipes[0]["steps"]}]
    source = write_lines(some, tmp_path / "new.jsonl")
    model = Predictor.from_pretrained(outcome_folder)
    whole = model.predict(read(source, saved=model.schema).recipes)
    cut_small()
    cli("predict", outcome_folder, source, "-o", path := tmp_path / f"out.{suffix}")
    pd.testing.assert_frame_equal(load(path).fillna(""), whole, atol=1e-3, check_dtype=False)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf") == (suffix == "csv")


def test_a_late_failure_leaves_no_output(cli, step_folder, outcome_folder, recipes, tmp_path, cut_small, capsys):
    cut_small()
    too_wide = {"steps": [{"operation": "Mixing"}], "fields": {"target": ["BaTiO3"] * 5000}}
    source = write_lines([*recipes[:40], too_wide], tmp_path / "new.jsonl")
    (earlier := tmp_path / "out.csv").write_text("earlier")
    predict = ("predict", outcome_folder, source)
    for words in predict, (*predict, "-o", earlier, "--overwrite"), ("check", step_folder, source, "--json"):
        with pytest.raises(SystemExit, match="5,000 values"):
            cli(*words)
        assert capsys.readouterr().out == ""
    assert (earlier.read_text(), sorted(tmp_path.iterdir())) == ("earlier", [source, earlier])


def test_a_chunk_size_that_is_no_number_is_refused(assistant, cut_small):
    cut_small("small")
    with pytest.raises(RecipeError, match='RECIPENET_CHUNK_VALUES is "small"'):
        assistant.next_step("Mixing")


def test_too_many_rows_for_excel_are_refused(tmp_path):
    with pytest.raises(RecipeError, match="Excel holds"):
        check_destination(tmp_path / "out.xlsx", False, rows=2**20)


def test_json_read_in_pieces_gives_the_same_recipes(recipes, root, tmp_path, cut_small):
    rows = pd.read_csv(root / "examples/simulated-runs.csv", nrows=300)
    (tmp_path / "long.json").write_text(json.dumps(recipes[:40], indent=1))
    rows.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    paths = [write_lines(recipes[:40], tmp_path / "a.jsonl"), tmp_path / "long.json", tmp_path / "rows.jsonl"]
    whole = [read_recipes(source) for source in (recipes[:40], recipes[:40], rows)]
    cut_small()
    assert [list(read(path)) for path in paths] == whole
    paths[0].write_text(paths[0].read_text() + '{"steps": ]}\n')
    with pytest.raises(RecipeError, match="line 41 column 11"):
        read(paths[0])


def test_json_lines_are_never_all_held_as_dicts(recipes, tmp_path, cut_small):
    path = write_lines(recipes * 5, tmp_path / "many.jsonl")
    cut_small(1000)
    read(recipes[:5])  # loads the units
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * path.stat().st_size
