"""Convolution, batch norm, ReLU and max-pooling as one C++ layer. `dakit.nn.ConvBlock` is its public face."""

from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from dakit.ops import native
from dakit.ops.route import route


class Settings(NamedTuple):
    stride: int
    padding: int
    pool: int
    relu: bool


class Statistics(NamedTuple):
    """How to normalise. The default is not to.

    If `measured`, by the batch's statistics, which move `mean` and `variance` (outputs,) by `momentum`.
    Otherwise by `mean` and `variance`.
    """

    mean: Tensor | None = None
    variance: Tensor | None = None
    measured: bool = False
    momentum: float = 0.0
    eps: float = 0.0


def kernels_for_block(x: Tensor, weight: Tensor) -> ModuleType | None:
    """The compiled module, if it can serve this call: eager, float32 and on the CPU."""
    if torch.compiler.is_compiling() or route(x, weight) not in ("kernel", "autograd"):
        return None
    if not (x.is_cpu and weight.is_cpu and x.dtype == weight.dtype == torch.float32):
        return None
    return None if torch.is_autocast_enabled("cpu") else native.module()


def conv_block(
    kernels: ModuleType,
    x: Tensor,
    weight: Tensor,
    gain: Tensor | None,
    bias: Tensor | None,
    settings: Settings,
    statistics: Statistics,
) -> Tensor:
    """pool(relu(gain * normalise(conv1d(x, weight)) + bias)), with a pool of 1 or 2 positions.

    x is (n, inputs, length), weight (outputs, inputs, kernel), gain and bias (outputs,). The result is
    (n, outputs, pools), with its channels last in memory.
    """
    if not x.mT.is_contiguous():
        x = x.mT.contiguous().mT
    tensors = (x, weight.contiguous(), gain, bias)
    if torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors):
        return _ConvBlock.apply(*tensors, (kernels, settings, statistics))
    return _forward(*tensors, kernels, settings, statistics, keep=statistics.measured)[0]


def _channels_last(n: int, channels: int, length: int) -> Tensor:
    size, strides = (n, channels, length), (length * channels, 1, channels)
    return torch.empty_strided(size, strides, dtype=torch.float32, device="cpu")


def _forward(
    x: Tensor,
    weight: Tensor,
    gain: Tensor | None,
    bias: Tensor | None,
    kernels: ModuleType,
    settings: Settings,
    statistics: Statistics,
    keep: bool,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The result, each channel's mean and 1 / deviation, and if `keep`, the convolution before both."""
    n, _, length = x.shape
    outputs, _, kernel = weight.shape
    positions = (length + 2 * settings.padding - kernel) // settings.stride + 1
    result = _channels_last(n, outputs, positions // settings.pool)
    moments = x.new_empty((2, outputs))
    convolved = x.new_empty((n, positions, outputs + -outputs % kernels.conv_block_lanes)) if keep else None
    written = (moments, convolved, result.mT)
    kernels.conv_block_forward(
        x.mT, weight, gain, bias, settings, *statistics, *written, torch.get_num_threads()
    )
    return result, moments, convolved


class _ConvBlock(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        gain: Tensor | None,
        bias: Tensor | None,
        call: tuple[ModuleType, Settings, Statistics],
    ) -> Tensor:
        result, moments, convolved = _forward(x, weight, gain, bias, *call, keep=True)
        ctx.call = call
        ctx.save_for_backward(x, weight, gain, bias, moments, convolved)
        return result

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        kernels, settings, statistics = ctx.call
        x, weight, gain, bias, moments, convolved = ctx.saved_tensors
        tensors, needed = (x, weight, gain, bias), ctx.needs_input_grad[:4]
        if (
            torch.is_grad_enabled()
        ):  # a higher derivative may follow, and would take the kernel's for constants
            wanted = [tensor for tensor, need in zip(tensors, needed, strict=True) if need]
            result = _formula(*tensors, settings, statistics, moments)
            found = iter(torch.autograd.grad(result, wanted, upstream, create_graph=True))
            return (*(next(found) if need else None for need in needed), None)
        x_gradient = _channels_last(*x.shape) if needed[0] else None
        gradients = [torch.empty_like(tensors[k]) if needed[k] else None for k in (1, 2, 3)]
        kernels.conv_block_backward(
            *(x.mT, weight, gain, bias, settings, statistics.measured, moments, convolved),
            upstream.mT.contiguous(),
            None if x_gradient is None else x_gradient.mT,
            *gradients,
            torch.get_num_threads(),
        )
        return (x_gradient, *gradients, None)


def _formula(
    x: Tensor,
    weight: Tensor,
    gain: Tensor | None,
    bias: Tensor | None,
    settings: Settings,
    statistics: Statistics,
    moments: Tensor,
) -> Tensor:
    """The forward pass again, in torch, leaving the running statistics alone."""
    x = functional.conv1d(x, weight, None, settings.stride, settings.padding)
    if statistics.measured:
        x = functional.batch_norm(x, None, None, training=True, eps=statistics.eps)
    else:
        x = (x - moments[0, :, None]) * moments[1, :, None]
    x = x if gain is None else x * gain[:, None]
    x = functional.max_pool1d(x if bias is None else x + bias[:, None], settings.pool)
    return x.relu() if settings.relu else x
