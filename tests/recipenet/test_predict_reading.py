"""What a trained model adds to the reading of a new file."""

import pandas as pd
import pytest

from modeling_recipenet import RecipeError
from recipenet.outcomes.predictor import Predictor
from recipenet.reading import read


@pytest.fixture(scope="module")
def sheet(root):
    table = pd.read_csv(root / "examples/simulated-runs.csv", nrows=600)
    return table.assign(target=table["lot"].map(lambda lot: "Co" if int(lot[4:]) % 2 else "CO"))


@pytest.fixture(scope="module")
def model(cli, sheet, tmp_path_factory):
    place = tmp_path_factory.mktemp("predict")
    sheet.to_csv(place / "runs.csv", index=False)
    cli(
        "train",
        place / "runs.csv",
        "--outcome",
        "yield",
        "--output-dir",
        place / "model",
        "--max_steps",
        2,
        "--folds",
        2,
    )
    return Predictor.from_pretrained(place / "model")


@pytest.mark.parametrize("name", ["purity", "yield"])
def test_a_fraction_is_not_taken_for_a_percentage(model, sheet, name):
    rest = sheet[:3].drop(columns=f"{name} [%]")
    with pytest.raises(RecipeError, match=f'row 1, "{name}": "0.82" could mean 82 % or 0.82 %'):
        read(rest.assign(**{name: 0.82}), saved=model.schema)
    for header, cell, meant in ((name, 82, "82 %"), (name, "0.82 %", "0.82 %"), (f"{name} [%]", 0.82, "0.82 %")):
        [recipe] = read(rest.assign(**{header: cell}), saved=model.schema).recipes
        assert (recipe["fields"] | recipe["outcomes"])[name] == meant


def test_a_small_percentage_is_read_where_training_had_small_ones(model, sheet):
    schema = model.schema | {"percentages": {"purity": (2, 10)}}
    [recipe] = read(sheet[:3].drop(columns="purity [%]").assign(purity=0.5), saved=schema).recipes
    assert recipe["fields"]["purity"] == "0.5 %"


def test_batches_give_the_predictions_of_the_whole(model, sheet, monkeypatch):
    monkeypatch.setenv("RECIPENET_CHUNK_VALUES", "200")
    reading = read(sheet, saved=model.schema)
    parts = pd.concat(model.predict_reading(reading), ignore_index=True)
    pd.testing.assert_frame_equal(parts, model.predict(reading.recipes), atol=1e-3)


def test_the_tokenizers_error_names_the_file_and_the_row(model, sheet, monkeypatch, tmp_path):
    monkeypatch.setenv("RECIPENET_CHUNK_VALUES", "200")
    last = sheet["run"] == sheet["run"].iloc[-1]
    sheet.assign(target=sheet["target"].mask(last, "co")).to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(RecipeError, match=f'^new.csv, row {last.argmax() + 2}: .*"co" could be'):
        list(model.predict_reading(read(tmp_path / "new.csv", saved=model.schema)))


def test_json_is_not_written_as_another_format(cli, root, tmp_path, capsys):
    predict = "predict", root / "tests/format_version_1/outcome", root / "examples/simulated-new-runs.csv", "--json"
    with pytest.raises(SystemExit):
        cli(*predict, "-o", tmp_path / "p.csv")
    assert "Name a .json file" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    cli(*predict, "-o", tmp_path / "p.json")
    assert len(pd.read_json(tmp_path / "p.json")) == 5
