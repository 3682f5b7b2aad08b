"""`pipeline` picks MPS on a Mac. With none at hand, each operator that we call is looked up in torch's own table."""

from importlib.resources import files
from pathlib import Path

import pytest
import torch
import yaml
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForPreTraining, AutoTokenizer
from transformers import AutoModelForSequenceClassification as Classifier

from recipenet import RecipeNetClassifier, RecipeNetRegressor

STORED = sorted(Path(__file__).parents[1].glob("format_version_*/*/config.json"))
TEXTS = ["Mixing", "target=LiCoO2 -> Mixing: media=water -> Heating: temperature=800, duration=2 -> Heating"]
ANY_DEVICE = ("CompositeImplicitAutograd", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
# What `scaled_dot_product_attention` picks on a CPU. On MPS it picks a kernel of that device's.
ATTENTION_ON_CPU = "_scaled_dot_product_flash_attention_for_cpu"


@pytest.fixture(scope="module")
def on_mps():
    """The names of the operators that have a kernel for MPS, or one for any device."""
    text = (files("torchgen") / "packaged/ATen/native/native_functions.yaml").read_text()
    table = {entry["func"].partition("(")[0]: entry for entry in yaml.load(text, yaml.CSafeLoader)}

    def has_kernel(entry):
        keys = {key for keys in entry.get("dispatch", ()) for key in keys.split(", ")}
        if keys & {"MPS", *ANY_DEVICE}:
            return True
        if delegate := entry.get("structured_delegate"):
            return has_kernel(table[delegate])
        return not keys and not entry.get("structured")

    return {name for name, entry in table.items() if has_kernel(entry)} | {ATTENTION_ON_CPU}


class Unsupported(TorchDispatchMode):
    def __init__(self, on_mps):
        super().__init__()
        self.on_mps, self.found = on_mps, set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name, result = operator.name().removeprefix("aten::"), operator(*args, **kwargs or {})
        if name not in self.on_mps:
            self.found.add(name)
        if any(torch.is_tensor(leaf) and leaf.dtype == torch.float64 for leaf in tree_leaves((args, kwargs, result))):
            self.found.add(f"{name} in float64")
        return result


def unsupported(folder, on_mps):
    tokenizer, config = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).config
    whole = tokenizer(TEXTS, return_tensors="pt", strict=False)
    passes = [(AutoModel, whole), (Classifier, whole)]
    if not config.has_outcome_head:
        hidden = ["Mixing -> [MASK]", "Mixing -> Heating: temperature=[MASK]"][: 1 if config.preset == "paper" else 2]
        passes += [(AutoModelForMaskedLM, tokenizer(hidden, return_tensors="pt")), (AutoModelForPreTraining, whole)]
    watch = Unsupported(on_mps)
    for auto, inputs in passes:
        model = auto.from_pretrained(folder)
        with torch.no_grad(), watch:
            for tensor in *model.parameters(), *model.buffers(), *inputs.values():
                tensor.clone()  # each must move to the device
            model(**inputs)
            if auto is AutoModel:
                model(**inputs, output_attentions=True, output_hidden_states=True)
    return watch.found


def test_the_check_finds_what_mps_lacks(on_mps):
    assert not {"to_mkldnn", "cudnn_convolution"} & on_mps
    with Unsupported(on_mps - {"cumsum"}) as watch:
        torch.ones(2).cumsum(0).double().sum()
    assert watch.found == {"cumsum", "_to_copy in float64", "sum in float64"}


@pytest.mark.parametrize("config", STORED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_a_stored_model_can_run_on_mps(config, on_mps):
    assert not unsupported(config.parent, on_mps)


def test_a_new_step_model_can_run_on_mps(step_folder, on_mps):
    assert not unsupported(step_folder, on_mps)


def test_a_new_outcome_model_can_run_on_mps(recipes, on_mps, tmp_path):
    outcomes = [recipe["outcomes"] for recipe in recipes[:60]]
    for estimator, name in (RecipeNetRegressor, "yield"), (RecipeNetClassifier, "grade"):
        fitted = estimator(hidden_size=16, num_members=2, epochs=1, random_state=0)
        fitted.fit(recipes[:60], [measured[name] for measured in outcomes]).save_pretrained(tmp_path / name)
        assert not unsupported(tmp_path / name, on_mps)
