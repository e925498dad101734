import pytest
import torch

from dakit import ops
from tests.ops import references
from tests.ops.calls import value_and_grads
from tests.ops.references import assert_matches

pytestmark = pytest.mark.usefixtures("cpu_backend")


@pytest.mark.parametrize(("n", "d", "classes"), [(128, 40, 4), (3, 1, 2), (1500, 17, 3), (90, 5, 60)])
def test_trace_ratio_matches_its_definition(n, d, classes, dtype):
    labels = torch.randperm(n) % classes
    assert_matches(ops.trace_ratio, references.trace_ratio, torch.randn(n, d, dtype=dtype), labels)


@pytest.mark.parametrize("values", [(3, 7), (0, 10**15), (False, True)])
def test_absent_classes_are_skipped(values):
    labels = torch.tensor(values)[torch.arange(30) % 2]
    assert_matches(ops.trace_ratio, references.trace_ratio, torch.randn(30, 5), labels)


def test_an_offset_of_ten_thousand_costs_no_precision():
    assert_matches(ops.trace_ratio, references.trace_ratio, torch.randn(200, 9) + 1e4, torch.arange(200) % 4)


def test_classes_far_apart_keep_their_precision():
    labels = torch.arange(200) % 4
    features = torch.randn(200, 9) + 100 * torch.randn(4, 9)[labels]
    assert_matches(ops.trace_ratio, references.trace_ratio, features, labels, tolerance=2e-4)


@pytest.mark.parametrize("op", [ops.trace_ratio, ops.lda_ratio])
@pytest.mark.parametrize("level", [0.0, 0.1])
def test_equal_features_give_zero(op, level):
    value, grad = value_and_grads(op, torch.full((30, 5), level), torch.arange(30) % 4)
    assert value == 0
    assert not grad.any()


def test_classes_with_no_spread_give_the_cap_and_no_gradient():
    value, grad = value_and_grads(ops.trace_ratio, torch.randn(4, 5), torch.arange(4))
    assert value == pytest.approx(1e12)
    assert not grad.any()


def test_one_class_gives_zero():
    value, grad = value_and_grads(ops.trace_ratio, torch.randn(30, 5), torch.full((30,), 2))
    assert 0 <= value < 1e-10
    assert grad.abs().max() < 1e-6


def test_a_projection_gives_the_projected_ratio_and_gets_a_gradient(dtype):
    def projected(op):
        return lambda features, labels, projection: op(features, labels, projection=projection)

    args = torch.randn(40, 7, dtype=dtype), torch.arange(40) % 3, torch.randn(7, 2, dtype=dtype)
    assert_matches(projected(ops.trace_ratio), projected(references.trace_ratio), *args)


def test_scatter_matrices_match_their_definition(dtype):
    args = torch.randn(2, 40, 7, dtype=dtype), torch.randint(5, (2, 40))
    assert_matches(lambda *a: torch.stack(ops.scatter_matrices(*a), -3), references.scatter_matrices, *args)


@pytest.mark.parametrize(("n", "d", "classes"), [(60, 7, 4), (60, 2, 6), (10, 20, 3)])
def test_lda_ratio_is_the_mean_of_the_top_eigenvalues(n, d, classes):
    args = torch.randn(n, d, dtype=torch.float64), 2 * (torch.arange(n) % classes)
    assert_matches(ops.lda_ratio, references.lda_ratio, *args, tolerance=1e-7)
