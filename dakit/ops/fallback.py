"""The back end in pure torch: tiled, with analytic gradients. See `interface.Backend` for the contract."""

import math
from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

from dakit.ops import formulas
from dakit.ops.formulas import UnitRows
from dakit.ops.interface import Space

# A CPU's tiles should stay in cache; an accelerator's should be few.
_CPU_TILE, _DEVICE_TILE = 256, 2048
_CPU_STRIP = 1 << 18  # elements


def _kernel_tile(unit: UnitRows, i: slice, j: slice, need_grad: bool) -> tuple[Tensor, Tensor]:
    """The kernel between rows i and j, and minus its derivative with respect to d²."""
    squared = unit.norms[..., i, None] + unit.norms[..., None, j]
    squared.sub_(unit.rows[..., i, :] @ unit.rows[..., j, :].mT, alpha=2).clamp_(min=0)
    if i == j:
        squared.diagonal(dim1=-2, dim2=-1).mul_(0)
    kernel, slope, term = torch.zeros_like(squared), torch.zeros_like(squared), torch.empty_like(squared)
    # Terms this small add nothing, and arithmetic that underflows is slow.
    floor = math.log(torch.finfo(squared.dtype).tiny) / 2
    for scale in unit.scales:
        torch.mul(squared, -1 / scale, out=term).clamp_(min=floor).exp_()
        kernel += term
        if need_grad:
            slope.add_(term, alpha=1 / scale)
    if need_grad:  # a small bandwidth would magnify what the floor left
        torch.threshold_(slope, 2 * math.exp(floor) * sum(1 / scale for scale in unit.scales), 0)
    return kernel, slope


def _typical_kernel(unit: UnitRows) -> Tensor:
    """The kernel at about the mean d², (..., 1, 1)."""
    spread = unit.norms.mean(-1)[..., None, None]
    return torch.stack([spread * (-2 / scale) for scale in unit.scales]).exp_().sum(0)


def mmd(
    spaces: Sequence[Space], weights: Tensor | None, unbiased: bool, need_grad: bool
) -> tuple[Tensor, list[Tensor]]:
    x, y = spaces[0][:2]
    n = x.shape[-2]
    weights = formulas.uniform_weights(x, y) if weights is None else weights
    left, right = formulas.unbiased_factors(weights, n) if unbiased else (weights, weights)
    units = [formulas.unit_rows(space) for space in spaces]
    # Row i's gradient is 4 Σ_j pull_ij (row_j - row_i); the two halves are summed apart.
    grads = [torch.zeros_like(unit.rows) for unit in units if need_grad]
    pulls = [torch.zeros_like(unit.norms) for unit in units if need_grad]
    value = weights.new_zeros(x.shape[:-2], dtype=torch.float64 if x.is_cpu else None)
    # The weights sum to 0, so taking a typical kernel value off each term changes only the rounding.
    typical = math.prod(_typical_kernel(unit) for unit in units)
    step = _CPU_TILE if x.is_cpu else _DEVICE_TILE
    parts = [slice(start, start + step) for start in range(0, weights.shape[-2], step)]
    with formulas.full_precision(x):
        for position, i in enumerate(parts):
            for j in parts[position:]:
                pair_weights = left[..., i, :] @ right[..., j, :].mT
                if unbiased and i == j:
                    pair_weights.diagonal(dim1=-2, dim2=-1).mul_(0)
                kernels, slopes = zip(*(_kernel_tile(unit, i, j, need_grad) for unit in units), strict=True)
                for which, grad in enumerate(grads):
                    rows, pull = units[which].rows, slopes[which].mul_(pair_weights)
                    if len(units) == 2:
                        pull *= kernels[1 - which]
                    if i == j:
                        pull.diagonal(dim1=-2, dim2=-1).mul_(0)
                    else:
                        grad[..., j, :] += pull.mT @ rows[..., i, :]
                        pulls[which][..., j] += pull.sum(-2)
                    grad[..., i, :] += pull @ rows[..., j, :]
                    pulls[which][..., i] += pull.sum(-1)
                pair_weights *= reduce(Tensor.mul_, kernels).sub_(typical)
                value.add_(pair_weights.sum(-1).sum(-1, dtype=value.dtype), alpha=1 if i == j else 2)
    halves = []
    for unit, grad, pull in zip(units, grads, pulls, strict=False):
        grad.addcmul_(unit.rows, pull[..., None], value=-1).mul_(4 * unit.factor)
        halves += [grad[..., :n, :], grad[..., n:, :]]
    return (value if unbiased else value.clamp_(min=0)).to(weights.dtype), halves


def _strip_rows(rows: Tensor) -> int:
    """How many rows to take at a time, so that a CPU's intermediate results stay in cache."""
    count = rows.shape[-2]
    return max(1, count * _CPU_STRIP // rows.numel()) if rows.is_cpu else count


def _mean_from(origin: Tensor, rows: Tensor) -> Tensor:
    sums = [(strip - origin).sum(-2) for strip in rows.split(_strip_rows(rows), -2)]
    return (sums[0] if len(sums) == 1 else torch.stack(sums).sum(0)) / rows.shape[-2]


def linear_mmd(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    origin = formulas.widen(x[..., :1, :])
    gap = _mean_from(origin, x) - _mean_from(origin, y)
    return gap.square().sum(-1), gap


def linear_mmd_backward(x: Tensor, y: Tensor, gap: Tensor, upstream: Tensor) -> tuple[Tensor, Tensor]:
    row = (gap * upstream[..., None])[..., None, :]
    return (row * (2 / x.shape[-2])).expand(x.shape), (row * (-2 / y.shape[-2])).expand(y.shape)


def trace_ratio(features: Tensor, labels: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    between, within = formulas.class_deviations(features, labels, classes)
    spread = within.square().sum((-2, -1))
    ratio, capped = formulas.capped_ratio(between.square().sum((-2, -1)), spread)
    between.addcmul_(within, ratio[..., None, None], value=-1)
    return ratio, between.mul_((2 / spread).masked_fill(capped, 0)[..., None, None])


def trace_ratio_backward(features: Tensor, labels: Tensor, state: Tensor, upstream: Tensor) -> Tensor:
    return state * upstream[..., None, None]


def entropy_weights(logits: Tensor) -> Tensor:
    strips = [formulas.entropy_weights(strip) for strip in logits.split(_strip_rows(logits), -2)]
    return strips[0] if len(strips) == 1 else torch.cat(strips, -1)


def entropy_weights_backward(logits: Tensor, upstream: Tensor) -> Tensor:
    grad, step = torch.empty_like(logits, dtype=upstream.dtype), _strip_rows(logits)
    for start in range(0, logits.shape[-2], step):
        strip = ..., slice(start, start + step), slice(None)
        logs = formulas.widen(logits[strip]).log_softmax(-1).clamp_(min=-1e4)
        probabilities = logs.exp()
        logs -= (probabilities * logs).sum(-1, keepdim=True)
        torch.mul(logs.mul_(probabilities), -upstream[..., None][strip], out=grad[strip])
    return grad
