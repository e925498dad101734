"""Verdicts: a label, a confidence and any warning for each recording, row or window."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dakit.data import Recording, signal_faults, window_faults
from dakit.engine.task import Data

if TYPE_CHECKING:
    import pandas

    from dakit.model import Model


@dataclass(frozen=True)
class Diagnosis:
    """n verdicts."""

    classes: list[Any]
    probabilities: np.ndarray
    """(n, classes)"""
    confidence: np.ndarray
    """(n,), from 0 to 1."""
    warnings: list[str]
    """Why a verdict should not be trusted; empty where nothing is amiss."""
    item: np.ndarray
    """(n,), the number of the recording or row that each verdict is about."""
    recordings: list[Recording] | None = None
    start: np.ndarray | None = None
    """(n,), seconds into the file, for verdicts on windows."""

    @property
    def labels(self) -> np.ndarray:
        return label_array(self.classes)[self.probabilities.argmax(1)]

    def rows(self, path: str = "") -> Iterator[dict[str, Any]]:
        """The verdicts as the rows that `dakit predict` writes. `path` names data that is not recordings."""
        several_channels = len({recording.channel for recording in self.recordings or []}) > 1
        extras = dict.fromkeys(key for recording in self.recordings or [] for key in recording.metadata)
        for number, label in enumerate(self.labels.tolist()):
            item = int(self.item[number])
            recording = self.recordings[item] if self.recordings else None
            row: dict[str, Any] = {
                "path": recording.path or "" if recording else path,
                "label": label,
                "confidence": round(float(self.confidence[number]), 6),
            }
            shares = zip(self.classes, self.probabilities[number].tolist(), strict=True)
            row.update({f"p_{name}": round(share, 6) for name, share in shares})
            if self.start is not None:
                row["start"] = round(float(self.start[number]), 6)
            row["warning"] = self.warnings[number]
            if recording is None:
                row["row"] = item + 1
            else:
                if several_channels:
                    row["channel"] = recording.channel
                # A manifest's column never hides one of ours.
                row.update(
                    {
                        f"manifest_{key}" if key in row else key: recording.metadata.get(key, "")
                        for key in extras
                    }
                )
            yield row

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows())


def label_array(classes: list[Any]) -> np.ndarray:
    """The labels as an array in which each keeps its type."""
    return np.array(classes, dtype=None if len({type(label) for label in classes}) == 1 else object)


def diagnose(model: "Model", data: Data, *, by_window: bool) -> Diagnosis:
    """A recording's verdict is the mean of its windows' probabilities."""
    recordings = data if isinstance(data, list) else None
    classes = len(model.classes)
    pooled = np.zeros((len(recordings or []), classes + 3))
    blocks, items, starts = [], [], []
    for chunk in model.scan(data):
        # For each sample: its probabilities, whether it is flat, whether it is clipped, and a count of 1.
        block = np.zeros((len(chunk.item), classes + 3))
        block[:, :classes], block[:, -1] = chunk.logits.double().softmax(1).numpy(), 1
        if recordings and chunk.start is not None:
            form, recording = model.signature, recordings[chunk.item[0]]
            block[:, -3], block[:, -2] = window_faults(
                recording, chunk.start, form.shape[-1], form.sample_rate
            )
        elif model.signature.kind == "signal":
            block[:, -3], block[:, -2] = signal_faults(chunk.samples.numpy())
        if recordings and not by_window:
            pooled[chunk.item[0]] += block.sum(0)
            continue
        blocks.append(block)
        items.append(chunk.item)
        if recordings and chunk.start is not None:
            starts.append(chunk.start)
    totals = np.concatenate(blocks) if blocks else pooled
    means = totals / totals[:, -1:]
    probabilities, flat, clipped = means[:, :classes], means[:, -3], means[:, -2]
    warnings = np.where(flat > 0, "flat signal", np.where(clipped > 0, "clipped signal", "")).tolist()
    item = np.concatenate(items) if items else np.arange(len(pooled))
    start = np.concatenate(starts) if starts else None
    confidence = probabilities.max(1) * (1 - np.maximum(flat, clipped))
    return Diagnosis(model.classes, probabilities, confidence, warnings, item, recordings, start)
