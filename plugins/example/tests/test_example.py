import pytest
import torch

import dakit.testing


def test_every_component_keeps_its_contract():
    dakit.testing.check_plugin("dakit-example")


def test_the_loss_adds_the_gaps_between_means_and_between_variances():
    source, target = torch.tensor([[-1.0], [1.0]]), torch.tensor([[1.0], [5.0]])
    loss = dakit.create("losses", "central-moments", moments=2)
    assert loss(source, target) == pytest.approx((3 - 0) + (4 - 1))
