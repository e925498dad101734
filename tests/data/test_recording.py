import pickle
import subprocess
import sys

import numpy as np
import pytest

from dakit import DataError
from dakit.data import Allowance, Bearing, Recording, Table, load, split_by_time

NOISE = np.random.default_rng(0).normal(size=(2, 1000)).astype(np.float32)


def test_geometry_gives_the_published_frequencies_of_a_6205():
    bearing = Bearing.from_geometry(9, 0.3126, 1.537)
    found = (bearing.bpfo, bearing.bpfi, 2 * bearing.bsf, bearing.ftf)
    assert found == pytest.approx((3.5848, 5.4152, 4.7135, 0.3983), abs=2e-4)
    assert Recording(NOISE, balls=9, ball_diameter=0.3126, pitch_diameter=1.537).bearing == bearing


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"bpfo": 3.5}, "needs bpfi"),
        ({"bpfo": 107, "bpfi": 162, "ftf": 11.9}, "not in Hz"),
        ({"balls": 9, "ball_diameter": 39, "pitch_diameter": 8}, "less than pitch_diameter"),
        ({"sample_rate": 0}, "positive"),
        ({"rpm": float("nan")}, "positive"),
        ({"start": 0.1}, "need a sample_rate"),
        ({"sample_rate": 1000, "stop": 2}, "lasts 1 s"),
        ({"sample_rate": 1000, "start": 0.5, "stop": 0.4}, "no part"),
    ],
)
def test_impossible_values_are_refused_with_the_cause(keywords, cause):
    with pytest.raises(DataError, match=cause):
        Recording(NOISE, **keywords)


def test_too_many_channels_either_way_are_refused():
    with pytest.raises(DataError, match="transpose"):
        Recording(np.zeros((2000, 1500)))


def test_start_and_stop_cut_the_signal_and_move_the_offset():
    part = Recording(NOISE, 1000, start=0.25, stop=0.75).cut(100, 200)
    assert (part.offset, part.duration) == (pytest.approx(0.35), 0.1)
    np.testing.assert_array_equal(part.read(), NOISE[:, 350:450])
    assert np.shares_memory(part.signal, NOISE)


def test_split_by_time_loses_and_shares_no_sample():
    (first,), (last,) = split_by_time([Recording(NOISE, 1000, label="a")])
    assert (first.samples, last.offset, last.label) == (700, 0.7, "a")
    np.testing.assert_array_equal(np.hstack([first.read(), last.read()]), NOISE)


def test_an_anonymous_recording_keeps_only_the_signal_and_its_physics():
    named = Recording(
        NOISE, 1000, 1500, label="secret", path="secret.wav", channel="secret", metadata={"secret": 1}
    )
    assert b"secret" not in pickle.dumps(named.anonymous())
    assert (named.anonymous().rpm, named.anonymous().fingerprint()) == (1500, named.fingerprint())
    assert named.cut(1, None).fingerprint() != named.cut(0, -1).fingerprint()


def test_a_missing_value_is_an_error_that_says_where():
    signal = NOISE.copy()
    signal[1, 500] = np.nan
    with pytest.raises(DataError, match=r"a\.npy.*sample 501 \(0.5 s\)"):
        Recording(signal, 1000, path="a.npy").read(400, 600)


def test_recordings_on_disk_pickle(tmp_path):
    np.save(tmp_path / "a.npy", NOISE)
    for recording in (*load(tmp_path / "a.npy", channel="all"), Recording(Allowance(0).keep(NOISE))):
        assert not isinstance(recording.signal, np.ndarray)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(recording.cut(5, 50))).read(), NOISE[:, 5:50])


def test_a_table_needs_one_label_for_each_row():
    with pytest.raises(DataError, match="one label each"):
        Table(np.zeros((3, 2)), [1, 2])


def test_importing_the_data_layer_loads_no_heavy_library():
    code = "import sys, dakit.data; sys.exit(bool({'torch', 'pandas', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
