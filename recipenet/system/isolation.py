"""torch, transformers and the random generators keep their settings for the whole process. Ours must not mix in."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock

import numpy as np
import torch
from transformers import logging

_TURN = RLock()


@contextmanager
def isolated() -> Iterator[None]:
    """Wrap whatever trains. It then gives the same result in any thread and whatever the caller has set in torch,
    and leaves the caller's settings and generators as they were.

    Trainer seeds and draws from the global generators, so threads take turns. It may be nested.
    """
    with quiet_transformers(), ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        undo.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":  # only then, since it slows every operator
            undo.enter_context(torch.device("cpu"))
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
            yield


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """No bar for a load or save of milliseconds, and no warning that two checkpoints were saved within a second.

    Threads take turns here too: a load patches torch for a moment, and one thread would restore another's verbosity.
    """
    with _TURN, ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        previous = logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True}))
        undo.callback(logging.set_tqdm_hook, previous)
        yield
