import numpy as np
import pytest
import torch

import dakit
from dakit import likeness


def test_steady_noise_scatters_by_the_chance_distance():
    noise = torch.randn(200, 1, 4096, generator=torch.Generator().manual_seed(0))
    scatter = likeness.spectral_shape(noise).square().sum(1).mean().sqrt()
    assert scatter == pytest.approx(likeness.chance_distance(4096, 32), rel=0.15)


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_a_shape_ignores_gain_and_offset(gain):
    windows = torch.randn(3, 2, 1000, generator=torch.Generator().manual_seed(0)).cumsum(-1)
    assert torch.allclose(
        likeness.spectral_shape(windows), likeness.spectral_shape((windows + 7) * gain), atol=1e-3
    )


def test_a_survey_leaves_out_no_rare_class():
    labels = np.repeat([0, 1, 2], [5000, 3, 1])
    rows = labels[:, None].astype(np.float32)
    seen = likeness.survey(rows, dakit.Signature("table", (1,)), lambda samples, _: samples, labels)
    assert np.bincount(labels[seen.item]).tolist() == [508, 3, 1]


def test_one_recordings_windows_stay_together_unless_it_really_changes():
    values = np.array([[0.0], [2.0], [10.0], [12.0]])
    counts = [
        len(set(likeness.find_groups(likeness.Looks(values, np.array(item)), 1)))
        for item in ([0, 1, 2, 3], [0, 0, 0, 0])
    ]
    assert counts == [4, 2]
