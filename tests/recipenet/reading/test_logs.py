"""Sensor logs, and cells that hold a series."""

import json

import pandas as pd
import pytest

from dataset_scripts.simulated_log import simulate_log
from modeling_recipenet import RecipeError
from recipenet.reading import ReadingOptions, read, read_recipes

LOG = """
    run,step,operation,time [s],pressure [mTorr],set point [W],gas
    A,1,Etch,0,12.1,300,Cl2
    A,1,Etch,1.5,,300,Cl2
    A,1,Etch,4,12.2,300,Cl2
    A,2,Strip,5,20,100,O2
    A,2,Strip,6,21,100,O2
    B,1,Etch,0,12.5,320,Cl2
    B,1,Etch,2,12.7,320,Cl2
    B,2,Strip,3,22,100,O2
    B,2,Strip,4,23,100,O2
"""
ETCH = {"time": [0, 1.5, 4], "values": [12.1, None, 12.2], "unit": "mTorr"}


@pytest.fixture
def frame(write):
    return pd.read_csv(write(LOG))


def steps_of(source, **options):
    return {recipe["id"]: recipe["steps"] for recipe in read_recipes(source, **options)}


def test_rows_that_repeat_a_step_are_its_readings_and_a_steady_column_is_a_setting(write):
    outcomes = write("run,depth [nm]\nB,410\nA,400\n", "outcomes.csv")
    first, second = read_recipes(write(LOG), outcome_table=outcomes, outcomes=["depth"])
    assert first["steps"][0] == {"operation": "Etch", "pressure": ETCH, "set point": "300 W", "gas": "Cl2"}
    assert [len(first["steps"]), second["outcomes"]] == [2, {"depth": "410 nm"}]
    json.dumps(first)


@pytest.mark.parametrize(("written", "meant"), [(-9999, None), (9999, None), (99.9, 99.9)])
def test_a_loggers_mark_for_no_reading_is_a_gap(frame, written, meant):
    assert steps_of(frame.fillna(written))["A"][0]["pressure"]["values"] == [12.1, meant, 12.2]


def test_nines_among_like_readings_are_a_reading(frame):
    frame["pressure [mTorr]"] = (frame["pressure [mTorr]"] + 980).fillna(999)
    assert steps_of(frame)["A"][0]["pressure"]["values"][1] == 999


@pytest.mark.parametrize(
    "changed",
    [
        lambda log: log.iloc[::-1],
        lambda log: log.sort_values("time [s]"),
        lambda log: log.assign(**{"time [s]": log["time [s]"] / 60}).rename(columns={"time [s]": "time [min]"}),
        lambda log: log.assign(recipe="standard etch").rename(columns={"run": "wafer"}),
        lambda log: log.assign(step=log["step"].where(log["step"].diff() != 0)),
        lambda log: log.melt(["run", "step", "operation", "time [s]", "gas"], var_name="sensor").dropna(),
    ],
    ids=["newest first", "runs interleaved", "minutes", "process named", "step written once", "a row a sensor"],
)
def test_other_arrangements_give_the_same_runs(frame, changed):
    found, expected = steps_of(changed(frame).reset_index(drop=True)), steps_of(frame)
    for steps in (*found.values(), *expected.values()):
        for step in steps:
            step["pressure"]["time"] = [round(second, 6) for second in step["pressure"]["time"]]
    assert found == expected


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S.%f", "%H:%M:%S.%f", "%I:%M:%S.%f %p"])
def test_clock_times_count_from_the_start_of_each_step_even_past_midnight(frame, form):
    clock = pd.Timestamp("2024-03-01 23:59:59") + pd.to_timedelta(frame.pop("time [s]"), "s")
    etch, strip = steps_of(frame.assign(time=clock.dt.strftime(form)))["A"]
    assert [etch["pressure"], strip["pressure"]["time"]] == [ETCH, [0, 1]]


def test_a_step_may_restart_the_clock_or_come_back():
    restarting = pd.DataFrame({"step": [1, 1, 1, 2, 2], "time": [0, 1, 2, 0, 1], "flow": range(5)})
    looping = pd.DataFrame({"step": [1, 1, 2, 2, 1, 1], "time": range(6), "flow": range(6)})
    assert [step["flow"]["values"] for step in steps_of(restarting)["1"]] == [[0, 1, 2], [3, 4]]
    assert [step["flow"]["values"] for step in steps_of(looping)["1"]] == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize("by", ["run", "step"])
def test_a_folder_may_have_a_file_for_each_run_or_each_step(frame, tmp_path, by):
    (folder := tmp_path / "logs").mkdir()
    for name, part in frame.groupby(by):
        part.drop(columns=["run"] * (by == "run")).to_csv(folder / f"{name}.csv", index=False)
    assert steps_of(folder) == steps_of(frame)


def test_timestamped_rows_stay_steps_unless_a_flag_says_otherwise(frame):
    frame = frame.drop(columns="step")
    assert len(steps_of(frame)["A"]) == 5
    for options in {"reading_time": "time"}, {"layout": "row-per-reading"}:
        assert [step["pressure"]["values"] for step in steps_of(frame, **options)["A"]] == [ETCH["values"], [20, 21]]


def test_flags_force_and_refuse(frame):
    assert steps_of(frame, traces=["set point"])["B"][0]["set point"]["values"] == [320, 320]
    assert steps_of(frame, step_level=["pressure"])["B"][0]["pressure"] == "12.6 mTorr"
    assert steps_of(frame, categorical=["pressure"])["B"][0]["pressure"] == ["12.5", "12.7"]
    with pytest.raises(RecipeError, match=r'has step "?1"? twice'):
        steps_of(frame, layout="row-per-step")


def test_a_new_log_is_read_as_the_training_one_was(frame):
    new = (
        frame[frame["run"] == "B"]
        .assign(**{"pressure [mTorr]": 0.012})
        .rename(columns={"pressure [mTorr]": "pressure [Torr]"})
    )
    [recipe] = read(new, saved=read(frame).schema)
    assert recipe["steps"][0]["pressure"]["values"] == pytest.approx([12, 12])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("12.7", "fault", r'row 8, "pressure": "fault" is not a number'),
        ("Etch,1.5,", "Etch,,", r'row 3, "time": the reading has no time'),
        ("B,", "A,", r'row 7, "time": this step of "A" has a reading at that time already \(runs.csv, row 2\)'),
        ("1,Etch,4", "1,Strip,4", r'row 4, "operation": the step has another operation'),
    ],
)
def test_a_fault_in_a_log_is_named_by_its_row(write, old, new, message):
    with pytest.raises(RecipeError, match=message):
        read_recipes(write(LOG.replace(old, new)), reading_time="time")


def test_two_runs_under_one_id_are_refused_even_at_uneven_times():
    log, _ = simulate_log(2, readings=8, steps=1)
    assert steps_of(log.sample(frac=1, random_state=0), reading_time="time") == steps_of(log)
    with pytest.raises(RecipeError, match="has a reading at about that time already"):
        steps_of(log.assign(run="A"))


def test_two_runs_that_take_turns_under_one_id_get_a_note(frame):
    both = pd.concat([frame.assign(slot=1), frame.assign(slot=2)]).sort_index(kind="stable").reset_index(drop=True)
    assert "add a second --recipe-id" in read(both).notes["time"]
    assert "time" not in read(both, ReadingOptions(recipe_id=["run", "slot"])).notes


def test_each_sensor_may_have_its_own_rows(frame):
    flows = frame.drop(columns="pressure [mTorr]").assign(flow=range(len(frame)))
    etch = steps_of(pd.concat([frame, flows], ignore_index=True), reading_time="time")["B"][0]
    assert [etch["pressure"]["values"][::2], etch["flow"]["values"][1::2]] == [[12.5, 12.7], [5, 6]]


def test_a_stray_repeat_of_a_step_number_is_still_a_mistake(write):
    with pytest.raises(RecipeError, match="twice"):
        read_recipes(write("run,step,time,power\nA,1,0,5\nA,2,10,6\nA,2,20,7\nA,3,30,8\n"))


@pytest.mark.parametrize(
    ("cell", "options"),
    [("[1.5, 2, 3]", {}), ("[1.5 2.  3. ]", {}), ('{"values": [1.5, 2, 3]}', {}), ("1,5; 2; 3", {"traces": "power"})],
)
def test_a_cell_may_hold_a_series(cell, options):
    sheet = pd.DataFrame({"run": ["A"], "operation": "Etch", "power [W]": cell})
    assert steps_of(sheet, **options)["A"][0]["power"] == {"values": [1.5, 2, 3], "unit": "W"}


def test_a_crystals_direction_is_no_trace():
    sheet = pd.DataFrame({"run": ["A", "B"], "operation": "Cut", "along": ["[1 0 0]", "[1, 1, -2, 0]"]})
    assert steps_of(sheet)["A"][0]["along"] == "[1 0 0]"


def test_nested_recipes_keep_both_forms_and_a_list_of_numbers_may_be_labels():
    recipes = [{"id": "A", "steps": [{"pressure": ETCH, "flow": [1, 2]}, {"flow": 7}]}]
    assert steps_of(recipes)["A"] == [{"pressure": ETCH, "flow": {"values": [1, 2]}}, {"flow": 7}]
    assert steps_of(recipes, lists=["flow"])["A"][0]["flow"] == ["1", "2"]
    with pytest.raises(RecipeError, match=r'step 1, "flow": .* 2 values and 1 times'):
        steps_of([{"steps": [{"flow": {"time": [0], "values": [1, 2]}}]}])
    with pytest.raises(RecipeError, match="is a trace, but"):
        read([{"steps": ["Etch"], "outcomes": {"depth": [1, 2]}}], ReadingOptions(outcomes=["depth"]))


def test_inspect_shows_a_trace(write, cli, capsys):
    cli("inspect", write(LOG))
    shown = " ".join(capsys.readouterr().out.split())
    assert "Layout: row-per-reading" in shown
    assert "12.1 to 23; 2 to 3 readings; 1 gap" in shown
    cli("inspect", write(LOG), "--json")
    assert json.loads(capsys.readouterr().out)[0]["steps"][0]["pressure"] == ETCH
