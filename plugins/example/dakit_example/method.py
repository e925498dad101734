"""Zellinger et al., "Central Moment Discrepancy (CMD) for Domain-Invariant Representation Learning", ICLR 2017."""

from pydantic import NonNegativeFloat

import dakit


class CMD(dakit.Method):
    """Match the central moments of the domains' features."""

    loss: dakit.AlignmentLoss = dakit.part("losses", "central-moments")
    """What aligns the features."""
    schedule: dakit.Scheduler = dakit.part("schedulers", "warm-up")
    """The factor on that loss."""
    weight: NonNegativeFloat = 1.0
    """A constant factor on the schedule."""

    def setup(self, shape: dakit.Shape) -> None:
        self.loss.build(shape.features)

    def losses(self, source: dakit.SourceBatch, target: dakit.Batch) -> dakit.Losses:
        # The paper needs bounded features.
        gap = self.loss(source.features.tanh(), target.features.tanh(), source.weights, target.weights)
        return {
            "moments": self.weight * self.schedule(self.progress, dakit.Observation.of(source, target)) * gap
        }
