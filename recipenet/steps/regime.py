"""How long and how hard a step model trains. It follows from the amount of data, and from the validation part."""

from typing import Any, NamedTuple

import numpy as np

from ..training import TokenizedRecipes
from .copying import Histories, copying_gain

_LITTLE_DATA = 1500  # procedures
_GAINS = 0.1, 0.2  # below the first, a lookup finds only the usual order of operations; at the second, copies


class Regime(NamedTuple):
    procedures: int
    memory: float  # from 0, where held-out recipes are unlike the training ones, to 1, where they are their variants

    @classmethod
    def of(cls, recipes: TokenizedRecipes, training: Histories, validation: Histories) -> "Regime":
        memory = np.interp(copying_gain(training, validation), _GAINS, (0, 1))
        return cls(len(np.unique(recipes.procedures)), float(memory))

    @property
    def caution(self) -> float:
        """How hard to regularise, from 0.35 to 1. Overfitting is the limit where procedures are few and unalike."""
        return self._between(float(np.clip(5000 / self.procedures, 0.35, 1)), 0.35)

    @property
    def architecture(self) -> dict[str, float]:
        procedures, caution = self.procedures, self.caution
        # Averaging pays while data is the limit, and most where each member learns by heart in its own way.
        members = round(self._between(4 if procedures <= _LITTLE_DATA else 3, 5))
        return {
            "num_members": int(np.clip(150_000 // procedures, 1, members)),
            "field_dropout": caution / 4,
            "recipe_field_dropout": self._between(0.3 + caution / 8, 0.2),
            "field_loss_weight": caution,
        }

    def schedule(self, fine_tuning: bool) -> dict[str, Any]:
        """Fine-tuning is half as long. On little data it is half as fast too, or it would forget what it knew."""
        epochs = self._between(13, 40) / (2 if fine_tuning else 1)
        return {
            "per_device_train_batch_size": int(np.clip(self.procedures // 32, 16, 128)),
            "num_train_epochs": int(np.clip(2_000_000 // self.procedures, 2, np.ceil(epochs))),
            "learning_rate": 0.007 if fine_tuning and self.procedures <= _LITTLE_DATA else 0.014,
            "weight_decay": 0.3 * self.caution,  # more helps one network, but makes members alike
        }

    def _between(self, for_new: float, for_variants: float) -> float:
        return for_new + self.memory * (for_variants - for_new)
