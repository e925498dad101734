"""Feature extractors: three one-dimensional convolutional networks and a perceptron."""

import dakit


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    registry.backbones.add("wdcnn", "dakit_plugins.backbones.wdcnn:WDCNN")
    registry.backbones.add("a2cnn", "dakit_plugins.backbones.a2cnn:A2CNN")
    registry.backbones.add("resnet", "dakit_plugins.backbones.resnet:ResNet")
    registry.backbones.add("mlp", "dakit_plugins.backbones.mlp:MLP")
