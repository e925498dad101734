"""The kernels of linear MMD, the trace ratio and entropy weights against the definitions."""

import math

import pytest
import torch

from dakit import ops
from dakit.ops import cuda
from dakit.ops.cuda import reductions
from tests.ops import references
from tests.ops.references import assert_matches

DTYPES = [torch.float32, torch.float16, torch.bfloat16]


@pytest.fixture(params=["scanned", "sorted"])
def grouping(request, monkeypatch):
    monkeypatch.setattr(reductions, "_SCAN_LIMIT", math.inf if request.param == "scanned" else 0)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("batch", "n", "m", "d"),
    [((), 1, 1, 1), ((2, 3), 20, 64, 33), ((), 700, 37, 70), ((2,), 3, 600, 5), ((), 5, 4, 1100)],
)
def test_linear_mmd_matches_its_definition(device, dtype, batch, n, m, d):
    x, y = torch.randn(*batch, n, d).to(dtype), (torch.randn(*batch, m, d) + 0.5).to(dtype)
    assert_matches(ops.linear_mmd, references.linear_mmd, x, y, device=device)


def test_linear_mmd_loses_no_precision_to_an_offset(device):
    x, y = torch.randn(300, 8) + 1e4, torch.randn(400, 8) + 1e4
    assert_matches(ops.linear_mmd, references.linear_mmd, x, y, device=device)


@pytest.mark.parametrize(
    ("batch", "n", "d", "classes", "dtype"),
    [
        ((), 4, 1, 2, torch.float32),
        ((2, 2), 50, 33, 4, torch.float32),
        ((), 600, 7, 3, torch.float32),
        ((), 70, 5, 40, torch.float32),
        ((), 64, 40, 5, torch.float16),
        ((), 64, 40, 5, torch.bfloat16),
    ],
    ids=str,
)
def test_trace_ratio_matches_its_definition(device, grouping, batch, n, d, classes, dtype):
    labels = torch.randint(classes, (*batch, n))
    features = (torch.randn(*batch, n, d) + labels[..., None] / classes).to(dtype)
    assert_matches(ops.trace_ratio, references.trace_ratio, features, labels, device=device)


def test_trace_ratio_skips_absent_classes_and_loses_no_precision_to_an_offset(device, grouping):
    labels = torch.tensor([3, 7]).repeat(20)
    features = torch.randn(40, 6) + labels[:, None] + 1e4
    assert_matches(ops.trace_ratio, references.trace_ratio, features, labels, device=device)


@pytest.mark.parametrize(("step", "expected"), [(0, 0), (0.1, 1e12)])
def test_classes_with_no_spread_give_a_finite_ratio_and_no_gradient(device, grouping, step, expected):
    labels = torch.arange(900, device=device) % 3
    features = (0.7 + step * labels[:, None].expand(-1, 4)).requires_grad_()
    value = ops.trace_ratio(features, labels, num_classes=3)
    value.backward()
    assert value.item() == pytest.approx(expected)
    assert not features.grad.any()


@pytest.mark.parametrize("wrong", [-1, 3, 2**40])
def test_a_label_out_of_range_spoils_only_its_batch_entry(device, grouping, wrong):
    features, labels = torch.randn(2, 40, 4, device=device), torch.randint(3, (2, 40), device=device)
    labels[1, 7] = wrong
    value, state = cuda.trace_ratio(features, labels, 3)
    grad = cuda.trace_ratio_backward(features, labels, state, torch.ones_like(value))
    assert value.isnan().tolist() == grad.isnan().flatten(1).any(1).tolist() == [False, True]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (520, 4), (2, 3, 7, 10), (33, 31), (19, 1000)], ids=str)
def test_entropy_weights_match_their_definition(device, shape, dtype):
    logits = (2 * torch.randn(shape)).to(dtype)
    assert_matches(ops.entropy_weights, references.entropy_weights, logits, device=device)


def test_entropy_weights_are_right_at_huge_and_masked_logits(device):
    logits = torch.tensor([[1e4, -1e4, 0], [1e4, 1e4, 9999], [0.5, -math.inf, 1], [3e38, -3e38, 0]])
    assert_matches(ops.entropy_weights, references.entropy_weights, logits, device=device)


def test_nan_in_gives_nan_out(device):
    rows = torch.randn(2, 6, 5, device=device)
    rows[1, 2, 3] = torch.nan
    labels = torch.arange(12, device=device).view(2, 6) % 2
    for value in (ops.linear_mmd(rows, rows), ops.trace_ratio(rows, labels), ops.entropy_weights(rows)[:, 2]):
        assert value.isnan().tolist() == [False, True]


@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
def test_half_precision_gradients_round_as_torch_does(device, dtype):
    ties = [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 1 + 3 * 2**-11]
    gap = torch.cat([torch.randn(500), torch.tensor([*ties, 1e-6, 7e4, math.inf, math.nan])]).to(device)
    x = torch.zeros(2, len(gap), dtype=dtype, device=device)
    grad = cuda.linear_mmd_backward(x, x, gap, torch.ones((), device=device))[0]
    torch.testing.assert_close(grad[0], gap.to(dtype), rtol=0, atol=0, equal_nan=True)
