import pytest
import torch

from dakit.nn import reverse_gradient, scale_gradient


@pytest.mark.parametrize("factor", [0.25, torch.tensor(0.25)])
@pytest.mark.parametrize(("layer", "sign"), [(scale_gradient, 1), (reverse_gradient, -1)])
def test_the_value_passes_and_the_gradient_is_scaled(layer, sign, factor):
    x = torch.tensor([1.0, -3.0], requires_grad=True)
    y = layer(x, factor)
    y.square().sum().backward()
    assert torch.equal(y, x)
    assert x.grad.tolist() == [0.5 * sign, -1.5 * sign]


def test_a_later_change_to_the_factor_does_not_reach_the_gradient():
    x, factor = torch.ones(1, requires_grad=True), torch.tensor(2.0)
    y = scale_gradient(x, factor)
    factor.zero_()
    y.backward()
    assert x.grad == 2


def test_reversal_compiles_into_one_graph():
    x = torch.ones(2, requires_grad=True)
    torch.compile(lambda x: reverse_gradient(x, 3.0).sum(), fullgraph=True, backend="aot_eager")(x).backward()
    assert x.grad.tolist() == [-3, -3]
