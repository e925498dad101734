"""Long, Zhu, Wang and Jordan, "Deep Transfer Learning with Joint Adaptation Networks", ICML 2017."""

from pydantic import PositiveFloat
from torch import Tensor

import dakit


class JointMMD(dakit.ConditionalLoss):
    """MMD under the product of five kernels on the features and one on the predictions (Long et al., 2017)."""

    prediction_bandwidth: PositiveFloat = 1.68
    """The squared distance between two softmax vectors at which their kernel is 1/e."""

    def forward(self, source: dakit.Side, target: dakit.Side) -> Tensor:
        return dakit.ops.joint_mmd(
            source.features,
            target.features,
            source.logits.softmax(1),
            target.logits.softmax(1),
            second_bandwidth=self.prediction_bandwidth,
            x_weights=source.weights,
            y_weights=target.weights,
        )


class JAN(dakit.LossMethod):
    """Match the joint distribution of features and predictions."""

    loss: dakit.Loss = dakit.part("losses", "joint-mmd")
