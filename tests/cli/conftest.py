from typing import NamedTuple

import numpy as np
import pytest

from dakit.cli import main
from tests.toys import tones


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in a scratch folder. An exception that would be a traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def manifests(tmp_path):
    """source.csv, target.csv and test.csv, each with two recordings whose labels look like markup."""
    for seed, side in enumerate(["source", "target", "test"]):
        lines = ["path,label,sample_rate,asset"]
        for recording in tones(seed=seed, labels=("=1+1", "[red]")):
            np.save(tmp_path / recording.path, recording.signal[0])
            lines.append(f"{recording.path},{recording.label},4000,pump {seed}")
        (tmp_path / f"{side}.csv").write_text("\n".join(lines))
