"""Next-step cases trained on in a second, beside the plain padded version: `python -m benchmarks.throughput`.

Each method takes whole training steps (collate, forward, backward, optimizer) at one width and depth, in turns.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import count
from statistics import median
from time import perf_counter
from typing import Any

import torch
from accelerate.utils import send_to_device
from torch import Tensor, nn

import dataset_scripts
from modeling_recipenet import RecipeNetConfig, RecipeNetForPreTraining, RecipeNetTokenizer
from modeling_recipenet.configuration_recipenet import NEXT_STEP
from recipenet.steps.examples import SingleCases, WholeRecipes
from recipenet.training import Examples, Settings, TokenizedRecipes
from recipenet.training.examples import Batch, Epoch
from recipenet.training.optimizer import MuonWithAdamW

from .plain_padded import PlainPadded, pad_steps
from .results_file import Results, print_table

PLAIN = "plain padded"
_ROUNDS = 5


def training_steps(
    model: nn.Module,
    loss_of: Callable[[Batch], Tensor],
    optimizer: torch.optim.Optimizer,
    examples: Examples,
    size: int,
) -> Iterator[int]:
    """Take one training step at a time, and yield how many next-step cases it held."""
    epoch = Epoch(examples, size, seed=0, processes=1)
    device = next(model.train().parameters()).device
    for index in count():
        batch = epoch[index % len(epoch)]
        cases = len(batch["labels"]) if "labels" in batch else int((batch["indexing"].num_steps - 1).clamp(min=0).sum())
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss = loss_of(batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield cases


def methods(dataset: str, width: int, batch_scale: int, device: str) -> dict[str, Iterator[int]]:
    recipes = dataset_scripts.load(dataset)["train"]
    tokenizer = RecipeNetTokenizer.fit(recipes, plain_labels=True)
    tokenized = TokenizedRecipes(recipes, tokenizer)
    sizes: dict[str, Any] = {"hidden_size": width, "num_step_layers": 2, "num_recipe_layers": 2}
    paper = RecipeNetConfig.from_tokenizer(
        tokenizer, "paper", step_tasks=[NEXT_STEP], intermediate_size=4 * width, **sizes
    )
    cases, plain = SingleCases(tokenized, paper, [NEXT_STEP]), PlainPadded(paper).to(device)

    def plain_loss(batch: Batch) -> Tensor:
        logits = plain(**send_to_device(pad_steps(batch), device))
        return nn.functional.cross_entropy(logits, batch["labels"].to(device))

    def ours(config: RecipeNetConfig) -> Iterator[int]:
        model: Any = RecipeNetForPreTraining(config)
        model.to(device).fit_rarity(tokenizer)

        def loss_of(batch: Batch) -> Tensor:
            return model(**send_to_device(batch, device)).loss

        if config.preset == "paper":
            return training_steps(
                model, loss_of, torch.optim.AdamW(model.parameters(), fused=True), cases, 32 * batch_scale
            )
        optimizer = MuonWithAdamW(model, Settings().training_arguments(schedule={"learning_rate": 0.01}))
        return training_steps(model, loss_of, optimizer, WholeRecipes(tokenized, config), 128 * batch_scale)

    def default(**settings: Any) -> Iterator[int]:
        return ours(RecipeNetConfig.from_tokenizer(tokenizer, intermediate_size=2 * width, **sizes | settings))

    return {
        PLAIN: training_steps(
            plain, plain_loss, torch.optim.AdamW(plain.parameters(), fused=True), cases, 32 * batch_scale
        ),
        "paper, packed": ours(paper),
        "default, one member": default(num_members=1),
        "default, three members": default(num_members=3),
    }


def cases_a_second(steps: Iterator[int], seconds: float) -> float:
    start, cases = perf_counter(), 0
    while perf_counter() - start < seconds:
        cases += next(steps)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return cases / (perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="solgel")
    parser.add_argument("--device", default="cpu", help="cuda runs in bf16")
    parser.add_argument("--widths", type=int, nargs="+", default=[64])
    parser.add_argument("--batch-scale", type=int, default=1, help="multiplies every method's batch size")
    parser.add_argument("--seconds", type=float, default=3, help="of each turn")
    arguments = parser.parse_args()

    results, rows = Results(f"throughput-{arguments.dataset}-{arguments.device}", fresh=True), []
    for width in arguments.widths:
        steps = methods(arguments.dataset, width, arguments.batch_scale, arguments.device)
        turns = [{name: cases_a_second(steps[name], arguments.seconds) for name in steps} for _ in range(1 + _ROUNDS)]
        results.cell(f"width {width}, batch scale {arguments.batch_scale}", turns[1:].copy)  # the first turn warms up
        rates = {name: median(turn[name] for turn in turns[1:]) for name in steps}
        rows += [[width, name, f"{rate:,.0f}", f"{rate / rates[PLAIN]:.1f}"] for name, rate in rates.items()]
    print_table(["Width", "Method", "Cases a second", "Times plain"], rows)


if __name__ == "__main__":
    main()
