"""Weights for each sample in an alignment loss."""

from torch import Tensor

import dakit


class Uniform(dakit.Reweighter):
    """Every sample counts the same."""


class Entropy(dakit.Reweighter):
    """1 + the prediction's entropy in nats, so that uncertain samples count more (DRDA, Eq. 7)."""

    def forward(self, logits: Tensor) -> Tensor:
        return dakit.ops.entropy_weights(logits.detach())
