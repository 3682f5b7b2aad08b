"""What an outcome model's shortcut needs beside training: its inputs before, and its share of each answer after."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from modeling_recipenet import RecipeNetModel, RecipeNetTokenizer
from modeling_recipenet.outcome_head import Answers
from modeling_recipenet.shortcut import Shortcut
from modeling_recipenet.views import compress, expand

from ..training import TokenizedRecipes
from ..training.arguments import Base
from ..training.examples import Examples, map_batches
from .aggregates import choose_aggregates
from .members import pack
from .relevance import find_relevance
from .targets import Outcome, Targets

_LEAST_MEASURED = 30
_MOST_TO_INHERIT = 200  # recipes. From fewer, a fine-tuning could not learn again what its base's shortcut knows.
_MOST_MEASURED = 2000  # of those that inputs are chosen on, at a cost that grows faster than their square
_FEW_NETWORKS = 15  # with more, each chooses on fewer recipes
_WILD = 4  # times the distance from the centre that holds 95% of the values. A value further out counts as there.
_CONTRAST = 1.3  # a network does better with the differences in relevance stretched
_SHARES = np.linspace(0, 1, 21)
_PULL_TO_GUESS = 0.3


def plan_shortcut(
    recipes: TokenizedRecipes, tokenizer: RecipeNetTokenizer, targets: Targets, base: Base | None
) -> dict[str, Any]:
    """The config's `shortcut`. It is empty without a numeric outcome to learn, or anything to learn it from."""
    if base and (inherited := _inherited(base, targets)):
        known, places = base.model.config.shortcut, tokenizer.get_vocab()
        ids = [places[token] for token in base.tokenizer.vocabulary.tokens]
        tallies = [tally | {"tokens": [ids[token] for token in tally["tokens"]]} for tally in known["tallies"]]
        return {"numbers": known["numbers"], "tallies": tallies, "outcomes": list(inherited)}
    counts = (~np.isnan(targets.values)).sum(axis=0)
    served = [
        index
        for index, outcome in enumerate(targets.outcomes)
        if "labels" not in outcome and counts[index] >= _LEAST_MEASURED
    ]
    aggregates = choose_aggregates(recipes, tokenizer.vocabulary) if served else {}
    return aggregates | {"outcomes": served} if any(aggregates.values()) else {}


def prepare_shortcut(
    model: RecipeNetModel, recipes: TokenizedRecipes, targets: Targets, held_out: NDArray, base: Base | None
) -> None:
    """Give the planned shortcut its inputs."""
    if (shortcut := model.outcome_head.shortcut) is None:
        return
    if base and (inherited := _inherited(base, targets)):
        _copy(shortcut, base.model.outcome_head.get_submodule("shortcut").state_dict(), list(inherited.values()))
    else:
        _choose_inputs(model, shortcut, recipes, targets, held_out)


def _inherited(base: Base, targets: Targets) -> dict[int, int]:
    """For each outcome that keeps its base's shortcut, its index now and its place in that shortcut."""
    if len(targets.values) > _MOST_TO_INHERIT:
        return {}
    config = base.model.config
    names = [config.outcomes[index]["name"] for index in config.shortcut.get("outcomes", [])]
    return {
        index: names.index(outcome["name"])
        for index, outcome in enumerate(targets.outcomes)
        if outcome["name"] in names and "labels" not in outcome
    }


def _copy(shortcut: Shortcut, known: dict[str, Tensor], columns: list[int]) -> None:
    shape = known["inputs"].shape[:2]
    networks = torch.arange(shape.numel()).view(shape)[torch.arange(len(shortcut.inputs)) % shape[0]][:, columns]
    for name, own in shortcut.state_dict().items():
        if name.startswith("views"):
            own.copy_(known[name])
        elif name != "shares":
            own.copy_(known[name].reshape(shape.numel(), -1)[networks].view_as(own))


def _choose_inputs(
    model: RecipeNetModel, shortcut: Shortcut, recipes: TokenizedRecipes, targets: Targets, held_out: NDArray
) -> None:
    """Each member chooses on its own training recipes alone, or its errors on the others would flatter."""
    most = int(_MOST_MEASURED * min(1, _FEW_NETWORKS / shortcut.inputs.shape[:2].numel()) ** 0.4)

    def aggregate(rows: NDArray) -> Tensor:
        examples = Examples(recipes.select(rows), model.config)
        return torch.cat(map_batches(lambda batch: shortcut.aggregates(pack(model, batch)), examples, model.device))

    shortcut.views.fit(aggregate(_some(np.arange(len(recipes)), _MOST_MEASURED)))
    for column, index in enumerate(model.config.shortcut["outcomes"]):
        rows = _some(np.flatnonzero(~np.isnan(targets.values[:, index])), most)
        views = _without_repeats(shortcut.views(aggregate(rows)))
        truth = compress(torch.tensor(_in_spreads(model.config.outcomes[index], targets.values[rows, index])))
        for member, own in enumerate(~held_out[rows].T):
            if own.sum() > 1:
                relevance = find_relevance(views[own], truth[own], torch.tensor(targets.weights[rows][own]))
                relevance, inputs = (relevance**_CONTRAST).topk(shortcut.inputs.shape[-1])
                spreads = views[own][:, inputs].std(dim=0)
                shortcut.inputs[member, column] = inputs
                shortcut.scales[member, column] = (relevance / relevance.norm() / spreads).nan_to_num(posinf=0)


def set_shares(model: RecipeNetModel, answers: Answers, targets: Targets) -> None:
    """`answers` are those for recipes that the answering member never saw, and `targets` are those recipes'."""
    head = model.outcome_head
    if head.shortcut is None:
        return
    outputs = head.shortcut_outputs
    for column, index in enumerate(model.config.shortcut["outcomes"]):
        if (known := ~np.isnan(targets.values[:, index])).any():
            truth = _in_spreads(model.config.outcomes[index], targets.values[known, index])
            both = answers.encoder[0, :, outputs[column]], expand(answers.shortcut[0, :, column])
            encoder, shortcut = (found.numpy()[known] - truth for found in both)
            head.shortcut.shares[column] = _best_share(encoder, shortcut, targets.weights[known])


def _some(rows: NDArray, most: int) -> NDArray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _in_spreads(outcome: Outcome, values: NDArray) -> NDArray:
    standard = (values - outcome["center"]) / outcome["spread"]
    wild = _WILD * max(np.quantile(np.abs(standard), 0.95, method="lower"), 1)
    return standard.clip(-wild, wild)


def _without_repeats(views: Tensor) -> Tensor:
    """Zero the columns that repeat an earlier one, as the highest of a single value does, or they would count twice."""
    columns = views.double().T
    return views * ~(torch.cdist(columns, columns) < 1e-3 * len(views) ** 0.5).triu(diagonal=1).any(dim=0)


def _best_share(encoder_errors: NDArray, shortcut_errors: NDArray, weights: NDArray) -> float:
    """The shortcut's share with the lowest absolute error. That minimum is flat and noisy, so it is pulled to a guess:
    a half if both answers are equally good, and soon all or nothing if they are not."""
    mixes = (encoder_errors + share * (shortcut_errors - encoder_errors) for share in _SHARES)
    errors = np.array([np.average(np.abs(mix), weights=weights) for mix in mixes]) + 1e-9
    guess = 1 / (1 + (errors[-1] / errors[0]) ** 8)
    return float(_SHARES[np.argmin(errors / errors.min() + _PULL_TO_GUESS * (_SHARES - guess) ** 2)])
