"""The network over whole domains, without gradients: batch-norm statistics, and what an epoch's hook sees."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from dakit.engine.batch import Batch, SourceBatch
from dakit.engine.domain import Domain, Sampler, SourceDomain
from dakit.engine.normalisation import Policy, calibrate, evaluating

if TYPE_CHECKING:
    from dakit.engine.method import Method

CALIBRATION_SAMPLES = 1024


class Survey:
    """Both domains in full, and the samplers that draw from them."""

    def __init__(self, method: "Method", source: SourceDomain, target: Domain) -> None:
        self._method = method
        self.source, self.target = source, target
        chances = method.reweighter.draws(source, target) if len(source) else (source.chances, target.chances)
        self._samplers = {
            side: Sampler(c, method.seed, i)
            for i, (side, c) in enumerate(zip((source, target), chances, strict=True))
        }

    def draw(self, side: Domain, count: int, key: int) -> np.ndarray:
        return self._samplers[side].draw(count, key) if len(side) else np.arange(0)

    def calibrate(self, policy: Policy, side: Domain) -> None:
        """Give the network the batch-norm statistics that the policy prescribes for one side."""
        wanted = (
            [self.source, self.target] if policy == "joint" else [self.source if policy == "source" else side]
        )
        if sides := [each for each in wanted if len(each)]:
            calibrate(self._method, self._calibration_batches(sides))

    def _calibration_batches(self, sides: list[Domain]) -> Iterator[Tensor]:
        size = max(self._method.batch_size, min(256, sides[0].samples.signature.chunk))
        count = -(-CALIBRATION_SAMPLES // size)
        drawn = [self.draw(side, count * size, 0).reshape(count, size) for side in sides]
        for number in range(count):
            inputs = [side.inputs(rows[number]) for side, rows in zip(sides, drawn, strict=True)]
            yield torch.cat(inputs) if len(inputs) > 1 else inputs[0]

    def whole_batches(self, policy: Policy) -> tuple[SourceBatch, Batch]:
        passes = _WholePasses(self._method, self, policy)
        source, target = self.source, self.target
        return SourceBatch(source, np.arange(len(source)), passes), Batch(
            target, np.arange(len(target)), passes
        )


class _WholePasses:
    def __init__(self, method: "Method", survey: Survey, policy: Policy) -> None:
        self._method, self._survey, self._policy = method, survey, policy
        self._outputs: dict[Domain, list[Tensor]] = {}

    @torch.no_grad()
    def _run(self, batch: Batch) -> list[Tensor]:
        side = self._survey.source if isinstance(batch, SourceBatch) else self._survey.target
        if side not in self._outputs:
            self._survey.calibrate(self._policy, side)
            with evaluating(self._method):
                chunks = [self._method(side.inputs(rows)) for rows in side.samples.chunks()]
            self._outputs[side] = [torch.cat(column) for column in zip(*chunks, strict=True)]
        return self._outputs[side]

    def features(self, batch: Batch) -> Tensor:
        return self._run(batch)[0]

    def logits(self, batch: Batch) -> Tensor:
        return self._run(batch)[1]

    def weights(self, batch: Batch) -> Tensor | None:
        return self._method.reweighter(self.logits(batch))
