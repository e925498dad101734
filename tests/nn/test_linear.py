import pytest
from torch import nn

from dakit.errors import SettingsError
from dakit.nn import mlp


def test_an_mlp_has_a_relu_between_its_layers_and_none_at_the_end():
    network = mlp(5, 4, 2)
    assert [type(layer) for layer in network] == [nn.Linear, nn.ReLU, nn.Linear]
    assert [layer.weight.shape for layer in network[::2]] == [(4, 5), (2, 4)]


def test_an_mlp_of_one_width_is_refused():
    with pytest.raises(SettingsError, match="input and an output width"):
        mlp(5)
