"""Identities that change only the gradient passing through them."""

from typing import Any

import torch
from torch import Tensor


class _ScaleGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, factor: float | Tensor) -> Tensor:
        ctx.factor = factor
        return x.view_as(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * ctx.factor, None


def scale_gradient(x: Tensor, factor: float | Tensor) -> Tensor:
    """`x` itself, with its gradient multiplied by `factor`: a number or a 0-d tensor, taken as a constant."""
    return _ScaleGradient.apply(x, factor.detach().clone() if isinstance(factor, Tensor) else factor)


def reverse_gradient(x: Tensor, strength: float | Tensor = 1.0) -> Tensor:
    """`x` itself, with its gradient multiplied by `-strength`: the gradient reversal layer of DANN."""
    return scale_gradient(x, -strength)
