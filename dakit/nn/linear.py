"""Fully connected layers."""

from itertools import pairwise

from torch import nn

from dakit.errors import SettingsError
from dakit.nn.normalisation import BatchNorm


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with a ReLU between each two and none at the end: (n, widths[0]) -> (n, widths[-1])."""
    if len(widths) < 2:
        raise SettingsError(f"mlp needs an input and an output width, as in mlp(100, 64, 1); got {widths}.")
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def dense(inputs: int, outputs: int, *, batch_norm: bool = False) -> nn.Sequential:
    """One hidden layer: linear, batch norm if asked, then ReLU. (n, inputs) -> (n, outputs)."""
    if batch_norm:  # it would cancel a bias
        return nn.Sequential(nn.Linear(inputs, outputs, bias=False), BatchNorm(outputs), nn.ReLU())
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU())
