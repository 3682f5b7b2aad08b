"""A fit depends on its seed and its data, and on nothing else in the caller's process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from transformers import TrainingArguments, logging

from modeling_recipenet import RecipeNetForPreTraining
from recipenet import RecipeNetEmbedder, RecipeNetRegressor
from recipenet.training.optimizer import MuonWithAdamW

pytestmark = pytest.mark.slow

TINY = {"hidden_size": 16, "num_members": 2, "epochs": 2, "random_state": 0}


@pytest.fixture(scope="module")
def few(recipes):
    return recipes[:40]


def fitted(few):
    return RecipeNetRegressor(**TINY).fit(few, [recipe["outcomes"]["yield"] for recipe in few])


@pytest.fixture(scope="module")
def alone(few):
    return fitted(few).predict(few)


def test_fits_in_threads_give_what_one_gives_alone(few, alone):
    verbosity, state = logging.get_verbosity(), torch.get_rng_state()
    logging.set_verbosity_warning()
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: fitted(few).predict(few), range(3)))
    assert logging.get_verbosity() == logging.WARNING
    logging.set_verbosity(verbosity)
    assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_array_equal(found, [alone] * 3)


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("setting", [float64, torch.inference_mode, torch.no_grad])
def test_the_callers_torch_settings_change_no_answer(few, alone, setting, tmp_path):
    with setting():
        regressor = fitted(few)
        regressor.save_pretrained(tmp_path)
        np.testing.assert_array_equal(regressor.predict(few), alone)
        np.testing.assert_array_equal(RecipeNetRegressor.from_pretrained(tmp_path).predict(few), alone)
        assert RecipeNetEmbedder(**TINY).fit_transform(few).dtype == np.float32


@pytest.mark.parametrize("setting", [lambda: torch.autocast("cpu"), lambda: torch.device("meta")])
def test_a_fit_ignores_the_callers_autocast_and_default_device(few, alone, setting):
    with setting():
        regressor = fitted(few)
    np.testing.assert_array_equal(regressor.predict(few), alone)


def test_loss_scaling_changes_no_step_and_skips_one_that_overflows(step_folder, tokenizer, few, tmp_path):
    inputs = tokenizer(few, return_tensors="pt")

    def weights_after(*scales):
        model = RecipeNetForPreTraining.from_pretrained(step_folder).train()
        optimizer = MuonWithAdamW(model, TrainingArguments(tmp_path, learning_rate=0.01, use_cpu=True))
        for scale in scales:
            torch.manual_seed(0)
            scaler = torch.amp.GradScaler("cpu", init_scale=scale)
            scaler.scale(model(**inputs).loss).backward()
            scaler.step(optimizer)
            optimizer.zero_grad()
        return model.state_dict()

    torch.testing.assert_close(weights_after(2.0**10, float("inf"), 2.0**4), weights_after(1.0, 1.0))
