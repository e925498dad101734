import copy
import pickle

import pytest
import torch
from torch import nn

import dakit
from dakit_plugins.backbones.a2cnn import A2CNN
from dakit_plugins.backbones.mlp import MLP
from dakit_plugins.backbones.resnet import ResNet
from dakit_plugins.backbones.wdcnn import WDCNN
from tests.nn.reference import assert_matches_plain_torch

CONVOLUTIONAL = [WDCNN, A2CNN, ResNet]
every_backbone = pytest.mark.parametrize("backbone", [*CONVOLUTIONAL, MLP])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def size(network):
    return sum(parameter.numel() for parameter in network.parameters())


def layer_shapes(network, x):
    outputs = [(x := child(x)) for child in network]
    return [y.shape[1:] for y, child in zip(outputs, network, strict=True) if size(child)]


def test_wdcnn_has_the_published_layers():
    shapes = layer_shapes(WDCNN().build((1, 2048)), torch.randn(2, 1, 2048))
    assert shapes == [(16, 64), (32, 32), (64, 16), (64, 8), (64, 3), (100,)]


def test_a2cnn_has_six_layers_before_the_classifier():
    shapes = layer_shapes(A2CNN().build((1, 2048)), torch.randn(2, 1, 2048))
    assert shapes == [(8, 504), (16, 122), (32, 29), (32, 5), (64, 1), (500,)]


@every_backbone
@pytest.mark.parametrize("shape", [(1, 2048), (3, 333)])
@pytest.mark.parametrize("training", [True, False])
def test_values_and_gradients_are_those_of_plain_torch_layers(backbone, shape, training):
    assert_matches_plain_torch(backbone().build(shape).train(training), torch.randn(6, *shape))


@pytest.mark.parametrize("backbone", CONVOLUTIONAL)
@pytest.mark.parametrize("length", [32, 33, 63, 100, 257, 1000, 1023, 1024, 9000, 20_001])
def test_any_length_from_the_minimum_trains_on_a_single_window(backbone, length):
    assert length >= backbone.min_length
    network = backbone().build((2, length))
    features = network(torch.randn(1, 2, length))
    features.square().sum().backward()
    assert features.shape == (1, {WDCNN: 100, A2CNN: 500, ResNet: 128}[backbone])
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize("backbone", CONVOLUTIONAL)
def test_long_windows_do_not_grow_the_network(backbone):
    assert size(backbone().build((1, 1_000_000))) < 600_000


@pytest.mark.parametrize("shape", [(7,), (2, 5), (2, 3, 4)])
def test_the_mlp_flattens_any_shape(shape):
    network = MLP(hidden=(9, 4), batch_norm=False).build(shape)
    assert layer_shapes(network, torch.randn(3, *shape)) == [(9,), (4,)]
    assert not list(network.buffers())


@every_backbone
def test_copies_and_pickles_give_the_same_features(backbone):
    x = torch.randn(4, 1, 512)
    network = backbone().build((1, 512))
    network(x)
    network.eval()
    assert isinstance(network, nn.Sequential)
    for twin in (copy.deepcopy(network), pickle.loads(pickle.dumps(network))):
        assert torch.equal(twin(x), network(x))


@every_backbone
def test_nan_reaches_the_features_of_its_own_window_only(backbone):
    x = torch.randn(3, 1, 2048)
    x[1, 0, 500] = torch.nan
    with torch.no_grad():
        features = backbone().build((1, 2048)).eval()(x)
    assert features.isnan().any(1).tolist() == [False, True, False]


@every_backbone
def test_training_works_under_autocast(backbone):
    network, x = backbone().build((1, 1024)), torch.randn(8, 1, 1024)
    with torch.autocast("cpu"):
        features = network(x)
    features.sum().backward()
    assert features.dtype == torch.bfloat16
    assert torch.cosine_similarity(features.float(), network(x)).min() > 0.99


@pytest.mark.slow
@every_backbone
def test_onnxruntime_gives_the_same_features_at_any_batch_size(backbone, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    network, x = backbone().build((2, 20_001)), torch.randn(5, 2, 20_001)
    network(x)
    batch = [{0: torch.export.Dim("n")}]
    torch.onnx.export(network.eval(), (x[:2],), tmp_path / "m.onnx", input_names=["x"], dynamic_shapes=batch)
    (features,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"x": x.numpy()})
    torch.testing.assert_close(torch.from_numpy(features), network(x), atol=1e-4, rtol=1e-4)


def test_a_resnet_without_stages_is_refused():
    with pytest.raises(dakit.SettingsError, match="widths"):
        ResNet(widths=())
