import argparse
import json

from recipenet.cli.inspect import run
from recipenet.cli.reading_flags import add_reading_flags, reading_options
from recipenet.reading import ReadingOptions, read_recipes

TABLE = "run,step,T [C],[bold]gas,notes,yield\nA,1,25,[/red],fine,3\nA,2,353.15 K,\x1b[2Jair,,3"


def test_inspect_shows_the_reading_and_keeps_text_as_text(write, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    run([str(write(TABLE)), "--outcome", "yield"])
    shown = " ".join(capsys.readouterr().out.split())
    for text in ("1 recipe of 2 steps", "T step number °C 2 25 to 80", "[bold]gas", "[/red]", "notes free notes"):
        assert text in shown
    assert "\x1b[2J" not in shown


def test_json_prints_only_the_recipes(write, capsys):
    run([str(write(TABLE)), "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out) == read_recipes(write(TABLE))
    assert "notes" in printed.err


def test_flags_become_options_in_either_spelling():
    parser = argparse.ArgumentParser()
    add_reading_flags(parser)
    flags = ["--outcome", "a", "--outcome", "b", "--recipe_id", "r", "--header-row", "3", "--folds", "5"]
    options = reading_options(parser.parse_args(flags))
    assert options == ReadingOptions(outcomes=["a", "b"], recipe_id="r", header_row=3, fold="5")
    assert options.fold_column is None


def test_flags_do_not_clash_with_those_of_trainer():
    from transformers import HfArgumentParser, TrainingArguments

    parser = HfArgumentParser(TrainingArguments)
    add_reading_flags(parser)
    assert parser.parse_args(["--weight", "w"]).weight == "w"


def test_listing_the_flags_imports_nothing_slow(run):
    code = "import sys, recipenet.cli.inspect; print({'torch', 'pandas', 'modeling_recipenet'} & set(sys.modules))"
    assert run("-c", code) == "set()\n"


def test_inspect_does_not_import_torch(run, root):
    code = "import sys\nfrom recipenet.cli import main\nmain()\nassert 'torch' not in sys.modules"
    assert "400 recipes" in run("-c", code, "inspect", root / "examples/simulated-runs.csv")
