import copy

import pytest
import torch
from torch import nn

from dakit.engine.optimizer import Optimizer


@pytest.mark.parametrize(
    ("rule", "reference", "options"),
    [
        ("adam", torch.optim.Adam, {"betas": (0.8, 0.999)}),
        ("adamw", torch.optim.AdamW, {"betas": (0.8, 0.999)}),
        ("sgd", torch.optim.SGD, {"momentum": 0.8}),
    ],
)
def test_updates_match_torchs_own_class_when_phases_take_turns(rule, reference, options):
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Conv2d(2, 3, 2), nn.Conv2d(3, 2, 2)).to(memory_format=torch.channels_last)
    theirs, inputs = copy.deepcopy(ours), torch.randn(4, 2, 5, 5)
    optimizer = Optimizer(list(ours.parameters()), rule, momentum=0.8, weight_decay=0.1)
    expected = reference(theirs.parameters(), lr=0.01, weight_decay=0.1, **options)
    for layer in (0, 1, 1, 0, 1):
        for network in (ours, theirs):
            network(inputs).square().mean().backward(inputs=list(network[layer].parameters()))
        optimizer.update(list(ours.parameters()), 0.01)
        expected.step()
        expected.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
