import math

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import dakit
from tests.toys import fit_blobs


@pytest.mark.parametrize("progress", [0, 0.1, 0.5, 1])
def test_dann_schedules_match_the_paper(progress):
    assert dakit.create("schedulers", "ramp")(progress) == pytest.approx(
        2 / (1 + math.exp(-10 * progress)) - 1
    )
    assert dakit.create("schedulers", "annealing")(progress) == pytest.approx(1 / (1 + 10 * progress) ** 0.75)


def observation(shift, spread, seed=0):
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(30) % 3
    features = torch.eye(3, 4)[labels] + spread * torch.randn(30, 4, generator=generator)
    return dakit.Observation(features, labels, features + shift, features[:, :3])


def test_the_balance_factor_leans_to_whichever_goal_lags():
    balance = dakit.create("schedulers", "balance")
    assert balance(0, observation(1, 0.5)) == 0.5  # 0 / 0 at the start
    assert balance(0, observation(2, 0.1)) == 1  # domains at their furthest, classes at their clearest
    assert balance(0, observation(0.1, 1.0)) == 0
    assert balance(0, observation(0, 0.01)) == 0.5  # 0 / 0 again


def test_the_balance_factor_can_use_lda_on_a_whole_epoch():
    balance = dakit.create("schedulers", "balance", projection="lda", update="epoch", epoch=2)
    batches = [observation(1, 0.5, seed) for seed in range(2)]
    balance(0, batches[0])
    assert balance.highest.isinf().all()
    balance(0, batches[1])
    x, y = (torch.cat(column).double().numpy() for column in list(zip(*batches, strict=True))[:2])
    within = sum(np.cov(x[y == c].T, bias=True) * 20 for c in range(3))
    between = np.cov(x.T, bias=True) * 60 - within
    assert balance.highest[1] == pytest.approx(scipy.linalg.eigvalsh(between, within)[-2:].mean(), rel=1e-3)


@pytest.mark.parametrize("name", ["adversarial", "mmd", "linear-mmd"])
def test_a_loss_aligns_features_in_someone_elses_loop(name):
    torch.manual_seed(0)
    source, target, offset = torch.randn(64, 3), torch.randn(64, 3) + 2, torch.zeros(3, requires_grad=True)
    loss, reweighter = dakit.create("losses", name).build(3), dakit.create("reweighters", "entropy")
    optimizer = torch.optim.Adam(
        [{"params": [offset], "lr": 0.03}, {"params": loss.parameters()}], betas=(0.5, 0.99)
    )
    for _ in range(150):
        optimizer.zero_grad()
        loss(source, target + offset, reweighter(torch.zeros(64, 2)), None).backward()
        optimizer.step()
    assert (source.mean(0) - (target + offset).mean(0)).abs().max() < 0.5


@pytest.mark.parametrize("length", [64, 101])
def test_spectra_match_numpy(length):
    windows = torch.randn(3, 2, length, generator=torch.Generator().manual_seed(0))
    amplitudes = (
        np.abs(np.fft.fft(windows - windows.mean(-1, keepdim=True)))[..., : length // 2] / length**0.5
    )
    np.testing.assert_allclose(dakit.create("front_ends", "fft")(windows), amplitudes, atol=1e-5)
    logs = dakit.create("front_ends", "log-spectrum")(windows)
    np.testing.assert_allclose(logs[..., 1:], np.log(amplitudes[..., 1:]), atol=1e-3)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from(["raw", "fft", "log-spectrum"]), st.integers(-9, 9), st.floats(-20, 20))
def test_front_ends_ignore_units_and_offset(name, exponent, offset):
    windows = torch.randn(4, 1, 64, generator=torch.Generator().manual_seed(0))
    outputs = []
    for version in (windows, (windows + offset) * 10.0**exponent):
        front_end = dakit.create("front_ends", name)
        front_end.learn(version, None)
        outputs.append(front_end(version))
    torch.testing.assert_close(*outputs, atol=2e-3, rtol=0)


def test_classifier_discrepancy_is_refused_where_there_is_one_classifier():
    with pytest.raises(dakit.SettingsError, match="two classifiers"):
        fit_blobs("dan", loss="classifier-discrepancy")
