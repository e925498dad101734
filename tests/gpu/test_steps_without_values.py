"""Training steps on torch's meta device, which needs no GPU.

Meta tensors have no values, so whatever would make the host wait for a GPU raises an error here.
"""

import contextlib

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import dakit
from tests.gpu.fitting import fit


class OneDevice(TorchDispatchMode):
    """Refuses what meta tensors allow and a GPU's do not: an operation on them and a CPU array."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        devices = {leaf.device for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf) and leaf.ndim}
        assert len(devices) <= 1, f"{function} mixes devices"
        return function(*args, **kwargs or {})


class Finished(Exception):
    pass


@pytest.fixture
def run_steps(monkeypatch):
    from dakit.engine.history import History
    from dakit.engine.optimizer import Optimizer

    def finish(history):
        raise Finished

    # torch has no autocast or fused Adam for this device.
    monkeypatch.setattr(torch, "autocast", lambda *arguments, **keywords: contextlib.nullcontext())
    monkeypatch.setattr(Optimizer, "update", lambda *arguments: None)
    monkeypatch.setattr(History, "flush", finish)
    monkeypatch.setattr(History, "require_finite", lambda history: None)  # it reads values after an error

    def run(method, **settings):
        with pytest.raises(Finished), OneDevice():
            fit("meta", method, steps=2, **settings)

    return run


@pytest.mark.parametrize("method", ["drda", "dann", "mcd"])
def test_a_step_reads_no_value_and_stays_on_its_device(run_steps, method):
    run_steps(method)


@pytest.mark.parametrize(
    ("loss", "error"),
    [
        (lambda logits: logits.sum() * logits.max().item(), "meta"),
        (lambda logits: logits @ torch.ones(3), "mixes"),
    ],
    ids=["a read", "a CPU tensor"],
)
def test_a_step_that_does_otherwise_is_noticed(run_steps, loss, error):
    class Careless(dakit.Method):
        def losses(self, source, target):
            return {"term": loss(target.logits).sum()}

    with pytest.raises((RuntimeError, AssertionError), match=error):
        run_steps(Careless)
