"""DRDA on the CUDA kernels."""

import os
import subprocess
import sys

import pytest
import torch

import dakit
from tests.gpu.fitting import LABELS, TARGET, fit, np


def test_drda_learns_on_the_cuda_kernels(device):
    model = fit(device, steps=40)
    assert (model.predict(TARGET) == LABELS).mean() > 0.95


@pytest.mark.gpu
def test_drda_learns_in_bfloat16(gpu):
    assert (fit(gpu, steps=40, precision="bfloat16").predict(TARGET) == LABELS).mean() > 0.95


@pytest.mark.gpu
def test_a_step_neither_waits_for_the_gpu_nor_uploads_windows(gpu, monkeypatch):
    from dakit.engine.history import History
    from dakit.engine.samples import ArraySamples

    begin, watched = History.begin, []

    def begin_watched(history, step, stage):
        # The first step checks the kernels, and the last reads the history.
        if step == 2:
            torch.cuda.set_sync_debug_mode("error")
            monkeypatch.delattr(ArraySamples, "take")
        elif step == 20:
            torch.cuda.set_sync_debug_mode("default")
            monkeypatch.undo()
        watched.append(step)
        begin(history, step, stage)

    monkeypatch.setattr(History, "begin", begin_watched)
    try:
        fit(gpu, steps=20)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert watched == list(range(1, 21))


@pytest.mark.gpu
def test_a_run_fitted_on_a_gpu_loads_where_there_is_none(gpu, tmp_path):
    model = fit(gpu, steps=40)
    model.save(tmp_path / "run")
    np.save(tmp_path / "windows.npy", TARGET)
    script = """if True:
        import pathlib, sys, dakit, numpy, torch
        assert not torch.cuda.is_available()
        folder = pathlib.Path(sys.argv[1])
        numpy.save(folder / "out.npy", dakit.load(folder / "run").predict_proba(numpy.load(folder / "windows.npy")))
    """
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, env=hidden)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), model.predict_proba(TARGET), atol=1e-4)


def test_a_run_that_names_a_missing_gpu_still_loads(tmp_path):
    model = fit("cpu", steps=20)
    model.save(tmp_path / "run")
    (file,) = [path for path in (tmp_path / "run").glob("*.json") if '"cpu"' in path.read_text("utf-8")]
    file.write_text(file.read_text("utf-8").replace('"cpu"', '"cuda:99"'), "utf-8")
    assert np.array_equal(dakit.load(tmp_path / "run").predict_proba(TARGET), model.predict_proba(TARGET))
