"""Zhu et al., "Deep Subdomain Adaptation Network for Image Classification", IEEE TNNLS 2021."""

from pydantic import NonNegativeFloat
from torch import Tensor, nn

import dakit
from dakit_plugins.standard.numerics import precise, shares


class LocalMMD(dakit.ConditionalLoss):
    """The mean of each class's MMD, by source labels and soft target predictions (Zhu et al., 2021)."""

    def forward(self, source: dakit.Side, target: dakit.Side) -> Tensor:
        assert source.labels is not None
        of_source = nn.functional.one_hot(source.labels, source.logits.shape[1])
        of_target = precise(target.logits.detach()).softmax(1)
        return dakit.ops.classwise_mmd(
            source.features,
            target.features,
            of_source * shares(source.weights, source.features)[:, None],
            of_target * shares(target.weights, target.features)[:, None],
        )


class DSAN(dakit.LossMethod):
    """Match the domains class by class."""

    loss: dakit.Loss = dakit.part("losses", "local-mmd")
    weight: NonNegativeFloat = 0.5
