import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, DataCollatorWithPadding

from dataset_scripts import load
from modeling_recipenet import RecipeError, RecipeNetTokenizer, format_recipe

TRAINING = [
    "target=Co -> Mixing: duration=1 h, atmosphere=air -> Heating: temperature=700 °C, atmosphere=Air",
    "target=CO -> Heating: temperature=900 °C, duration=2 h, atmosphere=air, tool=3",
]


@pytest.fixture(scope="module")
def small():
    return RecipeNetTokenizer.fit(TRAINING, categorical=["tool"])


@pytest.mark.parametrize(
    ("field", "spellings"),
    [
        ("temperature", ["800 °C", "1073.15 K", "1472 °F", "800", "800C", "750-850 °C"]),
        ("duration", ["1.5 h", "90 min", "1:30:00", "1.5"]),
        ("atmosphere", ["air", "AIR", '"  Air "']),
    ],
)
def test_spellings_of_one_value_give_the_same_inputs(small, field, spellings):
    first, *others = (small(f"Heating: {field}={spelling}") for spelling in spellings)
    assert all(other == first for other in others)
    assert small.decode_recipes(first) == [{"steps": [{"operation": "Heating", field: spellings[0]}]}]


def test_formulas_that_differ_in_case_stay_apart(small):
    assert small.tokenize("target=Co") != small.tokenize("target=CO")
    with pytest.raises(RecipeError, match='could be "CO" or "Co"'):
        small("target=co")


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("Mixing -> Heating: temperature=5 min", 'step 2, "temperature": "5 min" is a time'),
        ("Heating: temperature=hot", '"hot" is not a number'),
        ("Heating: temprature=80", 'field "temprature". The nearest known one is "temperature"'),
        ("Heeting", 'operation "Heeting". The nearest known one is "Heating"'),
        ("Heating: target=Co", "field of the whole recipe"),
        ("Heating: temperature=[700, 800]", "takes one value"),
        ({"id": "r7", "steps": [{"operation": "Heating", "temperature": float("inf")}]}, '"r7", step 1.*finite'),
        ({"steps": [{"operation": "Heating", "atmosphere": {"O2": 1}}]}, "nested"),
        ({"steps": [{"duration": 1}]}, 'no "operation"'),
        ({"steps": [], "target": "Co"}, "not a part of a recipe"),
        ({"steps": ["Mixing"] * 5000}, "limit is 4,096"),
        (7, "not a recipe"),
    ],
)
def test_errors_name_the_place_and_the_cause(small, recipe, message):
    with pytest.raises(RecipeError, match=message):
        small(recipe)


def test_fitting_refuses_a_unit_of_the_wrong_kind():
    with pytest.raises(RecipeError, match='Recipe 3, step 1, "temperature": "5 min" is a time'):
        RecipeNetTokenizer.fit([*TRAINING, "Heating: temperature=5 min"])


def test_an_unseen_category_is_its_fields_unknown(small):
    assert small.tokenize("Heating: atmosphere=xenon, tool=4")[2:] == ["atmosphere=[UNK]", "tool=[UNK]"]


def test_without_strict_unseen_names_are_passed_over(small):
    assert small.tokenize("Etching: depth=3", strict=False) == ["[CLS]", "[UNK]"]


def test_nothing_is_truncated(small):
    with pytest.raises(RecipeError, match="max_length=3"):
        small(TRAINING[0], truncation=True, max_length=3)


def test_dicts_and_text_give_the_same_inputs_and_decode_back(tokenizer, recipes):
    batch = tokenizer(recipes, padding=True)
    assert batch == tokenizer([format_recipe(recipe) for recipe in recipes], padding=True)
    kept = [{key: recipe[key] for key in ("fields", "steps", "finished")} for recipe in recipes]
    assert tokenizer.decode_recipes(batch) == kept


@given(st.integers(-273, 99_999))
def test_numbers_decode_exactly_even_far_outside_training(small, degrees):
    [recipe] = small.decode_recipes(small([{"operation": "Heating", "temperature": degrees}]))
    assert recipe["steps"][0]["temperature"] == f"{degrees} °C"


def test_ids_alone_decode_with_their_masks(small):
    text = "target=Co -> Heating: temperature=[MASK], duration=2 h -> [MASK] -> [END]"
    assert small.decode(small.encode(text)) == text


def test_growing_keeps_units_scales_and_every_token(small):
    grown = RecipeNetTokenizer.fit(["Etching: temperature=300 K, atmosphere=Ar, depth=2 nm", "heating"], base=small)
    assert set(small.get_vocab()) < set(grown.get_vocab())
    assert grown.vocabulary.operations == [*small.vocabulary.operations, "Etching"]
    assert grown(TRAINING)["numbers"] == small(TRAINING)["numbers"]


def test_save_and_load_is_exact_and_a_missing_vocabulary_is_an_error(small, tmp_path, step_folder):
    small.save_pretrained(tmp_path)
    assert RecipeNetTokenizer.from_pretrained(tmp_path)(TRAINING) == small(TRAINING)
    (tmp_path / "config.json").write_bytes((step_folder / "config.json").read_bytes())
    (tmp_path / "recipe_vocabulary.json").unlink()
    with pytest.raises(RecipeError, match="is missing"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_stock_map_and_collator_work_on_a_builders_rows(tokenizer):
    rows = load("simulated")["test"].select(range(8))
    mapped = rows.map(tokenizer, batched=True, remove_columns=rows.column_names)
    batch = DataCollatorWithPadding(tokenizer, pad_to_multiple_of=64)(list(mapped))
    expected = tokenizer(list(rows), padding="max_length", max_length=64, return_tensors="pt")
    assert {name: column.tolist() for name, column in batch.items()} == {
        name: c.tolist() for name, c in expected.items()
    }


@pytest.mark.parametrize("return_tensors", [None, "pt"])
def test_one_recipe_is_padded_as_it_is_in_a_batch(small, return_tensors):
    one = {**small(TRAINING[0]), "labels": 1}
    options = {"padding": "max_length", "max_length": 20, "return_tensors": return_tensors}
    padded, batch = small.pad(one, **options), small.pad([one], **options)
    assert len(padded["input_ids"]) == 20
    assert all(np.array_equal(padded[key], batch[key][0]) for key in one)
