import numpy as np
import pytest

from dakit.likeness import Looks
from dakit_plugins.auto.evidence import SourceEvidence
from dakit_plugins.auto.pairing import pair_off

CLASSES = np.eye(3, 6, dtype=np.float32)
# The second state is a little nearer to the first class than to its own.
EVIDENCE = np.array([[0, -3, -3], [0, -0.5, -3], [-3, -3, 0.0]])


def paired(states, evidence=EVIDENCE):
    source = SourceEvidence(3)
    source.learn_looks(Looks(CLASSES[:, None], np.arange(3)), np.arange(3), noise=0.05)
    return pair_off(Looks(states, np.arange(len(states))), evidence[: len(states)], source)


def test_a_shifted_copy_of_the_source_pairs_off():
    assert paired(CLASSES + 0.4).tolist() == np.eye(3).tolist()


@pytest.mark.parametrize(
    ("states", "evidence"),
    [
        pytest.param(CLASSES[:2], EVIDENCE, id="a class is missing"),
        pytest.param(CLASSES, EVIDENCE * 4, id="the evidence is against it"),
        pytest.param(np.roll(CLASSES, 3, axis=1), 0 * EVIDENCE, id="one class at three speeds"),
        pytest.param(0.55 * CLASSES, EVIDENCE, id="the states are too alike"),
    ],
)
def test_nothing_else_does(states, evidence):
    assert paired(states, evidence) is None
