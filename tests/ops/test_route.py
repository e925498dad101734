import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad

from dakit import ops
from dakit.ops import formulas
from tests.ops import references
from tests.ops.calls import call, every_op, value_and_grads
from tests.ops.references import assert_matches, assert_near


@every_op
def test_vmap_of_grad_matches_the_batched_op(name):
    op, _, args = call(name, torch.float64, batch=(2,))
    grads = torch.func.vmap(torch.func.grad(lambda *a: op(*a).sum()))(*args)
    assert_near(grads, value_and_grads(op, *args)[1], 1e-9)


@every_op
def test_forward_mode_matches_the_gradient(name):
    op, _, (x, *rest) = call(name, torch.float64)
    direction = torch.randn_like(x)
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(op(forward_ad.make_dual(x, direction), *rest)).tangent
    assert_near(tangent.sum(), (value_and_grads(op, x, *rest)[1] * direction).sum(), 1e-9)


@every_op
def test_tensors_with_no_memory_give_the_right_shape(name):
    op, _, args = call(name, batch=(2,))
    shape = op(*args).shape
    assert op(*(arg.to("meta") for arg in args)).shape == shape
    with FakeTensorMode() as mode:
        assert op(*map(mode.from_tensor, args)).shape == shape


@pytest.mark.parametrize("name", ["mmd", "linear_mmd", "trace_ratio", "entropy_weights"])
def test_a_vectorised_jacobian_matches_the_definition(name):
    op, definition, (x, *rest) = call(name, torch.float64, batch=(2,))
    actual = torch.autograd.functional.jacobian(lambda x: op(x, *rest), x, vectorize=True)
    assert_near(actual, torch.autograd.functional.jacobian(lambda x: definition(x, *rest), x), 1e-9)


def test_learned_weights_are_right_when_the_rows_go_in_strips(monkeypatch):
    monkeypatch.setattr(formulas, "_PAIRS_AT_ONCE", 60)
    args = *call("mmd", torch.float64)[2], torch.rand(9).double()
    assert_matches(
        lambda x, y, w: ops.mmd(x, y, x_weights=w), lambda x, y, w: references.mmd(x, y, x_weights=w), *args
    )
