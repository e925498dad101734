"""Numbered samples from arrays, recordings or a torch Dataset, in the one form that a model takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dakit.data import Recording, Windows
from dakit.engine.task import Data, Kind
from dakit.errors import DataError
from dakit.parts import Conditions

CHUNK_VALUES = 2**20


@dataclass(frozen=True)
class Signature:
    """What one sample must look like, before the front end."""

    kind: Kind
    shape: tuple[int, ...]
    """(channels, window) for signals, (columns,) for a table."""
    sample_rate: float | None = None
    columns: list[str] | None = None

    @property
    def chunk(self) -> int:
        """How many samples to process at once, for bounded memory and a warm cache."""
        return max(8, min(4096, CHUNK_VALUES // int(np.prod(self.shape))))

    def conform(self, samples: np.ndarray) -> np.ndarray:
        """The array as (n, *shape). Windows of one channel may come without their channel axis."""
        if self.kind == "signal" and samples.ndim == 2:
            samples = samples[:, None]
        if samples.shape[1:] != self.shape:
            raise DataError(f"Each sample has shape {samples.shape[1:]}, but the model takes {self.shape}.")
        return samples

    def require(self, recording: Recording) -> None:
        """Refuse a recording that cannot be cut into this model's windows."""
        if self.kind != "signal":
            raise DataError(f"The model was fitted on a {self.kind}, so it cannot read {recording.name}.")
        if recording.channels != self.shape[0]:
            raise DataError(
                f"{recording.name} has {recording.channels} channel(s), but the model takes {self.shape[0]}. "
                "Choose them with --channel or the manifest's channel column."
            )
        if self.sample_rate is not None and recording.sample_rate is None:
            raise DataError(
                f"The sampling rate of {recording.name} is unknown, and the model works at "
                f"{self.sample_rate:g} Hz. Give it with --sample-rate or the manifest's sample_rate column."
            )


def operating_points(recordings: Sequence[Recording]) -> Tensor:
    """(recordings, 5): rpm, BPFO, BPFI, BSF and FTF, with NaN for what is unknown."""
    orders = ("bpfo", "bpfi", "bsf", "ftf")
    rows = [[r.rpm, *(getattr(r.bearing, order, None) for order in orders)] for r in recordings]
    return torch.from_numpy(np.array(rows, dtype=np.float32))


def conditions_of(signature: Signature, count: int, points: Tensor | None = None) -> Conditions:
    """The conditions of `count` windows, from one operating point for each or one for all."""
    points = (torch.full((1, 5), torch.nan) if points is None else points).expand(count, 5)
    return Conditions(signature.sample_rate or float("nan"), points[:, 0], points[:, 1:])


class Samples:
    """A fixed, numbered set of samples."""

    repeatable = True

    def __init__(self, signature: Signature, item: np.ndarray) -> None:
        self.signature = signature
        self.item = item
        """For each sample, the recording or row that it comes from."""

    def __len__(self) -> int:
        return len(self.item)

    def take(self, index: np.ndarray) -> tuple[Tensor, Conditions]:
        raise NotImplementedError

    def chunks(self) -> Iterator[np.ndarray]:
        for first in range(0, len(self), self.signature.chunk):
            yield np.arange(first, min(first + self.signature.chunk, len(self)))


class ArraySamples(Samples):
    def __init__(self, array: np.ndarray, signature: Signature) -> None:
        super().__init__(signature, np.arange(len(array)))
        self._array = signature.conform(array)

    def take(self, index: np.ndarray) -> tuple[Tensor, Conditions]:
        return torch.from_numpy(np.ascontiguousarray(self._array[index])), conditions_of(
            self.signature, len(index)
        )


class DatasetSamples(Samples):
    repeatable = False  # it may augment at random

    def __init__(self, dataset: Any, signature: Signature) -> None:
        super().__init__(signature, np.arange(len(dataset)))
        self._dataset = dataset

    def take(self, index: np.ndarray) -> tuple[Tensor, Conditions]:
        stacked = np.stack([np.asarray(self._dataset[int(i)], dtype=np.float32) for i in index])
        return torch.from_numpy(self.signature.conform(stacked)), conditions_of(self.signature, len(index))


class WindowSamples(Samples):
    """Windows at random positions: about `count` in all, and enough to cover each long recording."""

    def __init__(
        self, recordings: list[Recording], signature: Signature, count: int, seed: Sequence[int]
    ) -> None:
        for recording in recordings:
            signature.require(recording)
        length = signature.shape[-1]
        self._windows = Windows(recordings, length, signature.sample_rate)
        self._points = operating_points(recordings)
        positions = np.asarray(self._windows.samples) - length + 1
        wanted = np.maximum(-(-count // len(recordings)), positions // length + 1)
        super().__init__(signature, np.repeat(np.arange(len(recordings)), np.minimum(wanted, positions)))
        self._starts = np.random.default_rng(seed).integers(positions[self.item])

    def take(self, index: np.ndarray) -> tuple[Tensor, Conditions]:
        recording = self.item[index]
        windows = torch.from_numpy(self._windows.take(recording, self._starts[index]))
        return windows, conditions_of(self.signature, len(index), self._points[torch.from_numpy(recording)])


def samples_of(data: Data, signature: Signature, windows: int = 1, seed: Sequence[int] = (0,)) -> Samples:
    """Number the samples in `data`. `windows` and `seed` apply to recordings."""
    if isinstance(data, list):
        return WindowSamples(data, signature, windows, seed)
    return ArraySamples(data, signature) if isinstance(data, np.ndarray) else DatasetSamples(data, signature)
