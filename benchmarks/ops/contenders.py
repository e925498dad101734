"""dakit's back ends and their peers, as functions of a case's inputs."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import torch
from torch import Tensor

from benchmarks.ops.cases import Case
from dakit import ops

SCALES = (0.25, 0.5, 1.0, 2.0, 4.0)
OURS = ("dakit", "fallback")


def mmd(x: Tensor, y: Tensor) -> Tensor:
    n, m = x.shape[-2], y.shape[-2]
    rows = torch.cat([x, y], -2)
    norms = rows.square().sum(-1)
    squared = (norms[..., None] + norms[..., None, :] - (2 * rows) @ rows.mT).clamp(min=0)
    bandwidth = 2 * rows.detach().var(-2).sum(-1)[..., None, None]
    kernel = sum((squared * (-1 / (scale * bandwidth))).exp() for scale in SCALES)
    weights = torch.cat([x.new_full((n,), 1 / n), x.new_full((m,), -1 / m)])
    return ((kernel * weights).sum(-1) * weights).sum(-1)


def linear_mmd(x: Tensor, y: Tensor) -> Tensor:
    return (x.mean(-2) - y.mean(-2)).square().sum(-1)


def trace_ratio(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Class sums by a matrix product where classes are few, and by indexing where they are many."""
    if classes <= 32 or labels.ndim > 1:
        members = (labels[..., None, :] == torch.arange(classes, device=labels.device)[:, None]).to(features)
        sums, counts = members @ features, members.sum(-1)
    else:
        sums = features.new_zeros(classes, features.shape[-1]).index_add(0, labels, features)
        counts = features.new_zeros(classes).index_add(0, labels, features.new_ones(len(labels)))
    centre = sums.sum(-2).square().sum(-1) / labels.shape[-1]
    explained = (sums.square().sum(-1) / counts.clamp(min=1)).sum(-1)
    return (explained - centre) / (features.square().sum((-2, -1)) - explained)


def entropy_weights(logits: Tensor) -> Tensor:
    logs = logits.log_softmax(-1)
    return 1 - (logs.exp() * logs).sum(-1)


def skada_mmd(width: int) -> Callable[..., Tensor]:
    from skada.deep.losses import dan_loss

    return partial(dan_loss, sigmas=[2 * width * scale for scale in SCALES])


def geomloss_mmd(width: int) -> Callable[..., Tensor]:
    from geomloss import SamplesLoss

    losses = [SamplesLoss("gaussian", blur=(width * scale) ** 0.5, backend="tensorized") for scale in SCALES]
    return lambda x, y: sum(loss(x, y) for loss in losses)


def names(case: Case, dtype: torch.dtype) -> list[str]:
    """Who can run a case here. "dakit" is its best back end for the device."""
    # dakit runs between its closest rivals, so that a machine whose speed drifts treats them alike.
    found = ["fallback", "compiled", "dakit", "eager"]
    if case.op == "mmd" and dtype is torch.float32:
        found += ["skada"] if not case.batch and find_spec("skada") and find_spec("skorch") else []
        found += ["geomloss"] if find_spec("geomloss") else []
    return found


def function(name: str, case: Case) -> Callable[..., Tensor]:
    classes = case.sizes[-1]
    if name in OURS:
        op = getattr(ops, case.op)
        return partial(op, num_classes=classes) if case.op == "trace_ratio" else op
    if name in ("skada", "geomloss"):
        return (skada_mmd if name == "skada" else geomloss_mmd)(case.sizes[-1])
    plain = globals()[case.op]
    if name == "compiled":
        torch.compiler.reset()
        plain = torch.compile(plain, dynamic=False, fullgraph=True)
    return partial(plain, classes=classes) if case.op == "trace_ratio" else plain
