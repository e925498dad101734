import json

import numpy as np
import pytest
import torch

import dakit
from dakit.data import stream_windows
from dakit.data.simulate import demo_machines, simulate
from dakit.export import export_onnx
from tests.toys import blobs, fit_blobs

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")

slow = pytest.mark.slow


def machines(seconds=2):
    rig, plant = demo_machines()
    return [simulate(machine, seconds=seconds, seed=seed) for seed, machine in enumerate((rig, plant, plant))]


@pytest.mark.parametrize(
    ("method", "window"),
    [
        pytest.param("drda", 4096, marks=slow),
        ("a2cnn", 1000),
        pytest.param("a2cnn", 4096, marks=slow),
        pytest.param("source-only", 4096, marks=slow),
        pytest.param("dann", 4096, marks=slow),
        pytest.param("mcd", 4096, marks=slow),
    ],
)
def test_onnxruntime_matches_predict_proba_on_unseen_raw_windows(method, window, tmp_path):
    source, target, unseen = machines()
    adapter = dakit.Adapter(method, steps=30, batch_size=16, window=window, windows=100)
    adapter.fit(source, X_target=target, callbacks=[])
    export_onnx(adapter, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    windows = np.concatenate([w for r in unseen for _, w in stream_windows(r, window)])
    windows[0], windows[1] = 7, windows[1] + 100  # a dead sensor, and a large offset
    for batch in (windows, windows[2:3]):
        np.testing.assert_allclose(
            session.run(None, {"windows": batch})[0], adapter.predict_proba(batch), atol=1e-4
        )
    facts = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    assert facts["classes"] == ["ball", "healthy", "inner", "outer"]
    assert (facts["sample_rate"], facts["window"], facts["method"]) == (12000, window, method)


class PerTurn(dakit.FrontEnd):
    uses_conditions = True
    gives_table = True

    def forward(self, samples, conditions=None):
        return (
            samples.square().mean(-1)
            * conditions.bearing
            * conditions.rpm.unsqueeze(1)
            / conditions.sample_rate
        )


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("dann", {"front_end": PerTurn(), "steps": 30, "windows": 100}),
        pytest.param("auto", {"steps": 60, "windows": 200}, marks=slow),
        pytest.param("dann", {"front_end": "envelope", "steps": 30, "windows": 100}, marks=slow),
    ],
)
def test_speed_and_bearing_are_inputs_where_the_front_end_reads_them(method, settings, tmp_path):
    source, target, unseen = machines()
    model = dakit.fit(method, source, target, **settings)
    export_onnx(model, tmp_path / "model.onnx")
    clips = [r.cut(0, model.signature.shape[-1]).replace(rpm=r.rpm * 1.02) for r in unseen + source]
    feed = {
        "windows": np.stack([r.read() for r in clips]),
        "rpm": np.float32([r.rpm for r in clips]),
        "bearing": np.float32(
            [[r.bearing.bpfo, r.bearing.bpfi, r.bearing.bsf, r.bearing.ftf] for r in clips]
        ),
    }
    (found,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed)
    np.testing.assert_allclose(found, model.diagnose(clips).probabilities, atol=1e-4)


def test_a_table_model_names_its_columns_and_none_of_the_users_paths(tmp_path):
    source, labels, target, _ = blobs()
    names = list("abcdef")
    model = dakit.fit("mcd", dakit.Table(source, labels, names), dakit.Table(target, None, names), steps=12)
    export_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (found,) = session.run(None, {"samples": target})
    np.testing.assert_allclose(found, model.diagnose(target).probabilities, atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["columns"]) == names
    assert b".py" not in (tmp_path / "model.onnx").read_bytes()


class ThroughNumpy(dakit.FrontEnd):
    takes_signals = False

    def forward(self, samples, conditions=None):
        return torch.from_numpy(np.tanh(samples.numpy()))


class OtherWhenExported(torch.nn.Linear):
    def forward(self, rows):
        return super().forward(-rows if torch.compiler.is_exporting() else rows)


class Branching(dakit.Method):
    def forward(self, inputs):
        return super().forward(inputs if inputs.sum() > -1e9 else -inputs)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"front_end": ThroughNumpy()}, "The front end 'ThroughNumpy'"),
        ({"backbone": OtherWhenExported(6, 8)}, "The backbone 'OtherWhenExported'.* differ from the model's"),
        pytest.param({"method": Branching}, "The method 'Branching'", marks=slow),
    ],
)
def test_a_part_that_cannot_be_exported_is_named_and_nothing_is_written(settings, named, tmp_path, capfd):
    with pytest.raises(dakit.RunError, match=named):
        export_onnx(fit_blobs(**settings, lr=0.05), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")
