"""Ganin et al., "Domain-Adversarial Training of Neural Networks", JMLR 2016."""

from pydantic import NonNegativeFloat

import dakit
from dakit.nn import scale_gradient


class DANN(dakit.Method):
    """Domain-adversarial training: the extractor learns to fool a domain discriminator."""

    loss: dakit.AlignmentLoss = dakit.part("losses", "adversarial")
    """What aligns the features."""
    schedule: dakit.Scheduler = dakit.part("schedulers", "ramp")
    """λ, the share of that loss's gradient that reaches the extractor."""
    weight: NonNegativeFloat = 1.0
    """A constant factor on λ."""

    def setup(self, shape: dakit.Shape) -> None:
        self.loss.build(shape.features)

    def losses(self, source: dakit.SourceBatch, target: dakit.Batch) -> dakit.Losses:
        strength = self.weight * self.schedule(self.progress, dakit.Observation.of(source, target))
        # λ scales only what flows on into the extractor: the discriminator always learns at full rate.
        features = (scale_gradient(batch.features, strength) for batch in (source, target))
        return {"alignment": self.loss(*features, source.weights, target.weights)}
