import warnings
from dataclasses import replace

import numpy as np
import pytest

import dakit
from dakit.data.simulate import demo_machines, simulate
from tests import toys

RIG = replace(demo_machines()[0], shaft=1.0)
QUICK = {"steps": 30, "batch_size": 16, "windows": 64}
NOISE = dakit.Recording(np.random.default_rng(0).normal(size=24_000), RIG.sample_rate)


@pytest.fixture(scope="module", params=["auto", "source-only"])
def model(request):
    return dakit.fit(
        request.param, simulate(RIG, seconds=2), [*simulate(RIG, seconds=2, seed=1), NOISE], **QUICK
    )


def test_ordinary_recordings_get_no_warning_and_the_mean_of_their_windows(model):
    new = simulate(RIG, seconds=3, seed=2)
    whole, parts = model.diagnose(new), model.diagnose(new, windows=True)
    assert whole.warnings == [""] * 4
    assert np.allclose(whole.probabilities, [parts.probabilities[parts.item == n].mean(0) for n in range(4)])


def test_what_is_unlike_training_is_named_and_gets_low_confidence(model):
    (outer,) = simulate(RIG, ["outer"], seconds=2, seed=2)
    (other,) = simulate(replace(RIG, resonances=(700,), rpm=300), ["outer"], seconds=2)
    other = other.replace(rpm=10 * RIG.rpm)  # so that it shows the lines of no known defect
    signal = outer.read()
    odd = {
        "flat signal": outer.replace(signal=np.full(24_000, 3.0)),
        "clipped signal": outer.replace(signal=signal.clip(-2, 2)),
        "only noise": NOISE,
        "unlike anything in training": other,
    }
    diagnosis = model.diagnose(list(odd.values()))
    assert diagnosis.warnings == list(odd)
    assert diagnosis.confidence.max() <= 0.5


def test_a_few_clipped_peaks_in_a_long_recording_are_found(model):
    (outer,) = simulate(RIG, ["outer"], seconds=10, seed=2)
    clipped = outer.replace(signal=outer.read().clip(max=np.sort(outer.read()[0])[-40]))
    assert model.diagnose([clipped]).warnings == ["clipped signal"]


def test_a_row_far_from_every_class_is_flagged():
    source = toys.blobs(seed=1)[0]
    rows = np.vstack([source, np.full((1, 6), 40, np.float32)])
    assert np.flatnonzero(toys.fit_blobs("source-only").diagnose(rows).warnings).tolist() == [len(source)]


@pytest.mark.parametrize(
    ("method", "labels", "warns"),
    [
        ("dann", "abc", False),
        ("dann", "a", True),
        ("dann", "aaaaaaaaaabc", True),
        ("source-only", "a", False),
    ],
)
def test_an_adapting_method_warns_of_a_lopsided_target(method, labels, warns):
    target = [toys.tones(seed=n + 1, labels="abc")["abc".index(label)] for n, label in enumerate(labels)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        dakit.fit(method, toys.tones(labels="abc"), target, window=1024, steps=5, windows=32)
    assert any("class mix" in str(each.message) for each in caught) == warns
