"""Yu, Wang, Chen and Huang, "Transfer Learning with Dynamic Adversarial Adaptation Network", ICDM 2019."""

from typing import Annotated, Self

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

import dakit
from dakit_plugins.standard.numerics import TINY, precise


class DynamicAdversarial(dakit.ConditionalLoss):
    """A global and a per-class adversarial loss, mixed by their proxy A-distances (Yu et al., 2019)."""

    hidden: tuple[PositiveInt, ...] = (100, 100)
    """Units in each hidden layer of each discriminator."""
    memory: Annotated[float, Field(ge=0, le=1)] = 0.95
    """How much of the running A-distances each step keeps. 1 holds the mix at a half."""

    distances: Tensor
    """(2,): the global one, and the mean of the classes'."""

    def build(self, width: int, classes: int) -> Self:
        self.discriminators = nn.ModuleList(dakit.nn.mlp(width, *self.hidden, 1) for _ in range(1 + classes))
        self.register_buffer("distances", torch.ones(2))
        return self

    def forward(self, source: dakit.Side, target: dakit.Side) -> Tensor:
        (source_loss, source_error), (target_loss, target_error) = (
            self._judge(source, 1),
            self._judge(target, -1),
        )
        losses, errors = source_loss + target_loss, (source_error + target_error) / 2
        local_share = (self.distances[1] + TINY) / (self.distances.sum() + 2 * TINY)
        if self.training:
            now = (2 * (1 - 2 * errors)).clamp_min(0)
            self.distances = torch.stack([now[0], now[1:].mean()]).lerp(self.distances.to(now), self.memory)
        return (1 - local_share) * losses[0] + local_share * losses[1:].mean()

    def _judge(self, side: dakit.Side, sign: int) -> tuple[Tensor, Tensor]:
        """Each discriminator's loss and error rate on one domain, (1 + classes,) each."""
        features = dakit.nn.reverse_gradient(side.features)
        views = [features, *(features * share[:, None] for share in side.logits.detach().softmax(1).T)]
        verdicts = [judge(view) for judge, view in zip(self.discriminators, views, strict=True)]
        margins = sign * precise(torch.cat(verdicts, 1))
        losses = nn.functional.softplus(-margins)
        weighted = losses if side.weights is None else losses * side.weights[:, None]
        return weighted.mean(0), (1 - margins.detach().sign()).mean(0) / 2


class DAAN(dakit.LossMethod):
    """Fool one discriminator for the whole domain and one for each class, whichever sees more difference."""

    loss: dakit.Loss = dakit.part("losses", "dynamic-adversarial")
