"""One message has every problem, and its command line works."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

from modeling_recipenet import RecipeError
from recipenet.cli.inspect import run
from recipenet.reading import read, read_recipes

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def follow(capsys):
    """The message for a file, and the recipes that its last line gives."""

    def follow(path, *flags):
        with pytest.raises(RecipeError) as refusal:
            run([str(path), *flags])
        message = str(refusal.value)
        run([*shlex.split(message.splitlines()[-1])[2:], "--json"])
        return message, json.loads(capsys.readouterr().out)

    return follow


def test_one_message_lists_every_bad_cell(follow):
    message, recipes = follow(CASES / "several-bad-cells.csv", "--outcome", "y")
    for text in ("3 problems", 'row 4, "amount": "6 mmol"', 'row 3, "hours": "several"', 'row 4, "layers": "couple"'):
        assert text in message
    assert message.count('--replace "WORD=VALUE"') == 1
    assert [len(recipe["steps"][0]) for recipe in recipes] == [3, 2, 1, 3]


def test_a_long_list_of_bad_cells_is_cut_but_all_are_settled(write, follow):
    rows = [f"{n},{n + 0.5 if n % 3 else f'bad{n}'},{n if n % 2 else f'x{n}'}" for n in range(75)]
    message, recipes = follow(write("\n".join(["run,load,time", *rows])))
    assert "15 more values" in message
    assert [recipe["steps"] for recipe in recipes[:2]] == [[{"time": "x0"}], [{"load": 1.5, "time": "1"}]]


def test_an_id_that_is_used_again_is_asked_about(follow):
    message, recipes = follow(CASES / "reused-id.csv", "--outcome", "yield")
    assert 'row 6, "run": "1" seems to begin again' in message
    assert [(len(r["steps"]), r["outcomes"]) for r in recipes] == [(2, {"yield": 82}), (2, {"yield": 70}), (2, {})]
    assert len(read_recipes(CASES / "reused-id.csv", layout="row-per-step")) == 2


@pytest.mark.parametrize(
    ("table", "outcome", "steps"),
    [
        ("run,time\na,1:30\nb,0:05", None, [[{"time": "5400 s"}], [{"time": "300 s"}]]),
        ("run,temp\na,500/600\nb,500/700", None, [[{"temp": "500/600"}], [{"temp": "500/700"}]]),
        ("run,mix\na,4; 1\nb,9; 1\nc,1\nd,1\ne,1", None, [[{"mix": text}] for text in ("4; 1", "9; 1", "1", "1", "1")]),
        (
            "job,task,date,time\n1,Dry,2024-01-06,08:00\n1,Weld,2024-01-05,14:00\n1,Cut,2024-01-05,09:00",
            None,
            [[{"operation": name} for name in ("Cut", "Weld", "Dry")]],
        ),
        ("job,task,time\n1,Weld,14:00\n1,Cut,09:00", None, [[{"operation": "Cut"}, {"operation": "Weld"}]]),
        ("x1,x2\n4,2\n5,4", None, [[{"x1": 4, "x2": 2}], [{"x1": 5, "x2": 4}]]),
        ("speed,load\n4,2\n5,4", None, [[{"speed": 4, "load": 2}], [{"speed": 5, "load": 4}]]),
        ("Parameter,A,B\nspeed,1,2\nload,3,4", None, [[{"speed": 1, "load": 3}], [{"speed": 2, "load": 4}]]),
        ("Sample,load,y\nx,5,1\nx,5,2", "y", [[{"load": 5}], [{"load": 5}]]),
        ("lot,sample,op\n1,1,Mix\n2,1,Heat", None, [[{"operation": "Mix"}], [{"operation": "Heat"}]]),
        ("run,date,op\nA,01/02/2024,Mix\nA,02/01/2024,Dry", None, [[{"operation": "Dry"}, {"operation": "Mix"}]]),
        (",Step 1,,Step 2,,\nrun,a,b,a,b,load\nA,1,,3,,5", None, [[{"a": 1}, {"a": 3, "load": 5}]]),
        (
            "run,load,gas\na,air,air\nb,5,Ar\nc,6*,Ar",
            None,
            [[{"gas": "air"}], [{"load": 5, "gas": "Ar"}], [{"load": 6, "gas": "Ar"}]],
        ),
        ("run,load\na,it's; $(x)\nb,-big\nc,5", None, [[{}], [{}], [{"load": 5}]]),
        ("procedure,temp,y\nA >> B,60,1\nA >> B,1 >> 2,2", "y", [[{"operation": "A"}, {"operation": "B"}]] * 2),
        (
            "date;run;step;load\n13/01/2024;1;1;1.250\n13/01/2024;1;2;900\n13/04/2024;1;1;5\n13/04/2024;1;2;hot",
            None,
            [[{"load": 1250}, {"load": 900}], [{"load": 5}, {}]],
        ),
    ],
)
def test_the_advised_command_gives_a_sound_reading(write, follow, table, outcome, steps):
    _, recipes = follow(write(table, "my runs.csv"), *(["--outcome", outcome] if outcome else []))
    assert [recipe["steps"] for recipe in recipes] == steps


def test_advice_tells_sheets_apart_and_joins_results(workbook, follow):
    _, recipes = follow(workbook(May=[["run", "load"], [1, 5]], June=[["run", "load"], [1, 6]]))
    assert [recipe["id"] for recipe in recipes] == ["May/1", "June/1"]
    path = workbook(Runs=[["run", "load"], [1, 5]], Results=[["run", "wear"], [1, 6]])
    [recipe] = follow(path, "--outcome", "wear")[1]
    assert (recipe["steps"], recipe["outcomes"]) == ([{"load": 5}], {"wear": 6})


def test_advice_keeps_the_inputs_of_a_sheet_that_has_the_outcomes_too(workbook, follow):
    path = workbook(Data=[["run", "load", "wear"], [1, 5, 6]], Summary=[["run", "mean wear"], [1, 6]])
    assert follow(path, "--outcome", "wear")[1][0]["steps"] == [{"load": 5}]


@pytest.mark.parametrize("step", ["", ",step,recipe"])
def test_wafers_are_told_apart_by_their_lots(write, follow, step):
    rows = [f"L{n // 2},{n % 2},{n},{n}{step and ',100,OX'}" for n in range(4)]
    _, recipes = follow(write("\n".join([f"lot,wafer,load,y{step}", *rows])), "--outcome", "y")
    assert [(r["id"], r["group"]) for r in recipes] == [("L0/0", "L0"), ("L0/1", "L0"), ("L1/0", "L1"), ("L1/1", "L1")]


@pytest.mark.parametrize(
    ("table", "faults"),
    [
        ("run,step,load\na,1,hot\na,two,2\nb,1,3\nb,?,4", ['"two"', '"?"']),
        ("run,step,load\na,1,hot\na,1,2\nb,1,3\nb,1,4", ['"a" has step', '"b" has step']),
        (
            "case,task,timestamp,load\n1,A,2024-01-05,hot\n1,B,soon,2\n2,A,2024-13-45,3\n2,B,2024-01-07,4",
            ["soon", "-45"],
        ),
        ("run,step,field,value\na,1,load,hot\na,1,t,1\na,1,t,2\nb,1,load,5\nb,1,load,6", ['"t" twice', '"load" twice']),
    ],
)
def test_faults_in_the_order_of_steps_are_listed_with_the_others(write, table, faults):
    with pytest.raises(RecipeError) as refusal:
        read(write(table))
    for text in ("3 problems", '"hot"', *faults):
        assert text in str(refusal.value)


def test_problems_that_no_flag_settles_are_listed_with_the_others(write):
    with pytest.raises(RecipeError) as refusal:
        read_recipes(write("run,step,load,y\nA,1,hot,1\nA,,5,2\nB,1,6,3\nB,2,7,4"), outcomes="y", ignore="lod")
    for text in ('"hot"', 'row 3, "step"', 'row 3, "y"', 'row 5, "y"', '"lod"', "settles all that flags can"):
        assert text in str(refusal.value)


def test_python_and_saved_models_are_advised_in_their_own_terms(write):
    with pytest.raises(RecipeError, match=r"\n  replace=\('hot=',\)$"):
        read(pd.DataFrame({"run": list("abc"), "load": [1, 2, "hot"]}))
    with pytest.raises(RecipeError, match=r"\n  --replace hot=$"):
        read(write("run,load\nb,hot", "new.csv"), saved=read(write("run,load\na,1")).schema)
