"""Every registered component keeps its contract."""

import pytest

import dakit
from dakit.testing.plugins import CHECKS

OPTIONS = {
    ("losses", "mmd"): {"distance": True},
    ("losses", "linear-mmd"): {"distance": True},
    ("losses", "classifier-discrepancy"): {"paired": True},
}
KNOWN_FAULTS = {
    ("methods", "a2cnn"): "a collapse is looked for only after a supervised last stage",
    ("backbones", "a2cnn"): "oneDNN's bfloat16 weight gradient is wrong where a tap sees only padding",
    ("backbones", "resnet"): "oneDNN's bfloat16 weight gradient is wrong where a tap sees only padding",
}
REGISTERED = [
    pytest.param(*key, marks=pytest.mark.xfail(key in KNOWN_FAULTS, reason=KNOWN_FAULTS.get(key, "")))
    for kind in CHECKS
    for key in ((kind, name) for name in dakit.default_registry().catalog(kind).names())
]


@pytest.mark.parametrize(("kind", "name"), REGISTERED)
def test_a_registered_component_keeps_its_contract(kind, name):
    CHECKS[kind](name, **OPTIONS.get((kind, name), {}))
