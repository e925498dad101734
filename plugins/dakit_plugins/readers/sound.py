"""WAV and FLAC, read on demand."""

from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from dakit import DataError
from dakit.data import Channel, LazySignal, Reader


class Sound(Reader):
    """WAV (with RF64 and Wave64) and FLAC. Whole-number samples are scaled to lie within ±1."""

    streams = True

    def channels(self, path: Path) -> list[Channel]:
        signal = _SoundFile(path)
        return [Channel(str(row), signal, signal.sample_rate, row=row) for row in range(len(signal))]


class _SoundFile(LazySignal):
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        with soundfile.SoundFile(self.path) as file:
            self.shape = (file.channels, file.frames)
            self.sample_rate = float(file.samplerate)
            self.random_access = file.format != "FLAC"

    def read(self, start: int, stop: int) -> NDArray[Any]:
        try:
            frames, _ = soundfile.read(self.path, start=start, stop=stop, dtype="float32", always_2d=True)
            if len(frames) < stop - start:
                raise OSError("it ends early")
        except (OSError, soundfile.SoundFileError) as error:
            raise DataError(f"{self.path} is damaged or gone ({error}). Copy or export it again.") from error
        return frames.T
