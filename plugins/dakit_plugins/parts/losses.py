"""Losses that compare two domains, or two classifiers."""

from typing import Literal, Self

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

import dakit


def weighted_mean(values: Tensor, weights: Tensor | None) -> Tensor:
    """The mean of weights times values. The weights are not normalised."""
    return (values if weights is None else values * weights).mean()


class Adversarial(dakit.AlignmentLoss):
    """A domain discriminator behind a gradient reversal (Ganin et al., 2016)."""

    hidden: tuple[PositiveInt, ...] = (100, 100)
    """Units in each hidden layer of the discriminator."""

    discriminator: nn.Module

    def build(self, width: int) -> Self:
        self.discriminator = dakit.nn.mlp(width, *self.hidden, 1)
        return self

    def domain_loss(
        self,
        source: Tensor,
        target: Tensor,
        source_weights: Tensor | None = None,
        target_weights: Tensor | None = None,
    ) -> Tensor:
        """The discriminator's own loss, -mean log D(source) - mean log(1 - D(target)), with no reversal."""
        if not hasattr(self, "discriminator"):
            raise dakit.SettingsError(
                "The adversarial loss has no discriminator yet. Call .build(width) first."
            )
        logits = self.discriminator(torch.cat([source, target])).squeeze(1)
        of_source, of_target = logits.to(torch.promote_types(logits.dtype, torch.float32)).split(
            [len(source), len(target)]
        )
        softplus = nn.functional.softplus
        return weighted_mean(softplus(-of_source), source_weights) + weighted_mean(
            softplus(of_target), target_weights
        )

    def forward(
        self,
        source: Tensor,
        target: Tensor,
        source_weights: Tensor | None = None,
        target_weights: Tensor | None = None,
    ) -> Tensor:
        reverse = dakit.nn.reverse_gradient
        return self.domain_loss(reverse(source), reverse(target), source_weights, target_weights)


class MMD(dakit.AlignmentLoss):
    """Squared maximum mean discrepancy under a sum of Gaussian kernels (Long et al., 2015)."""

    bandwidth: Literal["mean", "median"] | PositiveFloat = "mean"
    """A squared distance, or the rule that takes one from each batch."""
    scales: tuple[PositiveFloat, ...] = (0.25, 0.5, 1.0, 2.0, 4.0)
    """Each kernel's multiple of the bandwidth."""
    unbiased: bool = False
    """Whether to leave out each row's pair with itself."""

    def forward(
        self,
        source: Tensor,
        target: Tensor,
        source_weights: Tensor | None = None,
        target_weights: Tensor | None = None,
    ) -> Tensor:
        return dakit.ops.mmd(
            source,
            target,
            bandwidth=self.bandwidth,
            scales=self.scales,
            unbiased=self.unbiased,
            x_weights=source_weights,
            y_weights=target_weights,
        )


class LinearMMD(dakit.AlignmentLoss):
    """The squared distance between the two domains' mean features."""

    def forward(
        self,
        source: Tensor,
        target: Tensor,
        source_weights: Tensor | None = None,
        target_weights: Tensor | None = None,
    ) -> Tensor:
        return dakit.ops.linear_mmd(_reweighted(source, source_weights), _reweighted(target, target_weights))


def _reweighted(features: Tensor, weights: Tensor | None) -> Tensor:
    return features if weights is None else features * (weights / weights.mean().clamp_min(1e-12))[:, None]


class ClassifierDiscrepancy(dakit.AlignmentLoss):
    """The mean absolute difference between two classifiers' softmax on the same samples (Saito et al., 2018).

    Unlike the other losses, it takes two sets of logits, each (n, classes).
    """

    def build_for(self, width: int, classes: int) -> Self:
        raise dakit.SettingsError(
            "The loss classifier-discrepancy needs two classifiers. Use the method mcd."
        )

    def forward(
        self,
        source: Tensor,
        target: Tensor,
        source_weights: Tensor | None = None,
        target_weights: Tensor | None = None,
    ) -> Tensor:
        gap = (source.softmax(-1) - target.softmax(-1)).abs()
        return gap.mean() if target_weights is None else weighted_mean(gap.mean(-1), target_weights)
