"""The ops in plain torch, for autograd to differentiate to any order.

The kernels give first derivatives for the features. Everything else comes from here: second derivatives,
gradients for weights and bandwidths, and torch.func transforms. Arguments are as in `interface.Backend`.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from dakit.ops.checks import in_transform
from dakit.ops.interface import MAX_TRACE_RATIO, Space, accumulator

_PAIRS_AT_ONCE = 1 << 21


def full_precision(tensor: Tensor) -> AbstractContextManager[Any]:
    """Keep autocast from rounding matrix products on this tensor's device."""
    kind = tensor.device.type
    return nullcontext() if kind == "meta" else torch.autocast(kind, enabled=False)


def widen(tensor: Tensor) -> Tensor:
    return tensor.to(accumulator(tensor.dtype))


def shifted(rows: Tensor) -> Tensor:
    """Rows less the first, so that equal rows become exact zeros and an offset costs no precision."""
    rows = widen(rows)
    return rows - rows[..., :1, :].detach()


def pooled(x: Tensor, y: Tensor) -> Tensor:
    """Both samples (..., n + m, d) about their mean, without which |a|² + |b|² - 2a·b cancels badly."""
    rows = widen(torch.cat([x, y], -2))
    rows -= rows[..., :1, :].detach().clone()
    rows -= rows.detach().mean(-2, keepdim=True)
    return rows


def mean_bandwidth(norms: Tensor) -> Tensor:
    """The mean d² over distinct pairs, from the centred rows' squared norms (..., n + m)."""
    mean = norms.sum(-1) * (2 / (norms.shape[-1] - 1))
    return mean.masked_fill(mean < torch.finfo(mean.dtype).tiny, 1)


class UnitRows(NamedTuple):
    """A space's pooled rows, centred and scaled so that its bandwidth is 1."""

    rows: Tensor  # (..., n + m, d)
    norms: Tensor  # (..., n + m), squared
    factor: Tensor  # (..., 1, 1), by which the rows were multiplied
    scales: Sequence[float]


def unit_rows(space: Space) -> UnitRows:
    rows = pooled(space.x, space.y)
    norms = rows.square().sum(-1)
    bandwidth = mean_bandwidth(norms.detach()) if space.bandwidth is None else space.bandwidth
    factor = bandwidth.rsqrt()[..., None, None]
    return UnitRows(rows * factor, norms / bandwidth[..., None], factor, space.scales)


def uniform_weights(x: Tensor, y: Tensor) -> Tensor:
    """(..., n + m, 1): 1/n on x's rows and -1/m on y's."""
    n, m = x.shape[-2], y.shape[-2]
    weights = torch.full((n + m, 1), 1 / n, dtype=accumulator(x.dtype), device=x.device)
    weights[n:].fill_(-1 / m)
    return weights.expand(*x.shape[:-2], -1, -1)


def unbiased_factors(weights: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """Two factors (..., n + m, 2) whose product is the unbiased estimator's W off the diagonal."""
    on_x = torch.arange(weights.shape[-2], device=weights.device)[:, None] < n
    sides = weights * torch.cat([on_x, ~on_x], -1)
    within = 1 / (1 - sides.square().sum(-2, keepdim=True))
    return sides, sides * within + sides.flip(-1)


def mmd(spaces: Sequence[Space], weights: Tensor | None, unbiased: bool) -> Tensor:
    x, y = spaces[0][:2]
    weights = uniform_weights(x, y) if weights is None else weights
    left, right = unbiased_factors(weights, x.shape[-2]) if unbiased else (weights, weights)
    units = [unit_rows(space) for space in spaces]
    total = weights.shape[-2]
    index = torch.arange(total, device=x.device)

    def strip(part: slice) -> Tensor:
        same = index[part, None] == index
        with full_precision(x):
            terms = left[..., part, :] @ right.mT
            for rows, norms, _, scales in units:
                squared = norms[..., part, None] + norms[..., None, :] - 2 * rows[..., part, :] @ rows.mT
                # Rounding is taken off the value alone: clamping would lose the curvature at equal rows.
                squared = squared - squared.detach().where(same | (squared < 0), 0)
                terms = terms * sum((squared / -scale).exp() for scale in scales)
        return (terms.masked_fill(same, 0) if unbiased else terms).sum((-2, -1))

    step = max(1, _PAIRS_AT_ONCE // total)
    if total <= step or in_transform():
        value = strip(slice(None))
    else:
        parts = [slice(start, start + step) for start in range(0, total, step)]
        value = torch.stack([checkpoint(strip, part, use_reentrant=False) for part in parts]).sum(0)
    return value if unbiased else value - value.detach().clamp(max=0)


def linear_mmd(x: Tensor, y: Tensor) -> Tensor:
    origin = widen(x[..., :1, :].detach())
    return ((x - origin).mean(-2) - (y - origin).mean(-2)).square().sum(-1)


def class_deviations(features: Tensor, labels: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """Each row's class mean less the overall mean, and each row less its class mean: both (..., n, d)."""
    rows = shifted(features)
    safe = labels.clamp(0, classes - 1)
    ones = torch.ones_like(rows[..., 0]).masked_fill(safe != labels, torch.nan)
    counts = ones.new_zeros(*labels.shape[:-1], classes).scatter_add(-1, safe, ones)
    index = safe[..., None].expand_as(rows)
    sums = rows.new_zeros(*counts.shape, rows.shape[-1]).scatter_add(-2, index, rows)
    means = (sums / counts.clamp(min=1)[..., None]).gather(-2, index)
    return means - rows.mean(-2, keepdim=True), rows - means


def capped_ratio(between: Tensor, within: Tensor) -> tuple[Tensor, Tensor]:
    """The trace ratio, and where it is capped."""
    capped = within * MAX_TRACE_RATIO <= between
    ratio = between / within.masked_fill(capped, 1)
    return torch.where(capped, between.detach().sign() * MAX_TRACE_RATIO, ratio), capped


def trace_ratio(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    between, within = (part.square().sum((-2, -1)) for part in class_deviations(features, labels, classes))
    return capped_ratio(between, within)[0]


def entropy_weights(logits: Tensor) -> Tensor:
    # exp is exactly 0 at the floor, which keeps a masked class from giving 0 * -inf.
    logs = widen(logits).log_softmax(-1).clamp(min=-1e4)
    return 1 - (logs.exp() * logs).sum(-1)
