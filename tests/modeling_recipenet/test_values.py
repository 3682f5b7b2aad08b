import math
import random
import time
from contextlib import suppress

import pytest

from modeling_recipenet.errors import RecipeError
from modeling_recipenet.values import (
    decimal_marks,
    format_quantity,
    infer_unit,
    parse_plain_numbers,
    parse_quantity,
    read_number,
)

PIECES = [
    *"0123456789.,-+ eE:/*^%°·()'–",
    "**",
    " to ",
    "min",
    "K",
    "°C",
    "h",
    "wt%",
    "9**9",
    "nan",
    "dB",
    "µm",
    "$",
    "²",
]


@pytest.mark.parametrize(
    ("value", "unit", "number"),
    [
        ("1472 °F", "°C", 800),
        ("25∘C", "K", 298.15),
        ("80 C", "°C", 80),
        ("1e-6 mbar", "Pa", 1e-4),
        ("2.5E-3 h", "s", 9),
        ("1e-06 to 3e-06 mbar", "mbar", 2e-6),
        ("5 °C/min", "K/h", 300),
        ("40 K / hours", "°C/h", 40),
        ("800-900 °C", "°C", 850),
        ("30 min to 1.5 h", "min", 60),
        ("01:30:00", "min", 90),
        ("1 h 30 min", "h", 1.5),
        ("2,5 bar", "kPa", 250),
        ("1 250,5", "", 1250.5),
        ("−4", "°C", -4),
        ("0.5 M", "mM", 500),
        ("5%", "wt%", 5),
        ("60 rpm", "Hz", 1),
        ("2 H", "Min", 120),
        ("90 S", "mins", 1.5),
        ("500 ML", "L", 0.5),
        ("2 KG", "G", 2000),
        ("1 MPA", "bar", 10),
        ("1 mPa", "Pa", 0.001),
        ("5 mg/tablet", "mg/tablet", 5),
        ("$12.5", "$", 12.5),
    ],
)
def test_values_are_read_as_people_mean_them(value, unit, number):
    assert read_number(value, unit) == pytest.approx(number)


@pytest.mark.parametrize("value", ["argon", "2024-01-31", "1,4-dioxane", "Li2CO3", "9**9**9 K", "1:10", "inf", True])
def test_words_dates_and_formulas_are_not_numbers(value):
    assert parse_quantity(value) is None


@pytest.mark.parametrize(
    ("value", "unit", "message"),
    [
        ("5 min", "°C", "is a time, but this field is a temperature"),
        ("5 wt%", "at%", "share by weight"),
        ("5 g", "", "holds plain numbers"),
        ("1,250", "", "could mean 1250 or 1.250"),
        ("1e99", "", "not a finite number"),
        (math.inf, "", "not a finite number"),
    ],
)
def test_a_wrong_value_says_why(value, unit, message):
    with pytest.raises(RecipeError, match=message):
        read_number(value, unit)


@pytest.mark.parametrize(
    ("counts", "unit"),
    [
        ({"2 h": 3, "5 min": 1, "long": 1}, "h"),
        ({1: 1, "2": 1}, ""),
        ({"air": 2, "5": 1}, None),
        ({"304": 1, "316L": 1}, None),
    ],
)
def test_the_majority_decides_a_fields_unit(counts, unit):
    assert infer_unit(counts) == unit


@pytest.mark.parametrize(
    ("values", "marks"),
    [
        (["2,5 bar"], ","),
        (["0.125"], "."),
        (["1.250.000"], ","),
        (["1,250.5"], "."),
        (["1,250", "1.250", 2.5], ""),
        (["31.01.2024", "1,4-dioxane"], ""),
    ],
)
def test_only_clear_numbers_show_the_decimal_mark(values, marks):
    assert decimal_marks(values) == set(marks)


@pytest.mark.parametrize("seed", range(3))
def test_any_text_gives_a_number_that_reads_back_or_our_own_error(seed):
    rng, parsed = random.Random(seed), 0
    for _ in range(4000):
        text = rng.choice("12-") + "".join(rng.choices(PIECES, k=rng.randint(0, 6)))
        with suppress(RecipeError):
            assert math.isfinite(read_number(text, rng.choice(["", "K", "min", "%", "drops"])))
        infer_unit({text: 1, "5 K": 1})
        try:
            quantity = parse_quantity(text)
        except RecipeError:
            continue
        if quantity is not None:
            parsed += 1
            assert parse_quantity(format_quantity(quantity)) == pytest.approx(quantity), text
    assert parsed > 500


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_the_fast_path_agrees_with_the_parser(decimal):
    rng, agreed = random.Random(0), 0
    for _ in range(4000):
        text = "".join(rng.choices("0123456789.,-+e_ ", k=rng.randint(1, 6)))
        if numbers := parse_plain_numbers([text], decimal):
            agreed += 1
            assert parse_quantity(text, decimal) == (numbers[0], numbers[0], ""), text
    assert agreed > 500


def test_repetitive_text_is_refused_quickly():
    read_number("1 K", "°C")  # pint loads its units once
    start = time.process_time()
    for piece in [*PIECES, "1 ", "111 ", "1,", "m/", "1-"]:
        for text in (f"1{piece * 25}!", f"1 {piece * 100_000}"):
            decimal_marks([text])
            with suppress(RecipeError):
                read_number(text, "K")
    assert time.process_time() - start < 2
