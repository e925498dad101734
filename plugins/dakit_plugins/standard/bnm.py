"""Cui et al., "Towards Discriminability and Diversity: Batch Nuclear-norm Maximization", CVPR 2020."""

import torch
from torch import Tensor

import dakit
from dakit_plugins.standard.numerics import precise


class NuclearNorm(dakit.PredictionLoss):
    """Minus the mean singular value of the batch's softmax matrix (Cui et al., 2020)."""

    def forward(self, logits: Tensor, weights: Tensor | None = None) -> Tensor:
        predictions = precise(logits).softmax(1)
        if weights is not None:  # a weight of 2 is the same as having the row twice
            predictions = predictions * weights.sqrt()[:, None]
        return -torch.linalg.svdvals(predictions).mean()


class BNM(dakit.LossMethod):
    """Make the target's predictions confident and varied, by raising their nuclear norm."""

    loss: dakit.Loss = dakit.part("losses", "nuclear-norm")
