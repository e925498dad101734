"""Bringing recordings to one sampling rate, piece by piece."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dakit.data.recording import Recording
from dakit.data.signals import Samples
from dakit.errors import DataError

CHUNK_VALUES = 2**18  # a piece of this size stays in the processor's cache
_EDGE = 1024  # samples at each end that stand for what lies beyond it


def names(recordings: Sequence[Recording], shown: int = 5) -> str:
    """The first few names, for a message."""
    distinct = list(dict.fromkeys(recording.name for recording in recordings))
    return ", ".join(distinct[:shown]) + (
        f" and {len(distinct) - shown} more" if len(distinct) > shown else ""
    )


def unknown_rate(recordings: Sequence[Recording]) -> DataError:
    return DataError(
        f"The sampling rate of {names(recordings)} is unknown, and is never guessed. "
        "Give it with --sample-rate, or in a manifest's sample_rate column."
    )


def common_rate(recordings: Iterable[Recording]) -> float | None:
    """The lowest sampling rate in Hz, or None if no recording states one."""
    recordings = list(recordings)
    rates = [recording.sample_rate for recording in recordings if recording.sample_rate is not None]
    if 0 < len(rates) < len(recordings):
        raise unknown_rate([recording for recording in recordings if recording.sample_rate is None])
    return min(rates, default=None)


def rate_ratio(recording: Recording, rate: float | None) -> float:
    """Samples out for each sample in. With no `rate`, a recording stays as it is."""
    if rate is None:
        return 1.0
    if recording.sample_rate is None:
        raise unknown_rate([recording])
    return 1.0 if math.isclose(rate, recording.sample_rate) else rate / recording.sample_rate


def resampled_length(recording: Recording, rate: float | None) -> int:
    return round(recording.samples * rate_ratio(recording, rate))


def resampled_chunks(recording: Recording, rate: float | None) -> Iterator[Samples]:
    """Consecutive (channels, n) pieces at `rate` Hz, `resampled_length` samples in all."""
    ratio = rate_ratio(recording, rate)
    step = max(_EDGE, int(CHUNK_VALUES / recording.channels / max(ratio, 1)))
    chunks = (recording.read(start, start + step) for start in range(0, recording.samples, step))
    if ratio == 1 or not recording.samples:
        yield from chunks
        return

    import soxr

    stream = soxr.ResampleStream(recording.sample_rate, rate, recording.channels)
    # The filter sees zeros beyond both ends, so an offset would ring there like an impact.
    level = recording.read(0, _EDGE).mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
    mirrored_end = recording.read(max(0, recording.samples - _EDGE))[:, ::-1]

    def filtered(chunk: Samples, last: bool = False) -> Samples:
        return stream.resample_chunk(np.ascontiguousarray((chunk - level).T), last=last).T + level

    left = resampled_length(recording, rate)
    for chunk in chunks:
        piece = filtered(chunk)[:, :left]
        left -= piece.shape[1]
        yield piece
    yield filtered(mirrored_end, last=True)[:, :left]


def resample_into(out: Samples, recording: Recording, rate: float | None) -> None:
    """Fill `out`, of shape (channels, resampled_length)."""
    at = 0
    for chunk in resampled_chunks(recording, rate):
        out[:, at : at + chunk.shape[1]] = chunk
        at += chunk.shape[1]


def resample(recording: Recording, rate: float | None) -> Recording:
    """The recording at `rate` Hz, low-pass filtered against aliasing; itself if already at that rate."""
    if rate_ratio(recording, rate) == 1:
        return recording
    signal = np.empty((recording.channels, resampled_length(recording, rate)), np.float32)
    resample_into(signal, recording, rate)
    return recording.replace(signal=signal, sample_rate=rate)
