"""Zhang, Liu, Long and Jordan, "Bridging Theory and Algorithm for Domain Adaptation", ICML 2019."""

from typing import Self

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

import dakit
from dakit_plugins.parts.losses import weighted_mean
from dakit_plugins.standard.numerics import log_complement, log_probabilities, precise


class MarginDisparity(dakit.ConditionalLoss):
    """A rival classifier, behind a reversal, agrees on the source and differs on the target (Zhang et al., 2019)."""

    margin: PositiveFloat = 4.0
    """γ, the factor on agreement in the source."""
    hidden: tuple[PositiveInt, ...] = (100,)
    """Units in each hidden layer of the rival."""
    normalise: bool = True
    """Standardise the rival's input, as the authors' bottleneck does. Else inflating the features beats the rival."""

    def build(self, width: int, classes: int) -> Self:
        self.rival = dakit.nn.mlp(width, *self.hidden, classes)
        return self

    def forward(self, source: dakit.Side, target: dakit.Side) -> Tensor:
        features = dakit.nn.reverse_gradient(torch.cat([source.features, target.features]))
        if self.normalise:
            features = nn.functional.batch_norm(precise(features), None, None, training=True)
        logs = log_probabilities(self.rival(features))
        on_source, on_target = logs.split([len(source.features), len(target.features)])
        agrees = on_source.gather(1, source.logits.argmax(1, keepdim=True)).squeeze(1)
        differs = log_complement(on_target, target.logits.argmax(1))
        return -self.margin * weighted_mean(agrees, source.weights) - weighted_mean(differs, target.weights)


class MDD(dakit.LossMethod):
    """Leave no classifier that agrees with this one on the source and not on the target."""

    loss: dakit.Loss = dakit.part("losses", "margin-disparity")
    schedule: dakit.Scheduler = dakit.part("schedulers", "ramp", top=0.1)
