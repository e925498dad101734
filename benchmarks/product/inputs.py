"""Simulated inputs of a usual size and of ten times that."""

import numpy as np
import pandas as pd
import soundfile
from scipy.io import savemat

from dakit.data import Bearing, write_csv
from dakit.data.simulate import Machine, simulate

RATE = 25600
BEARING = Bearing.from_geometry(11, 6.3, 38.5)


def write_rig(folder, size, rpm, resonance):
    """A manifest of eight WAV files of 10 x `size` seconds."""
    folder.mkdir()
    machine = Machine(rpm, BEARING, RATE, (resonance,))
    rows = []
    for number, recording in enumerate(simulate(machine, seconds=10 * size, recordings_per_class=2)):
        soundfile.write(folder / f"{number}.wav", recording.read()[0], RATE, "FLOAT")
        rows.append({"path": f"{number}.wav", "label": recording.label, "rpm": rpm, **vars(BEARING)})
    write_csv(rows, folder / "manifest.csv")
    return str(folder / "manifest.csv")


def table(size):
    """Source rows, labels and target rows: 600 x `size` of 40 features in 5 classes."""
    random = np.random.default_rng(0)
    labels = np.arange(600 * size) % 5
    source, target = 3 * np.eye(5, 40)[labels] + random.normal(size=(2, len(labels), 40))
    return source, labels, 1.3 * target + 0.5


def write_signal(file, size):
    """Two seconds x `size` of noise, in the format that the extension names."""
    signal = np.random.default_rng(0).normal(scale=0.1, size=2 * RATE * size).round(6)
    frame = pd.DataFrame({"time": np.arange(len(signal)) / RATE, "accel": signal})
    match file.suffix:
        case ".csv" | ".parquet" | ".xlsx":
            getattr(frame, f"to_{file.suffix[1:].replace('xlsx', 'excel')}")(file, index=False)
        case ".wav" | ".flac":
            soundfile.write(file, signal, RATE)
        case ".npy":
            np.save(file, signal)
        case ".mat":
            savemat(file, {"accel": signal, "fs": RATE})
        case ".h5":
            import h5py

            with h5py.File(file, "w") as root:
                root["accel"] = signal
        case ".tdms":
            import nptdms

            with nptdms.TdmsWriter(file) as writer:
                writer.write_segment(
                    [nptdms.ChannelObject("run", "accel", signal, {"wf_increment": 1 / RATE})]
                )
        case ".uff":
            import pyuff

            nodes = dict.fromkeys(
                ["rsp_node", "rsp_dir", "ref_node", "ref_dir", "abscissa_spacing", "func_type"], 1
            )
            axes = {
                "abscissa_spec_data_type": 17,
                "orddenom_spec_data_type": 0,
                "x": frame["time"].to_numpy(),
            }
            pyuff.UFF(str(file)).write_sets({"type": 58, "binary": 0, "data": signal, **nodes, **axes})
        case ".lvm":
            end = "***End_of_Header***\t\n"
            head = (
                f"LabVIEW Measurement\t\nX_Columns\tNo\n{end}\t\nChannels\t1\t\nDelta_X\t{1 / RATE}\t\n{end}"
            )
            file.write_text(f"{head}X_Value\taccel\tComment\n" + "".join(f"\t{value}\n" for value in signal))
