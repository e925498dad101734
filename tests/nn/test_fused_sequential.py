import copy

import pytest
import torch
from torch import nn

from dakit.nn import ConvBlock, FusedSequential, dense
from dakit.ops import native
from tests.nn.reference import assert_matches_plain_torch, in_plain_torch, outcome


@pytest.fixture
def network():
    torch.manual_seed(0)
    return FusedSequential(ConvBlock(2, 5, 4, 2), ConvBlock(5, 18, 3), nn.Flatten(), dense(18 * 3, 7))


@pytest.fixture
def x():
    return torch.randn(6, 2, 36, generator=torch.Generator().manual_seed(1))


def test_the_blocks_and_the_dense_layer_are_one_step_of_autograd(network, x):
    if native.module() is None:
        pytest.skip("the kernels are not built")
    ((chain, _),) = network(x).grad_fn.next_functions
    assert type(chain).__name__ == "_ConvBlocksBackward"
    assert chain.next_functions[1][0].variable is network[0].conv.weight


@pytest.mark.parametrize("layers", [1, 2, 3, 4])
def test_any_leading_part_matches_torchs_layers(network, x, layers):
    assert_matches_plain_torch(network[:layers], x)


@pytest.mark.parametrize("frozen", [0, 1, 3])
def test_frozen_layers_leave_the_other_gradients_right(network, x, frozen):
    plain = in_plain_torch(network)
    gradients = []
    for module in (network, plain):
        module[frozen].requires_grad_(False)
        module(x).square().sum().backward()
        gradients.append([parameter.grad for parameter in module.parameters()])
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["0", "1", "1.conv", "1.norm", "2", "3", "3.0", "3.1"])
def test_a_hooked_layer_is_called_and_each_batch_still_counts_once(network, x, name):
    expected, calls = outcome(in_plain_torch(network), x), []
    network.get_submodule(name).register_forward_hook(lambda *_: calls.append(name))
    torch.testing.assert_close(outcome(network, x), expected, atol=1e-4, rtol=1e-4)
    assert calls == [name]


def test_second_derivatives_pass_through_the_whole_chain(network, x):
    def penalty_gradients(module):
        (slope,) = torch.autograd.grad(module(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), [x, *module.parameters()])

    x.requires_grad_()
    plain = in_plain_torch(network)
    torch.testing.assert_close(penalty_gradients(network), penalty_gradients(plain), atol=1e-3, rtol=1e-3)


def test_the_result_may_be_changed_in_place(network, x):
    assert_matches_plain_torch(nn.Sequential(network[:2], nn.Hardtanh(inplace=True)), x)


def test_a_windows_features_do_not_depend_on_the_rest_of_the_batch(network, x):
    with torch.no_grad():
        torch.testing.assert_close(network.eval()(x), torch.cat([network(row) for row in x.split(1)]))


def test_the_network_compiles_into_one_graph(network, x):
    compiled = torch.compile(copy.deepcopy(network), fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(outcome(compiled, x), outcome(network, x), atol=1e-4, rtol=1e-4)
