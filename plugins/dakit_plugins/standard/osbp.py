"""Saito, Yamamoto, Ushiku and Harada, "Open Set Domain Adaptation by Backpropagation", ECCV 2018."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat
from torch import Tensor

import dakit
from dakit_plugins.parts.losses import weighted_mean
from dakit_plugins.standard.numerics import log_probabilities


class UnknownBoundary(dakit.PredictionLoss):
    """The cross-entropy between the last class's probability and a fixed boundary (Saito et al., 2018)."""

    boundary: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """t, the probability of `unknown` that the classifier aims at."""

    def forward(self, logits: Tensor, weights: Tensor | None = None) -> Tensor:
        logs = log_probabilities(logits)
        unknown, known = logs[:, -1], logs[:, :-1].logsumexp(1)
        return -weighted_mean(self.boundary * unknown + (1 - self.boundary) * known, weights)


class OSBP(dakit.Method):
    """Open-set: the extractor moves each target sample either into a source class or into `unknown`."""

    extra_classes: ClassVar[tuple[str, ...]] = ("unknown",)
    any_class_mix: ClassVar[bool] = True

    loss: dakit.PredictionLoss = dakit.part("losses", "unknown-boundary")
    """What the classifier descends and the extractor climbs."""
    weight: NonNegativeFloat = 1.0
    """Factor on that loss."""
    # A domain's own statistics would spread the target over the source's classes alone.
    batch_norm: Literal["per-domain", "joint", "source"] = "joint"

    def losses(self, source: dakit.SourceBatch, target: dakit.Batch) -> dakit.Losses:
        logits = self.classifier(dakit.nn.reverse_gradient(target.features))
        return {"boundary": self.weight * self.loss(logits, target.weights)}
