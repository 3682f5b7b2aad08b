import json
from pathlib import Path

import pandas as pd
import pytest
from huggingface_hub import ModelCard
from transformers import AutoModel, AutoTokenizer, pipeline

from dataset_scripts import simulate

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/format_version_1"
SHEET = ROOT / "examples/simulated-runs.csv"
SHIPPED = {"solgel": "solgel", "solid-state": "solid-state-2019"}


@pytest.fixture
def evaluate(cli, capsys):
    def evaluate(*words):
        capsys.readouterr()
        cli("evaluate", *words, "--json")
        return json.loads(capsys.readouterr().out)

    return evaluate


def assert_card_shows(card, tasks):
    shown = {result.metric_name: result.metric_value for result in card.data.eval_results}
    titles = {"log_loss": "log-loss", "accuracy": "accuracy", "balanced_accuracy": "balanced accuracy"}
    ours = {f"{task} {titles[key]}": tasks[task]["methods"]["RecipeNet"][key] for task in tasks for key in titles}
    assert shown == pytest.approx(ours, abs=5e-4)  # another processor may decide a near tie otherwise
    for task, scores in tasks.items():
        table = card.text.partition(f"### {task}: {scores['cases']:,} test cases")[2]
        for method, figures in scores["methods"].items():
            row = table.partition(f"| {method} |")[2].partition("|\n")[0]
            assert list(map(float, row.split("|"))) == pytest.approx([figures[key] for key in titles], abs=1e-3)


@pytest.mark.parametrize("name", ["step", "paper"])
def test_a_data_set_gives_the_figures_that_training_reported(evaluate, name):
    reported, found = (
        json.loads((STORED / name / "report.json").read_text())["tasks"],
        evaluate(STORED / name, "simulated"),
    )
    assert found["tasks"].keys() == reported.keys()
    for task, scores in reported.items():
        assert found["tasks"][task]["cases"] == scores["cases"]
        for method, figures in scores["methods"].items():
            assert found["tasks"][task]["methods"][method] == pytest.approx(figures, abs=1e-3)


def test_a_runs_card_shows_the_figures_of_evaluate(evaluate, step_folder):
    assert_card_shows(ModelCard.load(step_folder / "README.md"), evaluate(step_folder, "simulated")["tasks"])


def test_a_sheet_is_scored_whole_and_what_is_new_is_named(evaluate, tmp_path):
    table = pd.read_csv(SHEET)
    table.loc[3, "operation"] = "Etching"
    table.assign(colour="red").to_csv(tmp_path / "new.csv", index=False)
    report = evaluate(STORED / "step", tmp_path / "new.csv")
    masked = report["tasks"]["masked-step"]
    assert (masked["cases"], masked["cases_with_unseen_operation"]) == (len(table) - 1, 1)
    assert "colour" in report["left_out"]
    assert "Etching" in report["unseen_in_test"][0]


def test_outcomes_are_scored_as_predict_answers_them(cli, evaluate, tmp_path, capsys):
    recipes = list(simulate(60, seed=5))
    (tmp_path / "new.json").write_text(json.dumps(recipes))
    cli("predict", STORED / "outcome", tmp_path / "new.json", "--json")
    predicted = pd.DataFrame(json.loads(capsys.readouterr().out))
    measured = pd.DataFrame([recipe["outcomes"] for recipe in recipes])
    truth, known = measured["yield"].str.removesuffix(" %").astype(float), measured["grade"] != "medium"

    report = evaluate(STORED / "outcome", tmp_path / "new.json")
    number, grade = report["outcomes"]
    assert number["methods"].keys() == {"RecipeNet", "training median"}
    assert number["methods"]["RecipeNet"]["mae"] == pytest.approx(
        (predicted["yield [%]"] - truth).abs().mean(), abs=1e-3
    )
    assert number["coverage"]["0.9"] == truth.between(predicted["yield low [%]"], predicted["yield high [%]"]).mean()
    assert grade["methods"]["RecipeNet"]["accuracy"] == (predicted["grade"] == measured["grade"])[known].mean()
    assert f'{(~known).sum()} recipes are not scored for "grade"' in " ".join(report["notes"])
    assert "was trained on some" not in " ".join(report["notes"])


def test_scoring_on_the_training_sheet_is_called_out(cli, capsys):
    cli("evaluate", STORED / "outcome", SHEET)
    printed = capsys.readouterr().out
    assert "yield: 400 recipes" in printed
    assert "was trained on some of these measurements" in printed
    assert 'No recipe has a known value of "grade"' in printed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["outcome", ROOT / "examples/simulated-new-runs.csv"], "nothing can be scored"),
        (["step", "simulated", "--split", "dev"], "Choose from train, validation, test"),
        (["step", SHEET, "--split", "test"], "is a file"),
        (["step", SHEET, "--outcome", "yield"], "has no outcomes"),
        (["step", "sol-gel"], 'nearest known one is "solgel"'),
    ],
)
def test_bad_requests_get_a_message(cli, words, message):
    with pytest.raises(SystemExit, match=message):
        cli("evaluate", STORED / words[0], *words[1:])


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "data"), SHIPPED.items())
def test_a_shipped_card_shows_the_figures_of_evaluate(evaluate, name, data):
    card = ModelCard.load(ROOT / f"model_cards/recipenet-{name}/README.md")
    assert_card_shows(card, evaluate(name, data)["tasks"])


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_small_and_gives_its_cards_outputs(name):
    folder = ROOT / f"model_cards/recipenet-{name}"
    sizes = {path.name: path.stat().st_size for path in folder.iterdir()}
    assert sizes.keys() == {
        "README.md",
        "config.json",
        "installed_code.py",
        "model.safetensors",
        "recipe_vocabulary.json",
        "tokenizer_config.json",
    }
    assert sum(sizes.values()) <= 5_000_000
    inputs = AutoTokenizer.from_pretrained(folder)("Mixing -> Heating", return_tensors="pt")
    assert AutoModel.from_pretrained(folder)(**inputs).step_embeddings.shape[:2] == (1, 2)

    card = ModelCard.load(folder / "README.md")
    assert all(
        word in card.text for word in ("independent implementation", "text-mined", "no safety advice", "Kononova")
    )
    assert card.data.license is None
    answer = pipeline(card.data.pipeline_tag, folder)
    assert len(card.data.widget) == 3
    for example in card.data.widget:
        shown, found = example["output"], answer(example["text"], top_k=len(example["output"]))
        assert {row["label"]: row["score"] for row in found} == pytest.approx(
            {row["label"]: row["score"] for row in shown}, abs=1e-4
        )
