import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dakit.data import resample
from dakit.evaluation import Case
from dakit.evaluation.noise import with_noise
from tests.toys import tones


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-20, 40), st.sampled_from([1e-3, 1, 500]), st.sampled_from([4000, 16000]))
def test_the_ratio_holds_at_the_common_rate_whatever_the_gain_and_offset(snr, gain, rate):
    target = [r.replace(signal=gain * (r.signal + 5)) for r in tones(rate, seconds=2)]
    case = Case(tones(seed=1), target, target[:1])
    noisy = with_noise(case, snr, 0, on_source=False)
    assert noisy.source is case.source
    for clean, after in zip([*target, target[0]], noisy.target + noisy.scored, strict=True):
        before = resample(clean, 4000).read()
        assert 10 * np.log10(before.var() / (after.read() - before).var()) == pytest.approx(snr, abs=0.3)


def test_noise_repeats_under_a_seed_and_differs_between_recordings_and_seeds():
    case = Case(tones(seed=1), tones())
    first, again, other = (
        np.concatenate([r.read() for r in with_noise(case, -40, seed, on_source=True).source])
        for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert np.abs(np.corrcoef(first, other) - np.eye(4)).max() < 0.1
