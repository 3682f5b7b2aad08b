"""Columns that hardly repeat, and regular files, are read in quicker ways. Those must change nothing."""

import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_recipenet import RecipeError
from modeling_recipenet.values import format_number
from recipenet.reading import read, read_recipes
from recipenet.reading.packed import Numbers


def outcome_of(source):
    try:
        reading = read(source)
    except RecipeError as error:
        return str(error)
    return reading.recipes, reading.schema, reading.left_out


@given(st.lists(st.floats(-1e30, 1e30) | st.integers(-(10**13), 10**13).map(lambda digits: digits / 1000), min_size=1))
def test_a_measurement_is_written_as_any_number_is(numbers):
    numbers += [1e-4, 9e-5, 1e9, 1e10, 1e11, 1e12, 0.0]
    assert list(Numbers(np.array(numbers), "W")) == [format_number(number, "W") for number in numbers]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize(
    "odd",
    ["", "NA", "n/a", "+5", " 7 ", "５", "1.250", "1,250", "inf", "1e99", "0x1A", "5 kW", "5 min", "[MASK]", "1" * 90],
)
def test_an_odd_cell_among_measurements_is_read_as_among_few_values(write, monkeypatch, mark, odd):
    cells = [f"{number / 8}".replace(".", mark) for number in range(300)]
    cells[200] = odd
    rows = "".join(f"{row // 3};{row % 3};{cell};{cell}\n" for row, cell in enumerate(cells))
    path = write(f"run;step;power [W];load\n{rows}")
    packed = outcome_of(path)
    monkeypatch.setattr("recipenet.reading.packed._FEW", 10**9)
    assert packed == outcome_of(path)


def test_measurements_in_a_frame_keep_their_values():
    power = np.random.default_rng(0).normal(500, 100, 600).round(3)
    frame = pd.DataFrame({"run": np.arange(600) // 2, "step": np.arange(600) % 2, "power [W]": power, "load": power})
    frame.loc[5, "load"] = np.nan
    steps = [step for recipe in read_recipes(frame) for step in recipe["steps"]]
    assert [step["power"] for step in steps] == [format_number(number, "W") for number in power]
    assert [step.get("load") for step in steps] == [*power[:5], None, *power[6:]]


def test_both_parsers_split_a_file_alike(write, monkeypatch):
    rng, read_some = random.Random(0), 0
    cells = ["a", "b", "", " a", '"a,b"', ' "a,b"', ' "a"', '"a ""b"""', '"a\nb"', '5"', '"a', '"a"b', '""', "a,", "é"]
    for _ in range(150):
        pool, end = rng.sample(cells, 3), rng.choice(["\n", "\r\n", "\r", "\n\n"])
        rows = ["run,step,gas,tool", *(f"A,{row},{rng.choice(pool)},{rng.choice(pool)}" for row in range(3))]
        path = write(end.join(rows) + rng.choice(["", end]))
        either = outcome_of(path)
        with monkeypatch.context() as patch:
            patch.setattr("recipenet.reading.sources.delimited._rectangle", lambda *_: None)
            patch.setattr("recipenet.reading.sources.delimited._CHUNK_CELLS", 1000)
            assert either == outcome_of(path), path.read_bytes()
        read_some += not isinstance(either, str)
    assert read_some > 50
