import numpy as np
import pytest

from dakit.data import Recording, Table, check, load, signal_faults, stream_windows, window_faults

TIME = np.arange(4096)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape or 20_000)


def recording(name, signal=None, rate=12000, **known):
    return Recording(noise(seed=sum(name.encode())) if signal is None else signal, rate, path=name, **known)


@pytest.mark.parametrize(
    "windows",
    [
        noise(300, 4096),
        *(np.round(noise(300, 4096) * steps) for steps in (0.7, 2, 4, 10, 100)),
        np.sin(2 * np.pi * TIME / 12)[None].astype(np.float32),
        np.round(np.sin(TIME * 0.123) * np.linspace(5, 2000, 300)[:, None]),
        1000 + 1e-3 * noise(50, 4096).astype(np.float32),
    ],
)
def test_ordinary_and_quantised_signals_are_not_flagged(windows):
    assert not np.any(signal_faults(windows))


@pytest.mark.parametrize(
    "windows",
    [
        noise(100, 4096).clip(-2.5, 2.5),
        noise(100, 4096).clip(None, 1),
        noise(100, 4096).clip(-0.01, 0.01),
        np.round(noise(100, 4096) * 60).clip(-128, 127),
        np.sin(TIME * 0.123)[None].clip(-0.9, 0.9),
        np.stack([noise(9, 4096), noise(9, 4096).clip(-1, 1)], axis=1),
    ],
)
def test_clipped_windows_are_flagged(windows):
    flat, clipped = signal_faults(windows)
    assert clipped.all()
    assert not flat.any()


@pytest.mark.parametrize("steps", [1e4, 1e7])
def test_six_samples_on_a_rail_are_enough_however_near_the_next_ones_lie(steps):
    windows = np.round(noise(100, 12_000) * steps)
    rails = np.sort(windows)[:, [5, -6]].T[..., None]
    assert signal_faults(windows.clip(*rails)).clipped.all()


def test_flat_windows_are_flagged_even_if_they_flicker():
    flat, clipped = signal_faults(
        np.stack([np.zeros(4096), np.full(4096, 2.5), 7 + (TIME % 500 == 0), noise(4096)])
    )
    assert flat.tolist() == [True, True, True, False]
    assert not clipped.any()


@pytest.mark.parametrize("count", [None, 2])
def test_clipping_is_found_in_windows_that_were_resampled(count):
    overloaded = Recording(np.concatenate([noise(40_960), noise(40_960).clip(-2, 2)]), 48000)
    ((starts, _),) = stream_windows(overloaded, 1024, 12000, count=count)
    half = len(starts) // 2
    assert window_faults(overloaded, starts, 1024, 12000).clipped.tolist() == [False] * half + [True] * half


def test_all_problems_are_reported_at_once_and_only_unusable_data_is_fatal():
    broken = noise()
    broken[77] = np.inf
    source = [
        recording("good"),
        recording("dead", np.zeros(20_000)),
        recording("dying", np.concatenate([noise(), np.zeros(20_000)])),
        recording("loud", noise().clip(-3, 3)),
        recording("short", noise(4000)),
        recording("holed", broken),
    ]
    problems = check(source, [recording("copy", source[0].signal.copy()), recording("new")], window=4096)
    assert [(problem.recording.path, problem.fatal) for problem in problems] == [
        *((name, True) for name in ("short", "holed")),
        *((name, False) for name in ("dead", "dying", "loud", "copy")),
    ]
    causes = ["fewer than one window", "NaN", "flat", "flat for", "clipped", "both sides"]
    assert all(cause in problem.message for cause, problem in zip(causes, problems, strict=True))


def test_a_rate_that_follows_the_label_matters_only_if_resampling_does_not_hide_it():
    source = [recording("a", rate=48000, label="healthy"), recording("b", label="inner")]
    assert check(source, window=4096) == []
    (problem,) = check(source, window=4096, sample_rate=48000)
    assert "gives away the label" in problem.message


def test_unknown_rates_and_unequal_channels_are_fatal():
    problems = check([recording("a"), recording("b", rate=None)], [recording("c", noise(2, 5000))])
    assert [problem.fatal for problem in problems] == [True, True]
    assert "rate of b is unknown" in problems[0].message


def test_overlapping_parts_of_one_file_are_the_same_recording_and_adjacent_parts_are_not(tmp_path):
    np.save(tmp_path / "a.npy", noise())
    (whole,) = load(tmp_path / "a.npy", sample_rate=1000)
    assert "both sides" in check([whole.cut(0, 9000)], [whole.cut(8000, None)])[0].message
    assert check([whole.cut(0, 9000)], [whole.cut(9000, None)]) == []


def test_one_signal_under_two_labels_is_reported():
    (problem,) = check([recording("a", noise(), label="inner"), recording("b", noise(), label="outer")])
    assert "different labels" in problem.message


def test_tables_must_agree_in_width_and_in_kind():
    assert check(Table(noise(5, 3)), Table(noise(6, 3))) == []
    assert check(Table(noise(5, 3)), Table(noise(5, 4)))[0].fatal
    assert check(Table(noise(5, 3)), [recording("a")])[0].fatal


@pytest.mark.parametrize("spec", ["cwru:end=drive", "cwru:end=fan,diameter=7", "uestc", "hit-sm"])
def test_real_recordings_raise_no_false_alarm(real_data, spec):
    recordings = load(spec)
    # 13 samples of this file lie on the recorder's 10 V rail.
    overloaded = ["uestc/Data/I_1400/I_1400_1.mat"] if spec == "uestc" else []
    assert [problem.recording.path for problem in check(recordings, window=4096)] == overloaded
    for each in recordings:
        for length in (1024, 4096):
            flagged = sum(np.sum(signal_faults(windows)) for _, windows in stream_windows(each, length))
            # This file has a true dropout, in which two values alternate for about 0.1 s.
            assert flagged == 2 * ((each.path, length) == ("cwru/283.mat", 1024)), each
