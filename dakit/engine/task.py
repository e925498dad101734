"""What a method is given to learn from."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from torch.utils.data import Dataset

from dakit.data import Recording

if TYPE_CHECKING:
    from dakit.engine.callbacks import Callback
    from dakit.engine.checkpoints import Checkpoints
    from dakit.model import Model

Data = list[Recording] | np.ndarray | Dataset[Any]
"""Recordings, a float32 array with one sample in each row, or a torch Dataset."""

Kind = Literal["signal", "table", "tensor"]


@dataclass(frozen=True)
class Task:
    """A labelled source and a target. The target's labels and names are gone before a task exists.

    A method that fits other methods hands them the task, or a `dataclasses.replace` of it.
    """

    source: Data | None
    """None when the fit starts from a saved model instead."""
    labels: np.ndarray
    """For each source recording or row, its position in `classes`."""
    classes: list[Any]
    target: Data
    kind: Kind
    """What the data looks like. It decides the default backbone and front end."""
    domains: np.ndarray | None = None
    """For each source recording or row, which of several sources it came from."""
    columns: list[str] | None = None
    start: "Model | None" = None
    callbacks: Sequence["Callback"] = ()
    checkpoints: "Checkpoints | None" = None

    @property
    def recordings(self) -> list[Recording]:
        """The recordings of both sides; none when the data is not recordings."""
        return [item for side in (self.source, self.target) if isinstance(side, list) for item in side]


def fingerprints(data: Data | None) -> list[str]:
    """Digests of the content: one for each recording, or one for a whole array. A Dataset has none."""
    if isinstance(data, list):
        return [recording.fingerprint() for recording in data]
    if isinstance(data, np.ndarray):
        checksum = 0
        for block in np.array_split(data, 1 + data.nbytes // 2**24):
            checksum = zlib.crc32(np.ascontiguousarray(block).tobytes(), checksum)
        return [f"{data.shape}-{checksum:08x}"]
    return []
