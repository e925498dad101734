"""The contract of a loss."""

from typing import Any

import torch
from torch import Tensor

from dakit.parts import AlignmentLoss
from dakit.testing import problems
from dakit.testing.subject import Subject, copies, require, require_close, require_finite, restored

WIDTH = 3


def check_loss(loss: Any, /, *, distance: bool = False, paired: bool = False, **settings: Any) -> None:
    """Check a loss's value and gradient on hard inputs.

    Args:
        loss: A subclass of `dakit.AlignmentLoss`, or its registered name.
        distance: Also require 0 between equal batches, and no change when both sides are offset alike.
        paired: The two sides describe the same samples, row by row.
        **settings: The loss's.
    """
    subject = Subject("losses", AlignmentLoss, loss, settings)
    cases = problems.hard_features(WIDTH, (20, 20) if paired else (20, 64))
    source, target = cases["ordinary features"]

    def evaluate(*inputs: Any) -> tuple[Tensor, ...]:
        """A fresh loss's value, and its gradients on the first two inputs."""
        torch.manual_seed(0)
        features = [side.clone().requires_grad_() for side in inputs[:2]]
        value = subject.new().build(WIDTH)(*features, *inputs[2:])
        require(isinstance(value, Tensor) and value.ndim == 0, "it must return a scalar tensor")
        require(value.requires_grad, "it has no gradient")
        gradients = torch.autograd.grad(value, features, materialize_grads=True)
        require_finite(value, *gradients)
        return value.detach(), *gradients

    for words, pair in cases.items():
        with subject.promise(f"give a finite value and gradient for {words}"):
            evaluate(*pair)
    value, _, gradient = evaluate(source, target)
    with subject.promise("send a gradient to the target"):
        require(gradient.any())
    with subject.promise("ignore the order of the rows"):
        require_close(evaluate(source.flip(0), target.flip(0) if paired else target.roll(5, 0))[0], value)
    with subject.promise("take weights, with None meaning ones"):
        weights = [torch.ones(len(side)) for side in (source, target)]
        require_close(evaluate(source, target, *weights)[0], value)
        evaluate(source, target, None, torch.rand(len(target)).round())
        evaluate(source, target, *(0 * side for side in weights))
    with subject.promise("work under autocast"), torch.autocast("cpu", torch.bfloat16):
        evaluate(source.bfloat16(), target.bfloat16())
    with subject.promise("keep what it learns in parameters and buffers, and survive copying once used"):
        used = subject.new().build(WIDTH)
        used(source.clone().requires_grad_(), target)
        duplicates = [*copies(used), restored(subject.new().build(WIDTH), used)]
        values = [torch.manual_seed(0) and each(source, target) for each in (used, *duplicates)]
        for other in values[1:]:
            require_close(other, values[0])
    if distance:
        with subject.promise("be 0 between equal batches, and never negative"):
            for words in ("the same batch on both sides", "features that are all equal"):
                require(0 <= evaluate(*cases[words])[0] <= 1e-5 * value)
        with subject.promise("ignore an offset of 10,000 on both sides"):
            offset = cases["features offset by 10,000"]
            exact = evaluate(*(side - 1e4 for side in offset))
            for actual, expected in zip(evaluate(*offset), exact, strict=True):
                require_close(actual, expected, 5e-3)
