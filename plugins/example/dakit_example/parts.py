from typing import Annotated, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

import dakit


class SmallCNN(dakit.Backbone):
    """Two convolutions, averaged over time."""

    takes_signals: ClassVar[bool] = True
    min_length: ClassVar[int] = 128

    channels: PositiveInt = 32
    """Channels of each convolution, and so the width of the features."""

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        return nn.Sequential(
            dakit.nn.ConvBlock(shape[0], self.channels, kernel=32, stride=8),
            dakit.nn.ConvBlock(self.channels, self.channels, kernel=3),
            nn.AdaptiveAvgPool1d(1),
            nn.Flatten(),
        )


class CentralMoments(dakit.AlignmentLoss):
    """The summed distances between the domains' means and between their higher central moments."""

    moments: PositiveInt = 5
    """The highest order."""

    def forward(
        self,
        source: Tensor,
        target: Tensor,
        source_weights: Tensor | None = None,
        target_weights: Tensor | None = None,
    ) -> Tensor:
        gaps = self._moments(source, source_weights) - self._moments(target, target_weights)
        return torch.linalg.vector_norm(gaps, dim=1).sum()

    def _moments(self, features: Tensor, weights: Tensor | None) -> Tensor:
        """(n, width) to (moments, width)."""
        features = features.float()
        weights = torch.ones_like(features[:, 0]) if weights is None else weights
        shares = (weights / weights.sum().clamp_min(1e-12))[:, None]
        mean = (shares * features).sum(0)
        higher = [(shares * (features - mean) ** order).sum(0) for order in range(2, self.moments + 1)]
        return torch.stack([mean, *higher])


class Margin(dakit.Reweighter):
    """1 + the lead of the likeliest class over the next, so that clear samples count more."""

    def forward(self, logits: Tensor) -> Tensor:
        first, second = logits.detach().softmax(1).topk(2).values.unbind(1)
        return 1 + first - second


class WarmUp(dakit.Scheduler):
    """A straight rise from 0 to 1, and then 1."""

    share: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The share of training that the rise takes."""

    def forward(self, progress: float, observed: dakit.Observation | None = None) -> float:
        return min(progress / self.share, 1.0)
