"""What a run keeps of its data, so that a report needs nothing but the run."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from dakit.diagnosis import diagnose
from dakit.engine.samples import conditions_of, operating_points, samples_of
from dakit.engine.task import Data, Task
from dakit.model import Model
from dakit.parts import Conditions

MOST_SAMPLES = 256
MOST_VALUES = 2**21
MOST_VERDICTS = 5000

Side = Literal["source", "target"]


@dataclass(frozen=True)
class Examples:
    """A few raw samples of one side, spread over its recordings or rows."""

    samples: Tensor
    conditions: Conditions
    item: np.ndarray
    """The recording or row of each. For the target, it numbers `verdicts`."""
    labels: np.ndarray | None
    """Class numbers, for the source."""


def keep(model: Model, task: Task, named_target: Data) -> None:
    """Add examples of both sides, and the verdicts on the target, to a model that is already fitted."""
    _keep_examples(model, "target", named_target)
    if task.source is not None:
        model.arrays["source/labels"] = task.labels[_keep_examples(model, "source", task.source)]
    if isinstance(named_target, np.ndarray):
        named_target = named_target[:MOST_VERDICTS]
    elif not isinstance(named_target, list):
        named_target = torch.utils.data.Subset(named_target, range(min(len(named_target), MOST_SAMPLES)))  # type: ignore[arg-type]
    model.details["verdicts"] = list(diagnose(model, named_target, by_window=False).rows())


def examples(model: Model, side: Side) -> Examples | None:
    """The examples that a model kept. A source-free fit has none of the source."""
    if f"{side}/samples" not in model.arrays:
        return None
    samples, points = (torch.from_numpy(model.arrays[f"{side}/{name}"]) for name in ("samples", "points"))
    conditions = conditions_of(model.signature, len(samples), points)
    return Examples(samples, conditions, model.arrays[f"{side}/item"], model.arrays.get(f"{side}/labels"))


def _keep_examples(model: Model, side: Side, data: Data) -> np.ndarray:
    budget = int(np.clip(MOST_VALUES // np.prod(model.signature.shape), 8, MOST_SAMPLES))
    size = len(data)  # type: ignore[arg-type]
    item = np.sort(np.random.default_rng(0).choice(size, min(size, budget), replace=False))
    if isinstance(data, list):
        taken = [(i, w) for i in item for _, w, _ in model.windows_of(data[i], budget // len(item))]
        samples = torch.cat([windows for _, windows in taken])
        item = np.concatenate([np.full(len(windows), i) for i, windows in taken])
        points = operating_points([data[i] for i in item])
    else:
        samples, points = (
            samples_of(data, model.signature).take(item)[0],
            torch.full((len(item), 5), torch.nan),
        )
    model.arrays.update(
        {f"{side}/samples": samples.numpy(), f"{side}/points": points.numpy(), f"{side}/item": item}
    )
    return item
