"""Fits a paper's table of convolutions to windows of any length."""

from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

from torch import nn

from dakit.nn import ConvBlock, FusedSequential, dense

MIN_LENGTH = 32
MAX_POSITIONS = 16  # that reach the dense layer, whose size would otherwise grow with the window


class Conv(NamedTuple):
    """One row of a paper's table."""

    channels: int
    kernel: int
    stride: int = 1
    padding: int = 0


def stack(shape: tuple[int, ...], table: Iterable[Conv], hidden: int, *, batch_norm: bool) -> nn.Sequential:
    """A block for each row of `table`, each pooling by 2, then a dense layer: (n, *shape) -> (n, hidden).

    A convolution that would leave fewer than two positions to pool gets more padding. Where more than
    MAX_POSITIONS are left at the end, neighbours are averaged.
    """
    channels, length = shape
    network = FusedSequential()
    for conv in table:
        padding = max(conv.padding, ceil((conv.kernel + conv.stride - length) / 2))
        block = ConvBlock(channels, conv.channels, conv.kernel, conv.stride, padding, batch_norm=batch_norm)
        network.append(block)
        channels, length = conv.channels, block.output_length(length)
    if length > MAX_POSITIONS:
        neighbours = ceil(length / MAX_POSITIONS)
        network.append(nn.AvgPool1d(neighbours, ceil_mode=True))
        length = ceil(length / neighbours)
    return network.extend([nn.Flatten(), dense(channels * length, hidden)])
