"""Layers for backbones and methods."""

from dakit.nn.convolution import ConvBlock, FusedSequential
from dakit.nn.gradients import reverse_gradient, scale_gradient
from dakit.nn.linear import dense, mlp
from dakit.nn.normalisation import BatchNorm, adopt_batch_norm, synchronised

__all__ = [
    "BatchNorm",
    "ConvBlock",
    "FusedSequential",
    "adopt_batch_norm",
    "dense",
    "mlp",
    "reverse_gradient",
    "scale_gradient",
    "synchronised",
]
