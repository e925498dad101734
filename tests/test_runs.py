import errno
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from torch import nn

import dakit
from dakit import evidence
from tests.toys import blobs, fit_blobs, tones

ROWS = blobs()[2]


@pytest.fixture
def run(tmp_path):
    fit_blobs().save(tmp_path / "run")
    return tmp_path / "run"


def edit(run, change):
    description = json.loads((run / "run.json").read_text())
    change(description)
    (run / "run.json").write_text(json.dumps(description))


def test_a_new_process_predicts_the_same_from_a_raw_recording(tmp_path):
    model = dakit.fit(
        "drda", tones(), tones(seed=1, rate=8000), steps=20, batch_size=8, window=512, windows=50
    )
    model.save(tmp_path / "run")
    recording = tones(seed=2, rate=6000)[1]
    np.save(tmp_path / "signal.npy", recording.signal)
    code = (
        "import dakit, numpy; recording = dakit.Recording(numpy.load('signal.npy'), 6000);"
        "print(dakit.load('run').predict_proba([recording]).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    np.testing.assert_allclose(json.loads(printed), model.diagnose(recording).probabilities, atol=1e-6)
    assert sorted(file.suffix for file in (tmp_path / "run").iterdir()) == [".json", ".safetensors"]


def test_everything_in_a_model_comes_back(tmp_path):
    model = fit_blobs(
        "drda", backbone="mlp", backbone__hidden=(7, 5), balance=dakit.create("schedulers", "ramp", top=0.5)
    )
    model.notes.append("A note.")
    model.save(tmp_path)
    back = dakit.load(tmp_path).model_
    assert (back.signature, back.shape, back.classes, back.notes) == (
        model.signature,
        model.shape,
        model.classes,
        model.notes,
    )
    np.testing.assert_equal(
        (back.history, back.arrays, back.details), (model.history, model.arrays, model.details)
    )
    np.testing.assert_array_equal(back.diagnose(ROWS).probabilities, model.diagnose(ROWS).probabilities)
    assert back.learner.balance.top == 0.5


def test_a_run_is_replaced_only_on_request_and_other_files_never(run):
    (run / "notes.txt").write_text("mine")
    other = fit_blobs(seed=1)
    with pytest.raises(dakit.RunError, match="overwrite"):
        other.save(run)
    with pytest.raises(dakit.RunError, match="not a run"):
        other.save(run.parent, overwrite=True)
    other.save(run, overwrite=True)
    assert dakit.load(run).model_.learner.seed == 1
    assert (run / "notes.txt").read_text() == "mine"
    assert len(list(run.iterdir())) == 3


@pytest.mark.parametrize("failing_write", [1, 2])
def test_a_full_disk_leaves_the_earlier_run_intact(run, monkeypatch, failing_write):
    before, writes = dakit.load(run).predict_proba(ROWS), []

    def fill_up(descriptor):
        writes.append(descriptor)
        if len(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_up)
    with pytest.raises(dakit.RunError, match="No space left"):
        fit_blobs(seed=1).save(run, overwrite=True)
    np.testing.assert_array_equal(dakit.load(run).predict_proba(ROWS), before)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda run: (run / "run.json").write_text("{"), "damaged"),
        (lambda run: (run / "run.json").write_text("[]"), "damaged"),
        (lambda run: (run / "run.json").unlink(), "not a saved run"),
        (lambda run: next(run.glob("*.safetensors")).write_bytes(b"cut"), "damaged"),
        (lambda run: next(run.glob("*.safetensors")).unlink(), "damaged"),
        (lambda run: edit(run, lambda d: d.pop("classes")), "damaged"),
        (lambda run: edit(run, lambda d: d["classes"].pop()), "damaged"),
        (lambda run: edit(run, lambda d: d["shape"].update(classes=9)), "damaged"),
        (lambda run: edit(run, lambda d: d.update(format=2)), "format 2, newer"),
        (
            lambda run: edit(run, lambda d: d["plugins"][0].update(name="novel", package="acme")),
            "'novel' from the plugin acme",
        ),
        (lambda run: edit(run, lambda d: d["learner"].update(method="os:system")), "holds no code"),
    ],
)
def test_a_run_that_cannot_load_says_why(run, harm, cause):
    harm(run)
    with pytest.raises(dakit.RunError, match=cause):
        dakit.load(run)


def test_an_own_backbone_is_asked_for_and_never_stored(tmp_path):
    model = fit_blobs(backbone=nn.Linear(6, 4))
    model.save(tmp_path)
    with pytest.raises(dakit.RunError, match="backbone="):
        dakit.load(tmp_path)
    loaded = dakit.load(tmp_path, backbone=nn.Linear(6, 4))
    np.testing.assert_array_equal(loaded.predict_proba(ROWS), model.diagnose(ROWS).probabilities)


SAVED = Path(__file__).parent / "saved_runs"


@pytest.mark.parametrize(("name", "expected"), json.loads((SAVED / "probabilities.json").read_text()).items())
def test_a_run_in_a_released_format_opens_whole_and_predicts_as_it_did(name, expected):
    """These runs, on simulated data, are never regenerated. If one fails, write a migration."""
    model = dakit.load(SAVED / name).model_
    kept = evidence.examples(model, "target")
    np.testing.assert_allclose(
        model.outputs(kept.samples, kept.conditions).logits.softmax(1), expected, atol=1e-4
    )
    assert model.history
    assert model.details["verdicts"]
    assert model.diagnose(kept.samples.numpy()).warnings
