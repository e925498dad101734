import numpy as np
import pytest

import dakit
from dakit.data.channel_order import in_channel_order
from dakit.data.signals import Allowance
from tests import toys

ROWS = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize("signal", [ROWS, Allowance(0).keep(ROWS)], ids=["in memory", "on disk"])
@pytest.mark.parametrize(
    ("own", "names"), [("y+z+x", "x y z"), ("Y (g)+Z (g)+X (g)", "x y z"), ("y++z++x+", "x+ y+ z+")]
)
def test_the_same_channels_are_matched_by_name(signal, own, names):
    with pytest.warns(dakit.DakitWarning, match="another order"):
        (ordered,) = in_channel_order([dakit.Recording(signal, channel=own)], names.split())
    assert ordered.read().tolist() == ROWS[[2, 0, 1]].tolist()


@pytest.mark.parametrize(
    ("own", "names"), [("1+2+0", "0 1 2"), ("h+v+a", "x y z"), (None, "x y z"), (None, "")]
)
def test_other_channels_go_by_position(own, names):
    recording = dakit.Recording(ROWS, channel=own)
    assert in_channel_order([recording], names.split()) == [recording]


@pytest.mark.filterwarnings("ignore:.*another order")
def test_neither_a_fit_nor_a_saved_run_depends_on_the_order_in_the_files(tmp_path):
    def two_channels(seed, order):
        return [
            r.replace(
                signal=np.vstack([r.read(), 3 * r.read()[:, ::-1] ** 2])[::order], channel="x+y"[::order]
            )
            for r in toys.tones(seed=seed)
        ]

    usual, swapped = (
        dakit.fit("dann", two_channels(0, 1), two_channels(1, order), steps=25, window=256)
        for order in (1, -1)
    )
    assert toys.same_weights(usual, swapped)
    usual.save(tmp_path)
    found = dakit.load(tmp_path).predict_proba(two_channels(2, -1))
    assert np.array_equal(found, usual.diagnose(two_channels(2, 1)).probabilities)
