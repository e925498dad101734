import subprocess
import sys

import numpy as np
import pytest
import torch

import dakit
from tests.engine import parallel_fits
from tests.toys import tones

pytestmark = pytest.mark.filterwarnings("ignore:The fit failed")
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
LOOPBACK = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


@pytest.fixture(scope="module")
def parallel_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parallel")
    subprocess.run([*TORCHRUN, *LOOPBACK, parallel_fits.__file__, folder], check=True)
    return folder


@pytest.fixture(autouse=True, scope="module")
def loopback_only():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
        yield


@pytest.mark.parametrize("case", parallel_fits.CASES)
def test_two_processes_train_the_weights_that_one_does(parallel_runs, case):
    alone = parallel_fits.fit(case)
    together = dakit.load(parallel_runs / case, backbone=parallel_fits.own_backbone()).model_
    torch.testing.assert_close(
        together.learner.state_dict(), alone.learner.state_dict(), atol=2e-5, rtol=1e-4
    )
    for name, values in alone.history.items():
        np.testing.assert_allclose(together.history[name], values, atol=1e-4, rtol=1e-3)


@pytest.mark.slow
def test_the_default_fit_runs_under_torchrun_and_one_process_speaks(tmp_path):
    for side, seed in (("source", 0), ("target", 1)):
        for recording in tones(seconds=4, seed=seed):
            (tmp_path / side / recording.label).mkdir(parents=True)
            np.save(tmp_path / side / recording.label / "a.npy", recording.signal[0])
    command = ["-m", "dakit", "fit", "source", "target", "--out", "run", "--sample-rate", "4000"]
    done = subprocess.run(
        [*TORCHRUN, *LOOPBACK, *command], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    assert done.stdout.count("Saved run") == 1
    assert dakit.load(tmp_path / "run").predict(tones(seconds=4, seed=2)).tolist() == ["low", "high"]
