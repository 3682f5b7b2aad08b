import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from benchmarks.plain_padded import PlainPadded, pad_steps, plain_name
from modeling_recipenet import RecipeNetConfig, RecipeNetForSequenceClassification, RecipeNetTokenizer


@settings(max_examples=5)
@given(st.integers(0, 200))
def test_packed_paper_preset_equals_the_plain_one_in_outputs_and_gradients(recipes, seed):
    tokenizer = RecipeNetTokenizer.fit(recipes, plain_labels=True)
    torch.manual_seed(seed)
    config = RecipeNetConfig.from_tokenizer(tokenizer, "paper", step_tasks=["next-step"], dropout=0.0)
    packed, plain = RecipeNetForSequenceClassification(config).train(), PlainPadded(config).train()
    plain.load_state_dict({plain_name(name): weight for name, weight in packed.named_parameters()})
    prefixes = [{**recipe, "steps": recipe["steps"][: index + 1]} for index, recipe in enumerate(recipes[seed:][:8])]
    inputs = tokenizer([*prefixes, "Mixing: duration=1 h -> Heating"], return_tensors="pt")
    labels = torch.randint(len(config.operations), (9,))

    output, expected = packed(**inputs, labels=labels), plain(**pad_steps(inputs)).log_softmax(dim=1)
    assert_close(output.logits, expected)
    output.loss.backward()
    torch.nn.functional.nll_loss(expected, labels).backward()
    gradients = {plain_name(name): weight.grad for name, weight in packed.named_parameters()}
    assert_close(gradients, {name: weight.grad for name, weight in plain.named_parameters()})
