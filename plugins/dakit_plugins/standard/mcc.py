"""Jin, Wang, Long and Wang, "Minimum Class Confusion for Versatile Domain Adaptation", ECCV 2020."""

from pydantic import PositiveFloat
from torch import Tensor

import dakit
from dakit_plugins.standard.numerics import TINY, entropy, full_precision, precise, shares


class ClassConfusion(dakit.PredictionLoss):
    """The share of each class's probability that goes with other classes, on average (Jin et al., 2020)."""

    temperature: PositiveFloat = 2.5
    """Divides the logits."""

    def forward(self, logits: Tensor, weights: Tensor | None = None) -> Tensor:
        softened = precise(logits) / self.temperature
        predictions = softened.softmax(1)
        certainty = (1 + (-entropy(softened.detach())).exp()) * shares(weights, logits)
        with full_precision(logits):
            confusion = (predictions.T * certainty) @ predictions
        totals = confusion.sum(1)
        return ((totals - confusion.diagonal()) / totals.clamp_min(TINY)).mean()


class MCC(dakit.LossMethod):
    """Make the target's predictions confuse no pair of classes."""

    loss: dakit.Loss = dakit.part("losses", "class-confusion")
