"""The C++ back end. See `interface.Backend` for the contract, and csrc/cpu for the kernels."""

from collections.abc import Sequence
from types import ModuleType

from torch import Tensor, get_num_threads
from torch.autograd import _is_checkpoint_valid  # false under autograd.grad, which stores nothing

from dakit.ops import fallback
from dakit.ops.buffers import empty_like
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
        return self._equal_rows(x, 2, gap, upstream), self._equal_rows(y, -2, gap, upstream)

    def _equal_rows(self, side: Tensor, factor: float, gap: Tensor, upstream: Tensor) -> Tensor:
        """One row, expanded. It is written out only where `backward` is about to store it in `.grad`."""
        stored = side.is_leaf and side.requires_grad and side.itemsize > 2 and _is_checkpoint_valid()
        grad = empty_like(side if stored else gap.unsqueeze(-2))
        self.compiled.linear_mmd_backward(gap, upstream, factor / side.shape[-2], grad, get_num_threads())
        return grad if stored else grad.expand_as(side)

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


class PortableKernels(Kernels):
    """With 16-byte vectors, torch's matrix products win where they are most of MMD's work."""

    def mmd(
        self, spaces: Sequence[Space], weights: Tensor | None, unbiased: bool, need_grad: bool
    ) -> tuple[Tensor, list[Tensor]]:
        x, y = spaces[0][:2]
        width = x.shape[-1]
        large = width > 128 and (x.shape[-2] + y.shape[-2]) ** 2 * width > 10**7
        return (fallback.mmd if large else super().mmd)(spaces, weights, unbiased, need_grad)
