"""What the shortcut needs before training: its columns, each network's inputs, and its Gaussian processes."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from modeling_recipenet import RecipeNetTokenizer
from modeling_recipenet.config_parts import ShortcutPlan
from modeling_recipenet.features import compress
from modeling_recipenet.outcome_types import ClassOutcome, NumberOutcome, Outcome
from modeling_recipenet.shortcut import Shortcut, wave_basis

from ..training import TokenizedRecipes
from ..training.arguments import Base
from .features import Columns, fit_scaler
from .process import fit_process, prior_sizes
from .relevance import find_relevance
from .targets import Targets

_WIDTH = 64
_WAVES = 128
_MOST_TO_INHERIT = 200  # recipes. From fewer, a fine-tuning could not learn again what its base's shortcut knows.
_MOST_TO_CHOOSE_ON = 2000  # recipes, at a cost that grows faster than their square
_FEW_NETWORKS = 15  # with more, each chooses on fewer recipes
_MOST_CLASSES = 6  # that inputs are chosen for: the commonest
_WILD = 4  # times the distance from the centre that holds 95% of the values. A value further out counts as there.
_CONTRAST = 1.3  # a network does better with the differences in relevance stretched
_WAVE_VARIETY = 0.6  # the deviation of the waves' log lengths: some follow a trend, and some a peak


class Sample(NamedTuple):
    """The training recipes that all but the networks are fitted to: all of them, unless they are very many."""

    recipes: TokenizedRecipes
    targets: Targets
    held_out: NDArray  # [recipes, members]


def plan_shortcut(sample: Sample, tokenizer: RecipeNetTokenizer, base: Base | None, width: int | None) -> ShortcutPlan:
    """The config's `shortcut`. It is empty where no column varies."""
    served = list(range(len(sample.targets.outcomes)))
    if base and _inherited(base, sample.targets):
        known, places = base.model.config.shortcut, tokenizer.get_vocab()
        ids = [places[token] for token in base.tokenizer.vocabulary.tokens]
        stored: Any = known["columns"]
        moved = [own | {key: [ids[t] for t in own[key]] for key in own.keys() & {"tokens", "after"}} for own in stored]
        return ShortcutPlan(outcomes=served, columns=moved, width=known["width"], waves=_WAVES)
    columns = Columns.fit(sample.recipes, tokenizer.vocabulary)
    plan = columns.telling(columns.table(sample.recipes))[0].plan
    return ShortcutPlan(outcomes=served, columns=plan, width=width or _WIDTH, waves=_WAVES) if plan else ShortcutPlan()


@torch.no_grad()
def prepare_shortcut(shortcut: Shortcut, table: NDArray, sample: Sample, base: Base | None) -> None:
    """Each member chooses and fits on its own training recipes alone, or its errors on the others would flatter."""
    targets, inherited = sample.targets, _inherited(base, sample.targets) if base else {}
    if base and inherited:
        _copy(shortcut, base.model.outcome_head.get_submodule("shortcut").state_dict(), inherited)
    else:
        shortcut.views.load_state_dict(fit_scaler(table).state_dict())
    views = shortcut.views(torch.from_numpy(table))
    distinct = _without_repeats(views)
    process, networks = shortcut.process, shortcut.inputs.shape[:2].numel()
    most = int(_MOST_TO_CHOOSE_ON * min(1, _FEW_NETWORKS / networks) ** 0.4)
    assert process is not None
    process.frequencies.normal_().mul_((_WAVE_VARIETY * torch.randn_like(process.phases)).exp())
    process.phases.uniform_(0, 2 * torch.pi)

    for index, outcome in enumerate(targets.outcomes):
        rows, values, _, counts = targets.measurements(index)
        order = np.random.default_rng(0).permutation(len(rows))
        rows, truth, weights = rows[order], _as_outputs(outcome, values[order]), torch.from_numpy(counts[order])
        doubts = []
        for member, is_left_out in enumerate(sample.held_out[rows].T):
            if (own := np.flatnonzero(~is_left_out)).size < 2:
                continue
            if index not in inherited:
                few = own[own < most]
                shortcut.inputs[member, index], shortcut.scales[member, index] = _choose_inputs(
                    distinct[rows[few]], compress(truth[few]), weights[few], shortcut.inputs.shape[-1]
                )
            network = member * len(targets.outcomes) + index
            inputs, scales = shortcut.inputs[member, index], shortcut.scales[member, index]
            lines, chosen = shortcut.choose(views[rows], inputs, scales)
            basis = wave_basis(lines.T, chosen.T, process.frequencies[network], process.phases[network])
            priors = prior_sizes(scales, inputs < table.shape[1], _WAVES)
            mean, draws = fit_process(basis[own], truth[own], weights[own], priors, is_robust=outcome.is_number)
            process.mean[network, :, : outcome.size], process.draws[network] = _as_answers(outcome, mean), draws
            doubts.append((basis[is_left_out] @ draws).square().mean(dim=1))
        if len(held_out := torch.cat([torch.empty(0), *doubts])):
            process.draws[index :: len(targets.outcomes)] /= held_out.median().sqrt()


def _choose_inputs(views: Tensor, truth: Tensor, weights: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The most relevant views, and scales that give each the spread that it deserves."""
    truth = truth[:, truth.sum(dim=0).argsort(descending=True)[:_MOST_CLASSES]]
    relevance, inputs = (
        find_relevance(views, truth[:, :1] if truth.shape[1] == 2 else truth, weights) ** _CONTRAST
    ).topk(count)
    return inputs, (relevance / relevance.norm() / views[:, inputs].std(dim=0)).nan_to_num(posinf=0)


def _as_outputs(outcome: Outcome, values: NDArray) -> Tensor:
    """[recipes, size]: a number in spreads, or whether a recipe is of each class."""
    if not isinstance(outcome, NumberOutcome):
        return F.one_hot(torch.from_numpy(values).long(), outcome.size).double()
    standard = (outcome.to_scale(values) - outcome.center) / outcome.spread
    wild = _WILD * max(np.quantile(np.abs(standard), 0.95, method="lower"), 1)
    return torch.from_numpy(standard.clip(-wild, wild))[:, None]


def _as_answers(outcome: Outcome, mean: Tensor) -> Tensor:
    """The process fits a class's probability. Its logit is about as far from the prior, times the number of classes."""
    if not isinstance(outcome, ClassOutcome):
        return mean
    logits, prior = outcome.size * mean, mean.new_tensor(outcome.prior)
    logits[-1] += prior - outcome.size * prior.exp()
    return logits


def _inherited(base: Base, targets: Targets) -> dict[int, int]:
    """For each outcome that keeps its base's network, its index now and its place in that shortcut."""
    if len(targets.values) > _MOST_TO_INHERIT or not (config := base.model.config).shortcut:
        return {}
    known = [config.head_outcomes[index] for index in config.shortcut["outcomes"]]
    places = {(outcome.name, *outcome.labels): place for place, outcome in enumerate(known)}
    keys = [(outcome.name, *outcome.labels) for outcome in targets.outcomes]
    return {index: places[key] for index, key in enumerate(keys) if key in places}


def _copy(shortcut: Shortcut, known: dict[str, Tensor], inherited: dict[int, int]) -> None:
    shape, own_shape = known["inputs"].shape[:2], shortcut.inputs.shape[:2]
    sources = torch.arange(shape.numel()).view(shape)[torch.arange(own_shape[0]) % shape[0]][
        :, list(inherited.values())
    ]
    networks = torch.arange(own_shape.numel()).view(own_shape)[:, list(inherited)]
    for name, own in shortcut.state_dict().items():
        if name.startswith("views"):
            own.copy_(known[name])
        elif name != "shares" and not name.startswith("process"):
            width = min(own.shape[-1], known[name].shape[-1])  # the output layer is as wide as the largest outcome
            source = known[name].reshape(shape.numel(), -1, known[name].shape[-1])[sources]
            own.view(own_shape.numel(), -1, own.shape[-1])[networks, :, :width] = source[..., :width].to(own.dtype)


def _without_repeats(views: Tensor) -> Tensor:
    """Zero the views that repeat an earlier one, as the rank of a yes or no does, or they would count twice."""
    columns = F.normalize((views - views.mean(dim=0)).double().T)
    return views * ~((columns @ columns.T).abs() > 1 - 1e-6).triu(diagonal=1).any(dim=0)
