"""The training that all of the paper's neural methods share: section 4.1, with a chosen length and learning rate."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import set_seed

from recipenet.training import Settings

from .cells import Answers, Cell
from .masks import quick_masks
from .protocols import TRAIN, VALIDATION, Split
from .scores import class_scores

SCHEDULE = Settings(trainer={"use_cpu": True}).training_arguments("paper")

_VALIDATION_INTERVAL = 6400  # a long run records a learning curve. It chooses nothing: the last weights answer.
_PREDICTION_BATCH = 64


class Output(NamedTuple):
    logits: Tensor  # [batch, operations]
    embeddings: Tensor  # [batch, width], what the last layer reads
    penalty: Tensor | float = 0


class Network(nn.Module):
    """A neural method for one task. It reads its own inputs: `forward` takes a part, and indices into its cases."""

    def forward(self, part: int, indices: NDArray) -> Output:
        raise NotImplementedError


Build = Callable[[Split, str], Network]


def fit_and_answer(build: Build, split: Split, cell: Cell) -> Answers:
    set_seed(cell.seed)
    network, curve = build(split, cell.task), []
    with quick_masks(cell.seed):
        for done, _ in enumerate(training_steps(network, split, cell), 1):
            if done % _VALIDATION_INTERVAL == 0:
                found = class_scores(_answer(network, split, cell.task, VALIDATION)[0], split, cell.task, VALIDATION)
                curve.append({"iterations": done} | {name: found[name] for name in ("log_loss", "balanced_accuracy")})
    probabilities, embeddings = _answer(network, split, cell.task, cell.part)
    notes = {"rate": cell.rate, "parameters": sum(weight.numel() for weight in network.parameters())}
    return Answers(probabilities, notes | ({"validation": curve} if curve else {}), embeddings)


def training_steps(network: Network, split: Split, cell: Cell) -> Iterator[None]:
    """Train in place, pausing after each iteration."""
    answers = torch.from_numpy(split.answers[split.cases(cell.task, TRAIN)])
    optimizer = torch.optim.AdamW(network.parameters(), cell.rate, weight_decay=SCHEDULE.weight_decay, fused=True)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, cell.iterations)
    for indices in islice(_batches(len(answers), cell.seed), cell.iterations):
        if not network.training:
            network.train()
        output = network(TRAIN, indices)
        (F.cross_entropy(output.logits, answers[indices]) + output.penalty).backward()
        optimizer.step()
        optimizer.zero_grad()
        cosine.step()
        yield


def _batches(cases: int, seed: int) -> Iterator[NDArray]:
    random, size = np.random.default_rng(seed), SCHEDULE.per_device_train_batch_size
    while True:
        yield from np.resize(random.permutation(cases), (max(1, cases // size), size))


@torch.no_grad()
def _answer(network: Network, split: Split, task: str, part: int) -> tuple[NDArray, NDArray]:
    network.eval()
    cases = np.arange(len(split.cases(task, part)))
    outputs = [network(part, indices) for indices in np.split(cases, cases[_PREDICTION_BATCH::_PREDICTION_BATCH])]
    probabilities = torch.cat([output.logits for output in outputs]).double().softmax(dim=-1)
    return probabilities.numpy(), torch.cat([output.embeddings for output in outputs]).numpy()
