"""The block that the one-dimensional networks are made of."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dakit.errors import DataError
from dakit.nn.normalisation import BatchNorm
from dakit.ops import layers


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
        self.inputs, self.kernel, self.stride, self.padding = inputs, kernel, stride, padding
        self.relu, self.pool = relu, pool

    def output_length(self, length: int) -> int:
        """The number of positions that an input of `length` positions leaves."""
        return ((length + 2 * self.padding - self.kernel) // self.stride + 1) // self.pool

    def forward(self, x: Tensor) -> Tensor:
        shortest = max(self.kernel + (self.pool - 1) * self.stride - 2 * self.padding, 1)
        if x.dim() != 3 or x.shape[1] != self.inputs or x.shape[2] < shortest:
            wanted = f"(n, {self.inputs}, length) with a length of at least {shortest}"
            raise DataError(f"This convolution takes {wanted}, but got {tuple(x.shape)}.")
        if (result := self._fused(x)) is not None:
            return result
        x = self.conv(x)
        if self.norm is not None:
            x = self.norm(x.unsqueeze(2)).squeeze(2)
        if self.pool > 1:  # before the ReLU, which commutes with it and then has less to do
            x = functional.max_pool2d(x.unsqueeze(2), (1, self.pool)).squeeze(2)
        return x.relu() if self.relu else x

    def _fused(self, x: Tensor) -> Tensor | None:
        """The result of the C++ layer, or None where the separate layers must run."""
        conv, norm = self.conv, self.norm
        if not (_is_untouched(conv, _Conv1d) and (norm is None or _is_untouched(norm, BatchNorm))):
            return None
        weight = conv.weight
        kernels = layers.kernels_for_block(x, weight)
        if kernels is None or self.pool > 2:
            return None
        settings = layers.Settings(self.stride, self.padding, self.pool, self.relu)
        if norm is None:
            return layers.conv_block(kernels, x, weight, None, conv.bias, settings, layers.Statistics())
        if norm.is_synchronised or x.shape[0] == self.pool == self.output_length(x.shape[2]) == 1:
            return None
        running = (norm.running_mean, norm.running_var)
        statistics = layers.Statistics(*running, norm.measures_batch, norm.count_batch(), norm.eps)
        return layers.conv_block(kernels, x, weight, norm.weight, norm.bias, settings, statistics)

    def extra_repr(self) -> str:
        return f"relu={self.relu}, pool={self.pool}"


def _is_untouched(layer: nn.Module, kind: type[nn.Module]) -> bool:
    """False once a layer is replaced, parametrised or hooked, since it must then really be called."""
    hooks = (
        layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks or layer._backward_pre_hooks
    )
    return type(layer) is kind and not hooks


class _Conv1d(nn.Conv1d):
    """Conv1d with its channels last in memory, where the CPU's layers are fastest."""

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu or torch.compiler.is_compiling():
            return super().forward(input)
        (kernel,), (stride,), padding = self.kernel_size, self.stride, int(self.padding[0])
        if self.in_channels == 1:  # a matrix product, since the convolution vectorises over channels
            patches = functional.pad(input[:, 0], (padding, padding)).unfold(1, kernel, stride)
            return functional.linear(patches.contiguous(), self.weight[:, 0], self.bias).transpose(1, 2)
        image = input.mT.contiguous().mT.unsqueeze(2)
        return functional.conv2d(
            image, self.weight.unsqueeze(2), self.bias, (1, stride), (0, padding)
        ).squeeze(2)
