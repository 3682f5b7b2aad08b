from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_recipenet import RecipeError, format_recipe, parse_recipe

awkward = st.lists(st.sampled_from([*'ab1?,.:=[]"\\- >→\n°', "->", "[END]", "[mask]", "True"]), min_size=1, max_size=6)
words = awkward.map("".join).filter(lambda text: text.strip() and text != "[END]")
scalars = words | st.integers(-(10**6), 10**6) | st.floats(-1e9, 1e9) | st.booleans() | st.just("[MASK]")
fields = st.dictionaries(words, scalars | st.lists(scalars, max_size=3), max_size=3)
steps = st.builds(lambda name, rest: {"operation": name, **rest}, words, fields) | fields | st.just("[MASK]")
recipe_dicts = st.fixed_dictionaries(
    {"steps": st.lists(steps, max_size=4)}, optional={"fields": fields.filter(bool), "finished": st.just(True)}
)


@settings(max_examples=300)
@given(recipe_dicts)
def test_dicts_and_text_round_trip(recipe):
    assert parse_recipe(format_recipe(recipe)) == recipe


def test_a_timedelta_is_written_in_seconds():
    assert format_recipe({"steps": [{"hold": timedelta(days=1, seconds=1.5)}]}) == ": hold=86401.5 s"


def test_text_reads_as_people_type_it():
    text = 'target=ZnO:Al, precursors=[ZnO, "Al(OH)3, wet"] → Mixing:pressure=2,5 bar,time=1:30:00->[mask] -> [end]'
    assert parse_recipe(text) == {
        "fields": {"target": "ZnO:Al", "precursors": ["ZnO", "Al(OH)3, wet"]},
        "steps": [{"operation": "Mixing", "pressure": "2,5 bar", "time": "1:30:00"}, "[MASK]"],
        "finished": True,
    }


def test_a_question_mark_hides_and_a_formula_keeps_its_brackets():
    assert parse_recipe('salts=[K3[Fe(CN)6], [Co(NH3)6]Cl3], dye=[Ru(bpy)3]Cl2 -> ? -> Heating: time=?, note="?"') == {
        "fields": {"salts": ["K3[Fe(CN)6]", "[Co(NH3)6]Cl3"], "dye": "[Ru(bpy)3]Cl2"},
        "steps": ["[MASK]", {"operation": "Heating", "time": "[MASK]", "note": "?"}],
    }


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Mixing -> -> Heating", "expected an operation"),
        ("Mixing ->", "expected an operation"),
        ("Mixing: 5 min", "expected name=value"),
        ("Mixing: a=1, a=2", "given twice"),
        ("Mixing: a=[x, y", 'expected "," or "]"'),
        ("Mixing -> [END] -> Heating", "nothing may follow"),
        ("Mixing -> target=ZnO", "character 17"),
        ("x" * 1_000_001, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_text_is_refused_with_its_place(text, problem):
    with pytest.raises(RecipeError, match=problem):
        parse_recipe(text)


@settings(max_examples=300)
@given(st.lists(awkward.map("".join), max_size=5).map("".join))
def test_any_text_that_parses_means_the_same_when_written_again(text):
    with suppress(RecipeError):
        once = format_recipe(parse_recipe(text))
        assert format_recipe(parse_recipe(once)) == once
