"""Peak memory of a fit on 10 GB of simulated recordings, and of predicting one hour and ten. Needs Linux and 15 GB."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile

from benchmarks.product.inputs import BEARING, RATE
from dakit.data import write_csv
from dakit.data.simulate import Machine, simulate

SECONDS = 10


def write_repeated(file, recording, seconds):
    with soundfile.SoundFile(file, "w", RATE, 1, "FLOAT") as sound:
        for _ in range(seconds // SECONDS):
            sound.write(recording.read()[0])


def write_side(folder, name, machine, gigabytes):
    recordings = simulate(machine, seconds=SECONDS, recordings_per_class=4)
    rows = []
    for number, recording in enumerate(recordings):
        seconds = SECONDS + int(gigabytes * 1e9 / 4 / RATE / len(recordings))
        write_repeated(folder / f"{name}{number}.wav", recording, seconds)
        rows.append(
            {"path": f"{name}{number}.wav", "label": recording.label, "rpm": machine.rpm, **vars(BEARING)}
        )
    write_csv(rows, folder / f"{name}.csv")
    return recordings


def measure(folder, line):
    process = subprocess.Popen(
        [sys.executable, "-m", "dakit", *line.split()], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"dakit {line}: {usage.ru_maxrss / 1e3:.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_side(folder, "source", Machine(1490, BEARING, RATE, (4100,)), 8)
        target = write_side(folder, "target", Machine(1180, BEARING, RATE, (3300,)), 2)
        measure(folder, "fit source.csv target.csv --out run")
        for hours in (1, 10):
            write_repeated(folder / f"{hours}h.wav", target[-1], 3600 * hours)
            measure(folder, f"predict run {hours}h.wav")
