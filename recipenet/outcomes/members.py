"""Ask each member of an outcome model about the recipes that it left out, without running the others."""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.func import functional_call

from modeling_recipenet import RecipeNetModel
from modeling_recipenet.encoded import Packed
from modeling_recipenet.outcome_head import Answers
from modeling_recipenet.shortcut import Shortcut

from ..training import TokenizedRecipes
from ..training.examples import Batch, Examples, map_batches


def pack(model: RecipeNetModel, batch: Batch) -> Packed:
    inputs = {name: tensor for name, tensor in batch.items() if name != "step_ids"}
    return model.pack(**inputs, attention_mask=None).as_finished()


class _Answering(nn.Module):
    def __init__(self, model: RecipeNetModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> list[Tensor]:
        packed = pack(self.model, batch)
        return [part.cpu() for part in self.model.outcome_head(packed, self.model.encode(packed)[0])]


def answer_left_out(model: RecipeNetModel, recipes: TokenizedRecipes, held_out: NDArray) -> tuple[Answers, NDArray]:
    """The answers for the first member's recipes, then the next's, as if by one member, and each one's recipe."""
    answering, batches = _Answering(model), []
    by_member = dict[str, Tensor](answering.named_parameters())
    by_member |= {
        name: buffer for name, buffer in answering.named_buffers() if name.endswith(Shortcut.BUFFERS_BY_MEMBER)
    }
    for member, is_left_out in enumerate(held_out.T):
        own = {name: tensor.detach().chunk(model.config.num_members)[member] for name, tensor in by_member.items()}
        examples = Examples(recipes.select(np.flatnonzero(is_left_out)), model.config)
        batches += map_batches(partial(functional_call, answering, own), examples, model.device, shared=True)
    return Answers(*(torch.cat(parts, dim=1) for parts in zip(*batches, strict=True))), np.nonzero(held_out.T)[1]
