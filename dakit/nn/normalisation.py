"""Batch normalisation that takes any batch, and can share its statistics among processes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.modules.batchnorm import _BatchNorm

AnyModule = TypeVar("AnyModule", bound=nn.Module)

# The process groups of the open `synchronised` blocks. A list, which torch.compile can trace.
_groups: list[distributed.ProcessGroup | None] = []


class BatchNorm(_BatchNorm):
    """torch's batch norm, with the same arguments and state, for any input of shape (n, channels, ...).

    A training batch with a single value per channel has no spread to measure. It is normalised by the running
    statistics, and leaves them unchanged.
    """

    def forward(self, input: Tensor) -> Tensor:
        if self.is_synchronised:
            return self._across_processes(input)
        if self.measures_batch and input.numel() <= self.num_features:
            return self._without_measuring(input)
        return super().forward(input)

    @property
    def measures_batch(self) -> bool:
        """Whether the statistics come from the batch, and not from the running averages."""
        return self.training or self.running_mean is None

    @property
    def is_synchronised(self) -> bool:
        """Whether the statistics come from the batches of several processes."""
        return bool(_groups) and self.measures_batch

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() < 2:
            raise ValueError(f"Batch norm takes (n, channels, ...); got the shape {tuple(input.shape)}.")

    def _count_batch(self) -> float:
        """Count one more batch, and return its weight in the running statistics: 0 when they stand still."""
        if not (self.training and self.track_running_stats) or self.num_batches_tracked is None:
            return 0.0
        self.num_batches_tracked.add_(1)
        return 1 / int(self.num_batches_tracked) if self.momentum is None else self.momentum

    def _without_measuring(self, x: Tensor) -> Tensor:
        # Copies, because a later batch may update the statistics before this one's backward pass.
        mean = x.new_zeros(self.num_features) if self.running_mean is None else self.running_mean.clone()
        variance = x.new_ones(self.num_features) if self.running_var is None else self.running_var.clone()
        return nn.functional.batch_norm(x, mean, variance, self.weight, self.bias, eps=self.eps)

    def _across_processes(self, x: Tensor) -> Tensor:
        values = x.movedim(1, -1).to(torch.promote_types(x.dtype, torch.float32))
        rows = values.flatten(0, -2)
        sums = rows.sum(0).double()
        totals = _SumOverProcesses.apply(torch.cat([sums, sums.new_tensor([len(rows)])]), _groups[-1])
        count = int(totals[-1].detach())
        if count <= 1:
            return self._without_measuring(x)
        mean = (totals[:-1] / count).to(rows.dtype)
        centred = values - mean
        variance = _SumOverProcesses.apply(centred.square().flatten(0, -2).sum(0), _groups[-1]) / count
        if (weight := self._count_batch()) and self.running_mean is not None and self.running_var is not None:
            # Through .data, as in torch's kernel: earlier passes may have saved these buffers for backward.
            self.running_mean.data.lerp_(mean.detach().to(self.running_mean), weight)
            self.running_var.data.lerp_(variance.detach().to(self.running_var) * count / (count - 1), weight)
        scale = torch.rsqrt(variance + self.eps)
        result = centred * (scale if self.weight is None else scale * self.weight)
        return (result if self.bias is None else result + self.bias).movedim(-1, 1).to(x.dtype)


class _SumOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, group: distributed.ProcessGroup | None) -> Tensor:
        ctx.group = group
        total = x.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _SumOverProcesses.apply(gradient, ctx.group), None


@contextmanager
def synchronised(group: distributed.ProcessGroup | None = None) -> Iterator[None]:
    """Inside this block, every `BatchNorm` in training mode uses the statistics of the global batch.

    All processes of `group` (by default, all there are) must run the same forward and backward passes. Their
    shards may differ in size, or be empty. Summed over the processes, the parameters' gradients are those of
    the sum of the processes' losses. With a single process, the block changes nothing.
    """
    if not (
        distributed.is_available() and distributed.is_initialized() and distributed.get_world_size(group) > 1
    ):
        yield
        return
    _groups.append(group)
    try:
        yield
    finally:
        _groups.pop()


def adopt_batch_norm(module: AnyModule) -> AnyModule:
    """Turn each of torch's BatchNorm1d, 2d and 3d in `module` into a `BatchNorm`, in place; return `module`.

    Parameters, buffers, hooks and state_dict keys stay as they are. Subclasses are left alone.
    """
    for layer in module.modules():
        if type(layer) in (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d):
            layer.__class__ = BatchNorm
    return module
