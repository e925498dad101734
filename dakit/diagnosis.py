"""Verdicts: a label, a confidence and any warning for each recording, row or window."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dakit.conditions import lacks
from dakit.data import Recording, recording_faults, signal_faults, window_faults
from dakit.engine.task import Data
from dakit.familiarity import unfamiliar

if TYPE_CHECKING:
    import pandas

    from dakit.model import Chunk, Model

FLAT = "flat signal"
CLIPPED = "clipped signal"
DIVIDED = "windows disagree"
_SURE = 0.9  # the probability from which a window stands for its class
# So many such windows, and this share of all, show a second state and not a stray verdict.
_DISSENT_COUNT, _DISSENT_SHARE = 3, 0.1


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
    """A recording's verdict is the mean of its windows' probabilities, and its confidence the largest of them.

    A warning brings confidence down to at most a half, and further the more windows it applies to.
    """
    recordings = data if isinstance(data, list) else None
    pooling = recordings is not None and not by_window
    classes = len(model.classes)
    blocks: list[np.ndarray] = []
    items, starts, doubts = [], [], {}
    for chunk in model.scan(data):
        doubts = _doubts(model, chunk, recordings[chunk.item[0]] if recordings else None)
        # For each sample: its probabilities, which it is sure of, whether each warning applies, and a count of 1.
        probabilities = chunk.logits.double().softmax(1).numpy()
        block = np.column_stack(
            [probabilities, probabilities > _SURE, *doubts.values(), np.ones(len(probabilities))]
        )
        if not pooling:
            blocks.append(block)
            items.append(chunk.item)
            if recordings and chunk.start is not None:
                starts.append(chunk.start + recordings[chunk.item[0]].offset)
        elif chunk.item[0] == len(blocks):
            blocks.append(block.sum(0, keepdims=True))
        else:
            blocks[-1] += block.sum(0)
    totals = np.concatenate(blocks)
    means = totals[:, :-1] / totals[:, -1:]
    probabilities, sure, shares = np.split(means, [classes, 2 * classes], axis=1)

    # One dead or clipped window is a fault of the sensor. One odd window in a recording is not news.
    raised = shares > [0 if warning in (FLAT, CLIPPED) else 0.5 for warning in doubts]
    if pooling and recordings:
        # Clipped peaks that are too rare to show in any one window add up over the whole.
        raised[:, 1] = [
            seen or recording_faults(r)[1] for r, seen in zip(recordings, raised[:, 1], strict=True)
        ]
    # A fault that sets in during a recording would be lost in the mean.
    others = np.arange(classes) != probabilities.argmax(1)[:, None]
    dissent = others & (totals[:, classes : 2 * classes] >= _DISSENT_COUNT) & (sure >= _DISSENT_SHARE)
    raised = np.column_stack([raised, dissent.any(1)])
    warnings = np.where(raised.any(1), np.array([*doubts, DIVIDED])[raised.argmax(1)], "").tolist()
    confidence = probabilities.max(1) * (1 - 0.9 * shares.max(1))
    confidence = np.where(raised.any(1), np.minimum(confidence, 0.5), confidence)
    item = np.arange(len(totals)) if pooling else np.concatenate(items)
    start = np.concatenate(starts) if starts else None
    return Diagnosis(model.classes, probabilities, confidence, warnings, item, recordings, start)


def _doubts(model: "Model", chunk: "Chunk", recording: Recording | None) -> dict[str, np.ndarray]:
    """Warnings, the gravest first, each with the samples that it applies to. A method may add its own."""
    form, doubts = model.signature, {}
    if recording is not None and chunk.start is not None:
        doubts[FLAT], doubts[CLIPPED] = window_faults(
            recording, chunk.start, form.shape[-1], form.sample_rate
        )
        doubts["recording too short"] = np.full(len(chunk.item), model.is_too_short(recording))
    elif form.kind == "signal":
        doubts[FLAT], doubts[CLIPPED] = signal_faults(chunk.samples.numpy())
    else:
        doubts[FLAT] = doubts[CLIPPED] = np.zeros(len(chunk.item), bool)
    doubts |= unfamiliar(model, chunk.samples, chunk.features)
    if recording is not None:
        unknown = lacks(recording, model.details.get("conditions", {}))
        doubts["no speed or bearing"] = np.full(len(chunk.item), unknown)
    if own := getattr(model.learner, "doubts", None):
        doubts |= {warning: applies.numpy() for warning, applies in own(chunk.features).items()}
    return doubts
