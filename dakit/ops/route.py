"""How a checked call reaches its arithmetic."""

from typing import Literal

import torch
from torch import Tensor

from dakit.ops.checks import in_transform, is_plain

Route = Literal["formula", "operator", "autograd", "kernel"]


def route(*features: Tensor) -> Route:
    """`formula` under torch.func or on nothing, `operator` in a trace, and otherwise the cheapest call."""
    if features[0].numel() == 0:
        return "formula"
    if torch.compiler.is_compiling():
        return "operator"
    if in_transform():
        return "formula"
    need_grad = False
    for tensor in features:
        if not is_plain(tensor):
            return "operator"
        need_grad = need_grad or tensor.requires_grad
    # A tracer or a forward-mode derivative would take a bare kernel's result for a constant.
    if torch.autograd.forward_ad._current_level >= 0 or torch._C._is_tracing():
        return "formula"
    if torch._C._len_torch_dispatch_stack():
        return "operator"
    return "autograd" if need_grad and torch.is_grad_enabled() else "kernel"
