"""The paper preset's step heads (section 3.6): for each task, a linear layer on [RECIPE-CLS]."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_recipenet import MASKED_STEP, NEXT_STEP, RecipeNetConfig
from .errors import RecipeError
from .states import Encoded, Packed
from .stored_format import MASK_ID

FILLS_ONE_STEP = "The paper preset fills one hidden step a recipe and no values. Use the default preset."


class PaperHeads(nn.ModuleDict):
    """Answers the same calls as `StepDecoder`, for one case a recipe."""

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__({task: nn.Linear(config.hidden_size, len(config.operations)) for task in config.step_tasks})

    def next_operation(self, batch: Packed, encoded: Encoded) -> Tensor:
        return self[NEXT_STEP](encoded.pooled)

    def fill(self, batch: Packed, encoded: Encoded) -> tuple[Callable[[Tensor, int | None], Tensor], None]:
        def predict(slots: Tensor, field: int | None) -> Tensor:
            if field is not None or _count_masks(batch).max() > 1:
                raise RecipeError(FILLS_ONE_STEP)
            return self[MASKED_STEP](encoded.pooled[:, batch.indexing.slot_recipe[slots]])

        return predict, None

    def score_steps(self, batch: Packed, encoded: Encoded) -> dict[str, Tensor]:
        return {task: head(encoded.pooled[0, :, None]).float().log_softmax(dim=-1) for task, head in self.items()}

    def loss(self, batch: Packed, encoded: Encoded, labels: Tensor | None) -> Tensor:
        if labels is None:
            raise RecipeError("The paper preset trains on one case a row. Give each row's operation in `labels`.")
        logits = {task: head(encoded.pooled[0]) for task, head in self.items()}
        if len(logits) == 1:
            return F.cross_entropy(logits.popitem()[1], labels)
        return F.cross_entropy(
            torch.where(_count_masks(batch)[:, None] > 0, logits[MASKED_STEP], logits[NEXT_STEP]), labels
        )


def _count_masks(batch: Packed) -> Tensor:
    return torch.zeros_like(batch.indexing.num_steps).index_add(
        0, batch.indexing.slot_recipe, (batch.head_ids == MASK_ID).long()
    )
