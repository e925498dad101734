"""Fine-grained adversarial adaptation, reconstructed from its description in the DRDA paper."""

import torch
from torch import nn

import dakit
from dakit.nn import scale_gradient
from dakit_plugins.methods.dann import DANN
from dakit_plugins.parts.losses import Adversarial


class FANDA(DANN):
    """DANN, plus a discriminator for each class that sees features weighted by that class's probability."""

    def setup(self, shape: dakit.Shape) -> None:
        super().setup(shape)
        self.by_class = nn.ModuleList(Adversarial().build(shape.features) for _ in range(shape.classes))

    def losses(self, source: dakit.SourceBatch, target: dakit.Batch) -> dakit.Losses:
        strength = self.weight * self.schedule(self.progress, dakit.Observation.of(source, target))
        features = [scale_gradient(batch.features, strength) for batch in (source, target)]
        weights = (source.weights, target.weights)
        of_source, of_target = (
            batch.logits.detach().softmax(1).T[:, :, None] * side
            for batch, side in zip((source, target), features, strict=True)
        )
        by_class = [loss(of_source[c], of_target[c], *weights) for c, loss in enumerate(self.by_class)]
        return {"alignment": self.loss(*features, *weights), "by_class": torch.stack(by_class).mean()}
