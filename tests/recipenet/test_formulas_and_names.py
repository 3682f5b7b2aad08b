"""Formulas and names, from a sheet to every kind of answer."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from transformers import pipeline

from modeling_recipenet import format_recipe
from recipenet import RecipeAssistant, RecipeError, RecipeNetEmbedder, RecipeNetRegressor, propose, read_recipes

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

QUICK = {"random_state": 0, "epochs": 30, "num_members": 2}
STEMS = ["benzene", "toluene", "xylene", "ethane", "propane", "butane", "pentane", "hexane", "octane", "pyridine"]


def simulated(count, seed=0):
    """Strontium raises the density by 40 a formula unit, and chlorine in the solvent's name by 8."""
    random = np.random.default_rng(seed)
    strontium, prefixes = (
        random.integers(1, 800, count) / 1000,
        random.choice(["chloro", "dichloro", "nitro", ""], count),
    )
    return pd.DataFrame(
        {
            "target": [f"Ba{1 - share:.3f}Sr{share}TiO3" for share in strontium],
            "solvent": [prefix + random.choice(STEMS) for prefix in prefixes],
            "density": 50 + 40 * strontium + 8 * np.char.endswith(prefixes, "chloro") + random.normal(0, 0.3, count),
        }
    )


def rows(targets, solvents="toluene"):
    return pd.DataFrame({"target": targets, "solvent": solvents})


@pytest.fixture(scope="module")
def model():
    runs = simulated(150)
    return RecipeNetRegressor(**QUICK).fit(runs[["target", "solvent"]], runs["density"])


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save_pretrained(folder := tmp_path_factory.mktemp("formulas") / "model")
    return folder


def test_an_unseen_formula_is_understood(model):
    answers = model.predict(rows(["Ba0.8765Sr0.1235TiO3", "Ba0.3335Sr0.6665TiO3", "TiSr0.6665Ba0.3335O₃"]))
    assert answers[:2] == pytest.approx([54.9, 76.7], abs=2)
    assert answers[1] == answers[2]


def test_an_unseen_name_is_known_by_its_spelling(model):
    with pytest.warns(UserWarning, match="Read by its spelling: solvent"):
        chlorinated, other = model.predict(rows("Ba0.5Sr0.5TiO3", ["o-trichlorophenol (TCP)", "nitrophenol"]))
    assert chlorinated - other > 4


def test_only_new_elements_far_shares_and_labels_are_outside_training(model):
    targets = ["Ba0.4445Sr0.5555TiO3", "Ba0.5Ca0.5TiO3", "Ba0.1Sr3TiO3", "banana"]
    usual, new, far, label = model.outside_training(rows(targets))
    assert not usual
    assert "never had Ca" in new
    assert "42 at% Sr (trained on up to" in far
    assert 'target "banana"' in label
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(rows(targets))
    [unknown] = [str(own.message) for own in caught if "Read as unknown" in str(own.message)]
    assert unknown.startswith('Read as unknown: target "banana".')


def test_text_pipelines_and_explanations_agree_with_the_estimator(model, folder):
    [recipe] = read_recipes(rows(["Ba0.2Sr0.8TiO3"]), layout="row-per-recipe")
    expected = model.predict([recipe])[0]
    [answer] = pipeline("text-classification", str(folder), function_to_apply="none")(format_recipe(recipe))
    assert answer["score"] == pytest.approx(expected, abs=1e-3)
    explanation = RecipeAssistant.from_pretrained(folder).explain(recipe)
    assert explanation.prediction == pytest.approx(expected, abs=1e-3)
    assert explanation.effects[0].field == "target"
    assert 5 < explanation.effects[0].effect < 32


def test_fine_tuning_keeps_what_elements_and_words_meant(model, folder):
    runs = simulated(40, seed=1).assign(additive=["Pale Malt", "Dark Malt", "Pale Oats", "Dark Rye"] * 10)
    runs.loc[:9, "solvent"] = "acetic acid"
    tuned = RecipeNetRegressor(init_from=folder, epochs=1, learning_rate=1e-9, random_state=0)
    tuned.fit(runs.drop(columns="density"), runs["density"])
    tuned.save_pretrained(tuned_folder := folder.parent / "tuned")
    recipes = rows(["Ba0.77Sr0.23TiO3", "CaZrO3"], ["chlorophenol", "toluene"])
    before, after = (RecipeNetEmbedder.from_pretrained(own).transform(recipes) for own in (folder, tuned_folder))
    assert after[:, : before.shape[1]] == pytest.approx(before, abs=1e-4)


def test_a_share_that_sets_the_outcome_is_no_copy_of_it():
    runs = simulated(20).assign(density=lambda table: table["target"].str[2:7].astype(float))
    with warnings.catch_warnings(record=True, action="always") as caught:
        RecipeNetRegressor(epochs=1, num_members=2).fit(runs[["target"]], runs["density"])
    assert not [own for own in caught if "copy" in str(own.message)]


@pytest.mark.parametrize("as_frame", [True, False])
def test_an_estimator_takes_kinds_as_the_flags_do(as_frame):
    table = pd.DataFrame({"gas": ["NO", "CO"] * 6, "notes": [f"a dull film on run {run}" for run in range(12)]})
    runs = table if as_frame else [[row] for row in table.to_dict("records")]
    model = RecipeNetRegressor(formulas=["gas"], text="notes", epochs=1, num_members=2).fit(runs, range(12))
    assert {"gas: N", "gas: O"} <= set(model.tokenizer_.tokenize("Step: gas=NO2"))
    assert len(model.tokenizer_.tokenize("Step: notes=dull")) > len(model.tokenizer_.tokenize("Step: notes=xyz"))
    with pytest.raises(RecipeError, match="Remove"):
        model.set_params(categorical=["gas"]).fit(runs, range(12))


def test_propose_expects_much_the_same_of_close_formulas():
    sheet = Path(__file__).parents[2] / "examples" / "simulated-titanates.csv"
    proposals = propose(sheet, maximize="curie_point", vary=["target=BaTiO3, Ba0.995Sr0.005TiO3, SrTiO3"], count=2)
    assert [own.predictions["curie_point"].value for own in proposals] == pytest.approx([398, 398], abs=10)


def test_propose_ranks_unseen_formulas_and_invents_none():
    table = simulated(25).assign(time=lambda table: table.index % 5 + 1.0)
    runs = read_recipes(table, outcomes=["density"], layout="row-per-recipe")
    candidates = rows([f"Ba{1 - share:.4f}Sr{share}TiO3" for share in (0.1005, 0.7995, 0.3005, 0.2005)])
    among = read_recipes(candidates.assign(time=1.0), layout="row-per-recipe")
    [best] = propose(runs, maximize="density", among=among, count=1)
    assert best.index == 1
    first, second, third = (format_recipe(own.recipe) for own in propose(runs, maximize="density", count=3))
    assert set(re.findall(r"target=([\w.]+)", f"{first} {second} {third}")) <= set(table["target"])
    assert "target=" in first


SHEET = """run,target,precursors,gas,malt,notes,density
a,BaTiO3,"BaCO3, TiO2",NO,Pale,cracked in two,1
b,SrTiO3,"SrCO3, TiO2",CO,Dark,looks fine,2
c,"(Ba,Sr)TiO3","(Ba,Sr)CO3, TiO2",NO,Pale,slightly dull,3
"""


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), {"target": "formula", "precursors": "list of formulas", "gas": "category", "notes": "free notes"}),
        (
            ("--formula", "gas", "--text", "notes", "--text", "malt"),
            {"gas": "formula", "notes": "name", "malt": "name"},
        ),
        (("--categorical", "target"), {"target": "category"}),
    ],
)
def test_inspect_shows_each_kind_and_flags_change_it(cli, capsys, tmp_path, flags, expected):
    (tmp_path / "runs.csv").write_text(SHEET)
    cli("inspect", tmp_path / "runs.csv", "--outcome", "density", *flags)
    lines = {line.strip("│| ").split()[0]: line for line in capsys.readouterr().out.splitlines() if line.strip("│| ")}
    assert {name: kind for name, kind in expected.items() if kind in lines[name]} == expected


def test_a_list_of_formulas_is_split_outside_brackets_and_two_kinds_are_refused():
    table = pd.read_csv(io.StringIO(SHEET))
    assert '["(Ba,Sr)CO3", TiO2]' in format_recipe(read_recipes(table, outcomes=["density"])[2])
    with pytest.raises(RecipeError, match="both --formula and --text"):
        read_recipes(table, formulas=["gas"], text=["gas"])


def test_inspect_names_what_does_not_parse_and_an_outcome_takes_no_kind(cli, capsys, tmp_path):
    (sheet := tmp_path / "runs.csv").write_text(SHEET.replace("b,SrTiO3", "b,SrTi(O3"))
    cli("inspect", sheet, "--outcome", "density", "--formula", "target")
    assert 'as plain labels "SrTi(O3"' in capsys.readouterr().out
    with pytest.raises(RecipeError, match='"density" is an outcome, and --text is for inputs'):
        read_recipes(sheet, outcomes=["density"], text=["density"])


def test_notes_that_are_named_train_a_step_model_that_answers_everything(cli, tmp_path):
    runs = [
        {"run": run, "step": step, "operation": operation, "notes": f"{'wet' if run % 2 else 'dry'} sample{run}x{step}"}
        for run in range(40)
        for step, operation in enumerate(["Mixing", "Drying" if run % 2 else "Milling", *["Heating"] * (1 + run // 4)])
    ]
    pd.DataFrame(runs).to_csv(tmp_path / "runs.csv", index=False)
    quick = "--max_steps", 40, "--eval_steps", 40, "--config", "num_members=1"
    cli("train", "--dataset", tmp_path / "runs.csv", "--text", "notes", "--output_dir", tmp_path / "model", *quick)
    assert "sample" not in (tmp_path / "model" / "recipe_vocabulary.json").read_text()
    assistant = RecipeAssistant.from_pretrained(tmp_path / "model")
    for notes, following in ("very wet", "Drying"), ("bone dry", "Milling"):
        assert assistant.next_step(f"Mixing: notes={notes}")[0].operation == following
    assert assistant.complete("Mixing: notes=wet")[0]["steps"][1] == {"operation": "Drying"}
    assert assistant.fill("Mixing: notes=wet -> ? -> Heating")[0][0].operation == "Drying"
    for ask in assistant.fill, assistant.explain:
        with pytest.raises(RecipeError, match='cannot fill in "notes"'):
            ask("Mixing: notes=? -> Drying")
    assert not assistant.check("Mixing: notes=wet -> Drying: notes=wet -> Heating: notes=wet -> Heating: notes=wet")
