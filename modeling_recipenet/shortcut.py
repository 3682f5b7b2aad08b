"""A second answer for a numeric outcome, straight from the few aggregates of a recipe that bear on it.

On a few hundred recipes, the encoder is slow to find which inputs matter, and shares its states between outcomes. Here
each outcome has a small network of its own in each member, whose inputs were chosen and weighed before training.
"""

import torch
from torch import Tensor, nn

from .aggregates import Aggregates
from .configuration_recipenet import RecipeNetConfig
from .encoded import Packed
from .layers import MemberLinear
from .views import Views

_MOST_INPUTS = 48
_LAYERS = 2  # after the first
_PACE = 3.0  # scales every layer, so that these small networks learn that much faster than the encoder


class Shortcut(nn.Module):
    BUFFERS_BY_MEMBER = "inputs", "scales"

    inputs: Tensor  # [members, outcomes, inputs]: the views that each network reads
    scales: Tensor  # [members, outcomes, inputs]: how much each matters
    shares: Tensor  # [outcomes]: the shortcut's part in the model's answer

    def __init__(self, config: RecipeNetConfig) -> None:
        super().__init__()
        self.aggregates = Aggregates(config)
        self.views = Views(self.aggregates.size)
        shape = config.num_members, len(config.shortcut["outcomes"]), min(_MOST_INPUTS, 2 * self.aggregates.size)
        self.register_buffer("inputs", torch.empty(shape, dtype=torch.long))
        self.register_buffer("scales", torch.empty(shape))
        self.register_buffer("shares", torch.empty(shape[1]))
        networks, width = shape[0] * shape[1], config.hidden_size
        # The scaled inputs' variances add up to 1, so the first layer does not divide by their number.
        self.first = MemberLinear(
            networks, shape[2], width, gain=1.5 * shape[2] ** 0.5 / _PACE, bias_spread=0.7 / _PACE
        )
        self.layers = nn.ModuleList(MemberLinear(networks, width, width, gain=1 / _PACE) for _ in range(_LAYERS))
        self.output = MemberLinear(networks, width, 1, is_output=True)

    def reset_parameters(self) -> None:
        for buffer in self.buffers(recurse=False):
            nn.init.zeros_(buffer)

    def forward(self, batch: Packed) -> Tensor:
        """[members, batch, outcomes] in float32, on the scale of `views.compress`."""
        views = self.views(self.aggregates(batch))
        chosen = (views.T[self.inputs] * self.scales[..., None]).flatten(0, 1).mT
        states = (_PACE * self.first(chosen.to(self.first.weight.dtype))).tanh()
        for layer in self.layers:
            states = states + (_PACE * layer(states)).tanh()
        return _PACE * self.output(states).float().view(*self.inputs.shape[:2], -1).mT
