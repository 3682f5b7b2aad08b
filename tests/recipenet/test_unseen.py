"""What lies beyond a model's vocabulary and its training recipes."""

from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_recipenet import RecipeError, RecipeNetTokenizer
from recipenet.recipes.unseen import unseen_names

TRAINING = ["purity=99 % -> Mixing: media=water -> Heating: temperature=800 °C"]
TOKENIZER = RecipeNetTokenizer.fit(TRAINING)

SLOTS = st.dictionaries(
    st.sampled_from(["purity", "Media", "temperature", "colour"]),
    st.sampled_from([99, [99], "[MASK]", None, " ", []]),
    max_size=1,
)
OPERATIONS = st.dictionaries(
    st.sampled_from(["operation", "Operation"]),
    st.sampled_from(["Mixing", "heating", ["Heating"], "Etching", ["Etching"], "[MASK]", "[UNK]", None]),
    max_size=1,
)


@settings(max_examples=300)
@given(SLOTS, OPERATIONS, SLOTS)
def test_a_name_is_reported_exactly_when_a_strict_tokenizer_refuses_it(fields, operation, values):
    recipe, is_refused = {"fields": fields, "steps": [values | operation]}, False
    try:
        TOKENIZER(recipe)
    except RecipeError:
        is_refused = True
    assert bool(unseen_names([recipe], TOKENIZER.vocabulary)) == is_refused
