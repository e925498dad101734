"""Long, Cao, Wang and Jordan, "Conditional Adversarial Domain Adaptation", NeurIPS 2018."""

from typing import Self

import torch
from pydantic import PositiveInt
from torch import Tensor

import dakit
from dakit_plugins.standard.numerics import entropy


class ConditionalAdversarial(dakit.ConditionalLoss):
    """An adversarial loss on the outer product of features and predictions (Long et al., 2018)."""

    adversarial: dakit.AlignmentLoss = dakit.part("losses", "adversarial")
    """The discriminator and its loss."""
    widest: PositiveInt = 4096
    """An outer product wider than this gives way to the paper's random projection, a quarter as wide."""

    projection: Tensor | None

    def build(self, width: int, classes: int) -> Self:
        exact, projected = width * classes <= self.widest, -(-self.widest // 4)
        self.register_buffer("projection", None if exact else torch.randn(width + classes, projected))
        self.adversarial.build(width * classes if exact else projected)
        return self

    def forward(self, source: dakit.Side, target: dakit.Side) -> Tensor:
        return self.adversarial(self._joint(source), self._joint(target), source.weights, target.weights)

    def _joint(self, side: dakit.Side) -> Tensor:
        predictions = side.logits.detach().softmax(1)
        if self.projection is None:
            return (predictions[:, :, None] * side.features[:, None]).flatten(1)
        of_features, of_classes = self.projection.split([side.features.shape[1], predictions.shape[1]])
        return (side.features @ of_features) * (predictions @ of_classes) / self.projection.shape[1] ** 0.5


class Certainty(dakit.Reweighter):
    """1 + exp(-entropy), scaled to a mean of 1, so that confident samples count more (CDAN+E)."""

    def forward(self, logits: Tensor) -> Tensor:
        weights = 1 + (-entropy(logits.detach())).exp()
        return weights / weights.mean()


class CDAN(dakit.LossMethod):
    """Fool a discriminator that sees the features together with the predictions."""

    loss: dakit.Loss = dakit.part("losses", "conditional-adversarial")


class CDANE(CDAN):
    """CDAN+E: CDAN in which confident samples count more."""

    reweighter: dakit.Reweighter = dakit.part("reweighters", "certainty")
