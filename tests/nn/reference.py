"""dakit's layers rebuilt from torch's own, and a comparison of the two."""

import copy

import torch
from torch import nn

from dakit.nn import BatchNorm, ConvBlock, FusedSequential


def in_plain_torch(module):
    """A copy of `module` with the same weights, in the same order, that runs none of dakit's layers."""
    if isinstance(module, ConvBlock):
        conv = module.conv
        sizes = (conv.in_channels, conv.out_channels, conv.kernel_size, conv.stride, conv.padding)
        plain = nn.Conv1d(*sizes, bias=conv.bias is not None, dtype=conv.weight.dtype)
        plain.load_state_dict(conv.state_dict())
        layers = nn.Sequential(plain)
        layers.extend([in_plain_torch(module.norm)] if module.norm else [])
        layers.extend([nn.ReLU()] if module.relu else [])
        return layers.extend([nn.MaxPool1d(module.pool)] if module.pool > 1 else [])
    twin = copy.deepcopy(module)
    if isinstance(twin, BatchNorm):
        twin.__class__ = nn.BatchNorm1d
    if isinstance(twin, FusedSequential):
        twin.__class__ = nn.Sequential
    for name, child in twin.named_children():
        setattr(twin, name, in_plain_torch(child))
    return twin


def outcome(module, x):
    """The output, the gradients of a weighted sum of it, and the buffers afterwards."""
    x = x.detach().requires_grad_()
    y = module(x)
    upstream = torch.randn(y.shape, generator=torch.Generator().manual_seed(0)).to(y)
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    return [y, *torch.autograd.grad(y, [x, *trained], upstream), *module.buffers()]


def assert_matches_plain_torch(module, x, tolerance=2e-4):
    """Compare with torch's layers in float64. `tolerance` is a share of each tensor's largest value."""
    expected = outcome(in_plain_torch(module).double(), x.double())
    for ours, theirs in zip(outcome(module, x), expected, strict=True):
        scale = max(theirs.detach().nan_to_num().abs().max().item(), 1)
        torch.testing.assert_close(
            ours.double(), theirs.double(), rtol=0, atol=tolerance * scale, equal_nan=True
        )
