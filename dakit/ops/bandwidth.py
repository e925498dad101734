"""The kernel's bandwidth: given, or the mean or median squared distance."""

import math
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Literal

import torch
from torch import Tensor

from dakit.ops import formulas
from dakit.ops.checks import readable
from dakit.ops.interface import MAX_SCALES, Space, accumulator

Bandwidth = Literal["mean", "median"] | float | Tensor

_TILE = 1024
_DIGIT_BITS = 16


def _distances(rows: Tensor, norms: Tensor) -> Iterator[Tensor]:
    """d² for each distinct pair of rows, a tile (..., pairs) at a time."""
    for first in range(0, rows.shape[-2], _TILE):
        for second in range(first, rows.shape[-2], _TILE):
            i, j = slice(first, first + _TILE), slice(second, second + _TILE)
            tile = norms[..., i, None] + norms[..., None, j] - 2 * rows[..., i, :] @ rows[..., j, :].mT
            tile = tile.clamp(min=0).abs()  # abs clears the sign of -0
            if first == second:
                size = tile.shape[-1]
                upper = torch.triu_indices(size, size, 1, device=rows.device)
                yield tile[..., upper[0], upper[1]]
            else:
                yield tile.flatten(-2)


def _select_median(rows: Tensor, norms: Tensor) -> Tensor:
    """The exact median in linear memory. Non-negative floats sort like their bits: find 16 on each pass."""
    total, batch = rows.shape[-2], rows.shape[:-2]
    integer = torch.int64 if rows.dtype is torch.float64 else torch.int32
    rank = rows.new_full((*batch, 1), (total * (total - 1) // 2 - 1) // 2, dtype=torch.int64)
    found = torch.zeros_like(rank)
    for shift in reversed(range(0, torch.iinfo(integer).bits, _DIGIT_BITS)):
        counts = rank.new_zeros(*batch, 1 << _DIGIT_BITS)
        for tile in _distances(rows, norms):
            bits = tile.view(integer) >> shift
            matches = bits >> _DIGIT_BITS == found
            counts.scatter_add_(-1, (bits & ((1 << _DIGIT_BITS) - 1)).long(), matches.long())
        passed = counts.cumsum(-1) <= rank
        rank = rank - (counts * passed).sum(-1, keepdim=True)
        found = (found << _DIGIT_BITS) + passed.sum(-1, keepdim=True)
    return found[..., 0].to(integer).view(rows.dtype)


def median_bandwidth(x: Tensor, y: Tensor) -> Tensor:
    """The lower median d² over distinct pooled pairs (...), or the mean where most rows coincide."""
    rows = formulas.pooled(x.detach(), y.detach())
    norms = rows.square().sum(-1)
    with formulas.full_precision(rows):
        if rows.shape[-2] <= _TILE:
            pairs = next(_distances(rows, norms))
            median = pairs.kthvalue((pairs.shape[-1] + 1) // 2).values
        else:
            median = _select_median(rows, norms)
    rounding = 16 * torch.finfo(rows.dtype).eps * norms.kthvalue((norms.shape[-1] + 1) // 2).values
    return torch.where(median > rounding, median, formulas.mean_bandwidth(norms))


def _given(bandwidth: Bandwidth, x: Tensor) -> Tensor:
    batch, dtype = x.shape[:-2], accumulator(x.dtype)
    if isinstance(bandwidth, Tensor):
        if bandwidth.ndim and bandwidth.shape != batch:
            raise ValueError(f"bandwidth must be a scalar or {tuple(batch)}, not {tuple(bandwidth.shape)}.")
        if readable(bandwidth) and (bandwidth <= 0).any():
            raise ValueError(f"bandwidth must be positive, not {bandwidth.min().item()}.")
        return bandwidth.to(x.device, dtype).expand(batch).contiguous()
    if not isinstance(bandwidth, Real) or not 0 < float(bandwidth) < math.inf:
        raise ValueError(f'bandwidth must be "mean", "median" or a positive number, not {bandwidth!r}.')
    return torch.full(batch, float(bandwidth), dtype=dtype, device=x.device)


def make_space(x: Tensor, y: Tensor, bandwidth: Bandwidth, scales: Sequence[float]) -> Space:
    """Check a kernel's settings, and work out its bandwidth unless that is left to the back end."""
    scales = [float(scale) for scale in scales]
    if not 0 < len(scales) <= MAX_SCALES or not all(0 < scale < math.inf for scale in scales):
        raise ValueError(f"scales must be 1 to {MAX_SCALES} positive numbers, not {scales}.")
    if isinstance(bandwidth, str) and bandwidth in ("mean", "median"):
        return Space(x, y, scales, None if bandwidth == "mean" else median_bandwidth(x, y))
    return Space(x, y, scales, _given(bandwidth, x))
