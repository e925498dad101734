"""The block that the one-dimensional networks are made of."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dakit.nn.normalisation import BatchNorm


class ConvBlock(nn.Module):
    """Conv1d, batch norm, ReLU and max-pooling: (n, inputs, length) -> (n, outputs, output_length(length)).

    `batch_norm=False`, `relu=False` and `pool=1` each leave a step out. The convolution has a bias only where
    no batch norm would cancel it. The result may have its channels last in memory: `reshape` it, not `view`.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        padding: int = 0,
        *,
        batch_norm: bool = True,
        relu: bool = True,
        pool: int = 2,
    ) -> None:
        super().__init__()
        self.conv = _Conv1d(inputs, outputs, kernel, stride, padding, bias=not batch_norm)
        self.norm = BatchNorm(outputs) if batch_norm else None
        self.kernel, self.stride, self.padding = kernel, stride, padding
        self.relu, self.pool = relu, pool

    def output_length(self, length: int) -> int:
        """The number of positions that an input of `length` positions leaves."""
        return ((length + 2 * self.padding - self.kernel) // self.stride + 1) // self.pool

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        if self.norm is not None:
            x = self.norm(x.unsqueeze(2)).squeeze(2)
        if self.pool > 1:  # before the ReLU, which commutes with it and then has less to do
            x = functional.max_pool2d(x.unsqueeze(2), (1, self.pool)).squeeze(2)
        return x.relu() if self.relu else x

    def extra_repr(self) -> str:
        return f"relu={self.relu}, pool={self.pool}"


class _Conv1d(nn.Conv1d):
    """Conv1d with its channels last in memory, where the CPU's layers are fastest."""

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu or torch.compiler.is_compiling():
            return super().forward(input)
        (kernel,), (stride,), padding = self.kernel_size, self.stride, int(self.padding[0])
        if self.in_channels == 1:  # a matrix product, since the convolution vectorises over channels
            patches = functional.pad(input[:, 0], (padding, padding)).unfold(1, kernel, stride)
            return functional.linear(patches.contiguous(), self.weight[:, 0], self.bias).transpose(1, 2)
        image = input.unsqueeze(2).contiguous(memory_format=torch.channels_last)
        return functional.conv2d(
            image, self.weight.unsqueeze(2), self.bias, (1, stride), (0, padding)
        ).squeeze(2)
