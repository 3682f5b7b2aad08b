"""What a prediction may and may not depend on."""

from functools import cache

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForPreTraining, AutoModelForSequenceClassification

from dataset_scripts import simulate
from modeling_recipenet import RecipeNetTokenizer

CLOSE = {"atol": 2e-4, "rtol": 1e-4}
few = settings(max_examples=15)


def simulated(length):
    return st.integers(0, 10**6).map(lambda seed: next(simulate(1, seed, length)))


any_recipe = simulated(7) | simulated(25)


@pytest.fixture(scope="module")
def ask():
    tokenizer_of = cache(RecipeNetTokenizer.from_pretrained)

    @torch.no_grad()
    def ask(model, recipes, **options):
        return model(**tokenizer_of(model.name_or_path)(recipes, return_tensors="pt", **options))

    return ask


@pytest.fixture(scope="module")
def models(any_folder):
    return AutoModelForSequenceClassification.from_pretrained(any_folder), AutoModel.from_pretrained(any_folder)


@pytest.fixture(scope="module")
def one_pass(step_folder):
    return AutoModelForPreTraining.from_pretrained(step_folder)


@few
@given(any_recipe, st.lists(any_recipe | st.just("Mixing") | st.just(""), min_size=1, max_size=5), st.integers(0, 5))
def test_prediction_does_not_depend_on_batch_mates_or_padding(models, ask, recipe, mates, place):
    place = min(place, len(mates))
    for model, output in zip(models, ("logits", "pooler_output"), strict=True):
        together = ask(model, [*mates[:place], recipe, *mates[place:]], padding="max_length", max_length=300)
        assert_close(together[output][place], ask(model, recipe)[output][0], **CLOSE)


@few
@given(any_recipe, st.randoms())
def test_order_of_fields_does_not_matter_and_order_of_steps_does(models, ask, recipe, random):
    def shuffled(fields):
        return dict(random.sample(list(fields.items()), len(fields)))

    reordered = {**recipe, "fields": shuffled(recipe["fields"]), "steps": [shuffled(step) for step in recipe["steps"]]}
    first, second, *rest = recipe["steps"]
    logits = ask(models[0], [recipe, reordered, {**recipe, "steps": [second, first, *rest]}]).logits
    assert_close(logits[1], logits[0], **CLOSE)
    assert not torch.allclose(logits[2], logits[0], **CLOSE)


@few
@given(any_recipe, any_recipe, st.data())
def test_a_prediction_never_sees_its_own_step_nor_a_next_step_the_later_ones(one_pass, ask, recipe, other, data):
    steps = recipe["steps"]
    index = data.draw(st.integers(1, len(steps) - 1))
    # Another operation and another number of fields, so that counts would leak too.
    stranger = {"operation": "Quenching"} if len(steps[index]) > 1 else steps[0]
    changed = {**recipe, "steps": [*steps[:index], stranger, *steps[index + 1 :]]}
    continued = {**recipe, "steps": [*steps[:index], *other["steps"]]}
    answer = ask(one_pass, [recipe, changed, continued])
    masked, following = answer.masked_step_logits, answer.next_step_logits
    assert_close(masked[1, index], masked[0, index], **CLOSE)
    assert not torch.allclose(masked[1, index - 1], masked[0, index - 1], **CLOSE)
    for row in 1, 2:
        assert_close(following[row, : index + 1], following[0, : index + 1], **CLOSE)
    assert not torch.allclose(following[1, index + 1], following[0, index + 1], **CLOSE)


@pytest.fixture(scope="module")
def by_case(step_folder):
    return [auto.from_pretrained(step_folder) for auto in (AutoModelForSequenceClassification, AutoModelForMaskedLM)]


@few
@given(any_recipe, st.booleans())
def test_one_pass_equals_asking_case_by_case(one_pass, by_case, ask, tokenizer, recipe, finished):
    recipe, steps = {**recipe, "finished": finished}, recipe["steps"]
    answer = ask(one_pass, recipe)
    prefixes = [{**recipe, "steps": steps[:count]} for count in range(len(steps) + 1)]
    assert_close(ask(by_case[0], prefixes).logits, answer.next_step_logits[0], **CLOSE)

    masked = [{**recipe, "steps": [*steps[:index], "[MASK]", *steps[index + 1 :]]} for index in range(len(steps))]
    is_mask = tokenizer(masked, return_tensors="pt")["input_ids"] == tokenizer.mask_token_id
    operations = tokenizer.convert_tokens_to_ids(tokenizer.vocabulary.operations)
    assert_close(ask(by_case[1], masked).logits[is_mask][:, operations], answer.masked_step_logits[0], **CLOSE)


def test_a_trailing_mask_is_the_next_step_unless_the_recipe_ends_there(by_case, ask, tokenizer):
    operations = tokenizer.convert_tokens_to_ids(tokenizer.vocabulary.operations)
    following = ask(by_case[0], "Mixing").logits[0, :-1].softmax(dim=0)
    open_ended, last = ask(by_case[1], ["Mixing -> [MASK]", "Mixing -> [MASK] -> [END]"]).logits[:, 2, operations].exp()
    assert_close(open_ended, following, **CLOSE)
    assert (last - following).abs().max() > 0.05
