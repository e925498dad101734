"""The C++ back end. See `interface.Backend` for the contract, and csrc/cpu for the kernels."""

from collections.abc import Sequence
from types import ModuleType

from torch import Tensor, empty_like, get_num_threads

from dakit.ops.interface import Space


def _wide(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.itemsize == 2 else tensor


class Kernels:
    """One instruction set's kernels. This side allocates; the compiled side checks sizes and fills."""

    def __init__(self, compiled: ModuleType) -> None:
        self.compiled = compiled

    def mmd(
        self, spaces: Sequence[Space], weights: Tensor | None, unbiased: bool, need_grad: bool
    ) -> tuple[Tensor, list[Tensor]]:
        fields, grads = [], []
        for x, y, scales, bandwidth in spaces:
            x, y = _wide(x), _wide(y)
            pair = [empty_like(x), empty_like(y)] if need_grad else []
            fields.append((x, y, scales, bandwidth, *(pair or (None, None))))
            grads += pair
        value = x.new_empty(x.shape[:-2])
        self.compiled.mmd(fields, weights, unbiased, value, get_num_threads())
        return value, grads

    def linear_mmd(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        x, y = _wide(x), _wide(y)
        *batch, _, width = x.shape
        value, gap = x.new_empty(batch), x.new_empty([*batch, width])
        self.compiled.linear_mmd(x, y, value, gap, get_num_threads())
        return value, gap

    def linear_mmd_backward(
        self, x: Tensor, y: Tensor, gap: Tensor, upstream: Tensor
    ) -> tuple[Tensor, Tensor]:
        grads = empty_like(x, dtype=gap.dtype), empty_like(y, dtype=gap.dtype)
        self.compiled.linear_mmd_backward(gap, upstream, *grads, get_num_threads())
        return grads

    def trace_ratio(self, features: Tensor, labels: Tensor, classes: int) -> tuple[Tensor, Tensor]:
        features = _wide(features)
        *batch, _, width = features.shape
        value, state = features.new_empty(batch), features.new_empty([*batch, classes + 3, width])
        self.compiled.trace_ratio(features, labels, value, state, get_num_threads())
        return value, state

    def trace_ratio_backward(
        self, features: Tensor, labels: Tensor, state: Tensor, upstream: Tensor
    ) -> Tensor:
        features = _wide(features)
        grad = empty_like(features)
        self.compiled.trace_ratio_backward(features, labels, state, upstream, grad, get_num_threads())
        return grad

    def entropy_weights(self, logits: Tensor) -> Tensor:
        logits = _wide(logits)
        weights = logits.new_empty(logits.shape[:-1])
        self.compiled.entropy_weights(logits, weights, get_num_threads())
        return weights

    def entropy_weights_backward(self, logits: Tensor, upstream: Tensor) -> Tensor:
        logits = _wide(logits)
        grad = empty_like(logits)
        self.compiled.entropy_weights_backward(logits, upstream, grad, get_num_threads())
        return grad
