import numpy as np
import pytest

import dakit
from tests.cli.conftest import cli  # noqa: F401
from tests.toys import tones

PLUGIN = '''
import os
import time
from pathlib import Path

import torch

import dakit
from dakit.evaluation import Suite, every_pair

HERE = Path(__file__).parent


class Centroids(dakit.Learner):
    """The nearest class mean. Each fit leaves a line in fits.log."""

    default_parts = {"signal": {"front_end": "fft"}, "table": {"front_end": "identity"}}
    window: int | None = 128
    windows: int = 20
    mood: str = "fine"

    def build(self, shape):
        self.register_buffer("means", torch.empty(0))

    def learn(self, source, target, task):
        with (HERE / "fits.log").open("a") as log:
            print(os.getpid(), self.seed, self.mood, file=log)
        if self.mood == "raise" or (HERE / f"break-{self.seed}").exists():
            raise ZeroDivisionError("out of luck")
        if self.mood == "die":
            os._exit(1)
        if self.mood == "hang once" and self.seed == 1 and not (HERE / "hanging").exists():
            (HERE / "pid").write_text(str(os.getpid()))
            (HERE / "pid").rename(HERE / "hanging")
            time.sleep(300)
        rows = source.inputs().flatten(1)
        self.means = torch.stack([rows[source.labels == c].mean(0) for c in range(len(task.classes))])

    def forward(self, inputs):
        return dakit.Output(inputs.flatten(1), -torch.cdist(inputs.flatten(1), self.means))


class Pumps(Suite):
    methods = ("centroids",)
    mark: int = 1

    def tasks(self):
        return every_pair({name: str(HERE / f"{name}.csv") for name in "ab"})

    def measures(self, model, case, scores):
        return {"marked": self.mark * scores.recall[0]}


@dakit.hookimpl
def dakit_register(registry):
    registry.methods.add("centroids", Centroids)
    registry.suites.add("pumps", Pumps)
'''


@pytest.fixture
def bench_folder(tmp_path, monkeypatch):
    """The working folder, with plugin.py, and suite.toml over the manifests a.csv and b.csv."""
    monkeypatch.chdir(tmp_path)
    for seed, side in enumerate("ab"):
        lines = ["path,label,sample_rate"]
        for recording in tones(seed=seed):
            np.save(recording.path, recording.signal[0])
            lines.append(f"{recording.path},{recording.label},4000")
        (tmp_path / f"{side}.csv").write_text("\n".join(lines))
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "fits.log").touch()
    (tmp_path / "suite.toml").write_text('methods = ["centroids"]\n[domains]\na = "a.csv"\nb = "b.csv"\n')
    dakit.default_registry.cache_clear()
    dakit.default_registry().load_file(tmp_path / "plugin.py")
    yield tmp_path
    dakit.default_registry.cache_clear()
