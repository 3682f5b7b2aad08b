"""Every method of the paper runs on simulated data, and the page is made of the raw results."""

import json
import math
import shutil

import numpy as np
import pytest

from dataset_scripts import SPLITS, simulate, split_of
from modeling_recipenet import RecipeError

for library in ("catboost", "lightgbm", "xgboost", "pytorch_tabnet", "pytorch_tabular", "rtdl_revisiting_models"):
    pytest.importorskip(library, reason="needs the benchmarks extra")

from benchmarks.paper import __main__ as command  # noqa: E402
from benchmarks.paper.cells import Cell  # noqa: E402
from benchmarks.paper.claims import claims  # noqa: E402
from benchmarks.paper.findings import Findings  # noqa: E402
from benchmarks.paper.methods import METHODS, NETWORKS  # noqa: E402
from benchmarks.paper.page import page_text, write_page  # noqa: E402
from benchmarks.paper.plan import Plan  # noqa: E402
from benchmarks.paper.protocols import TEST, Split  # noqa: E402
from benchmarks.paper.runner import Runner, search_rate  # noqa: E402
from benchmarks.paper.scores import class_scores  # noqa: E402
from benchmarks.results_file import Results  # noqa: E402

CORPUS = {name: [recipe for recipe in simulate(60) if split_of(recipe["group"]) == name] for name in SPLITS}
PLAN = Plan(2, 2, seeds=(0,), corpora=("simulated", "timed"), full_iterations=3, turn_iterations=1)
CELLS = [cell for cell in PLAN.cells() if cell.corpus == "simulated" or cell.method not in METHODS]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    runner = Runner(PLAN, Results("paper", folder=tmp_path_factory.mktemp("results")), lambda name: CORPUS)
    with pytest.MonkeyPatch.context() as patch:
        # Simulated routes are so regular that boosting improves for thousands of rounds.
        patch.setattr("benchmarks.peers.step_trees._MAX_ROUNDS", 40)
        patch.setattr("benchmarks.paper.runner.RATES", (1e-3, 3e-3))
        for cell in CELLS:
            runner.run(cell)
    return Results("paper", folder=runner.results.path.parent)


def test_every_method_runs_on_both_tasks_under_both_protocols(results):
    scored = [cell for cell in CELLS if cell.method in METHODS]
    assert {cell.method for cell in scored} == METHODS.keys()
    for cell in scored:
        run = results.cells[cell.key]
        assert math.isfinite(run["log_loss"]), cell.key
        if not cell.iterations and "lookup" not in cell.method:
            assert run["balanced_accuracy"] > 0.3, cell.key


@pytest.mark.parametrize("method", NETWORKS)
def test_a_network_leaves_chance(method):
    split, budget = Split(CORPUS, "paper"), {"NODE": (40, 0.1), "TabNet": (150, 0.02)}.get(method, (40, 0.002))
    answers = METHODS[method](split, Cell("simulated", "paper", "next-step", method, 0, *budget))
    scores = class_scores(answers.probabilities, split, "next-step", TEST)
    assert scores["reweighted_balanced_accuracy"] > 1.5 / len(scores["recalls"])


def test_a_seed_decides_a_networks_answers():
    split, cell = Split(CORPUS, "paper"), Cell("simulated", "paper", "next-step", "NODE", 0, 2, 0.01)
    first, again, other = (METHODS["NODE"](split, cell._replace(seed=seed)).probabilities for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("best", [1e-5, 3e-4, 1e-3, 3e-3, 0.1, 1])
def test_the_search_finds_the_best_rate_and_passes_over_divergence(best):
    assert search_rate(lambda rate: math.nan if rate > best else -rate) == best


def test_a_finished_cell_is_not_run_again_and_a_new_budget_is_a_new_cell(results):
    def load(name):
        raise LookupError

    runner = Runner(PLAN, results, load)
    assert [runner.run(cell) for cell in CELLS] == [results.cells[cell.key] for cell in CELLS]
    with pytest.raises(LookupError):
        runner.run(Plan(3, 3, corpora=PLAN.corpora).runs("simulated", "paper", "next-step", "NODE")[0])


def test_the_page_shows_what_was_measured_and_names_what_was_not(results, tmp_path):
    write_page(PLAN, results, tmp_path)
    page = (tmp_path / "paper.md").read_text("utf-8")
    run = results.cells["simulated, paper, next-step, NODE, 2 iterations, seed 0"]
    simulated, timed = [line for line in page.splitlines() if line.startswith("| NODE | 2 |")][::2]
    assert f"{run['reweighted_balanced_accuracy']:.3f} | {run['log_loss']:.3f}" in simulated
    assert "not measured" in timed
    assert "not measured" not in simulated
    for name in "paper-embeddings.png", "paper-time.png":
        assert f"({name})" in page
        assert (tmp_path / name).stat().st_size


@pytest.mark.parametrize(("ours", "verdict"), [(0.35, "yes"), (0.31, "tie"), (0.25, "**no**")])
def test_a_claim_holds_only_by_more_than_noise(ours, verdict):
    plan, scores = Plan(), dict.fromkeys(NETWORKS, 0.2) | {"NODE": 0.3, "RecipeNet paper": ours}
    cells = {plan.long_run(name).key: {"balanced_accuracy": scores[name], "standard_error": 0.005} for name in scores}
    first, second = claims(Findings(plan, cells)).splitlines()[2:4]
    assert f"| {verdict} | RecipeNet paper {ours:.3f}, NODE 0.300 |" in first
    assert "not measured" in second


def test_the_published_page_is_what_the_raw_results_give(root):
    assert page_text(Plan(), Results("paper")) == (root / "docs/paper.md").read_text("utf-8"), "Run make paper."


def test_the_command_runs_the_corpora_at_hand_and_passes_over_the_others(tmp_path, monkeypatch, capsys):
    def corpus(name):
        if name != "solution":
            raise RecipeError("Its file is missing.")
        return CORPUS

    monkeypatch.setattr(command, "corpus", corpus)
    command.main(["--results", str(tmp_path), "--docs", str(tmp_path), "--only", "XGBoost", "paper, next-step"])
    assert list(Results("paper", folder=tmp_path).cells) == ["solution, paper, next-step, XGBoost, seed 0"]
    assert "solgel is not measured. Its file is missing." in capsys.readouterr().err
    assert "| XGBoost | own | 0.573 | 0." in (tmp_path / "paper.md").read_text("utf-8")
    with pytest.raises(SystemExit, match="No cell"):
        command.main(["--only", "XGBust"])


def test_writers_keep_each_others_cells_and_the_setting_that_each_was_measured_in(results, tmp_path):
    path = shutil.copy(results.path, tmp_path / "paper.json")
    path.write_text(json.dumps({**results.stored, "machine": "another"}))
    first, second = Results("paper", folder=tmp_path), Results("paper", folder=tmp_path)
    first.cell("one", lambda: 1)
    second.record(CELLS[0].key, 2)
    stored = json.loads(path.read_text())
    assert stored["cells"] == {**results.cells, "one": 1, CELLS[0].key: 2}
    assert stored["machine"] != "another"
    assert [(entry["machine"], entry["cells"]) for entry in stored["earlier"]] == [("another", list(results.cells)[1:])]
    Results("paper", fresh=True, folder=tmp_path).cell("one", lambda: 3)
    assert Results("paper", folder=tmp_path).cells == {"one": 3}
