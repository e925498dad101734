"""Copies of a run's network as it stood before adaptation, and a look inside any of them."""

import contextlib
import copy
import math
import warnings

import numpy as np
import torch
from torch import Tensor, nn

from dakit.engine.learner import Learner, Output, seeded
from dakit.engine.method import Method
from dakit.engine.normalisation import calibrate
from dakit.engine.state import load_state, section
from dakit.engine.task import Task
from dakit.errors import FitError
from dakit.evidence import Examples
from dakit.model import Model
from dakit.parts import Conditions

STEPS = 120
BATCH = 32
SHIFTS = 8
LARGEST_NETWORK = 2e7  # multiply-adds for one sample; a larger one would keep the report waiting for minutes


@torch.no_grad()
def inputs_of(model: Model, samples: Tensor, conditions: Conditions) -> Tensor:
    return model.learner.front_end(samples, conditions)


def for_source(learner: Learner, inputs: Tensor) -> Learner:
    """The learner as the source met it in training: under per-domain batch norm, with the source's statistics."""
    if (
        not isinstance(learner, Method)
        or (learner.stages()[-1].batch_norm or learner.batch_norm) != "per-domain"
    ):
        return learner
    own = copy.deepcopy(learner)
    calibrate(own, [inputs])
    return own


def starting_network(model: Model) -> Method | None:
    """The network that a source-free fit began from."""
    kept = {name: torch.from_numpy(a) for name, a in model.arrays.items() if name.startswith("start/")}
    if not (isinstance(model.learner, Method) and section(section(kept, "start"), "extractor")):
        return None
    network = Method()
    for name in ("extractor", "classifier"):
        network.add_module(name, copy.deepcopy(model.learner.get_submodule(name)))
        load_state(network.get_submodule(name), section(section(kept, "start"), name))
    return network.eval()


def unadapted_network(model: Model, source: Examples) -> Learner | None:
    """The same backbone from fresh weights, trained briefly on these examples alone. None if it can't be."""
    learner = model.learner
    inputs = inputs_of(model, source.samples, source.conditions)
    if not isinstance(learner, Method) or _multiply_adds(learner.extractor, inputs[:1]) > LARGEST_NETWORK:
        return None
    if model.signature.kind == "signal" and inputs.shape == source.samples.shape:
        # A few waveforms are soon learnt by heart; shifted in time, they stand in for a whole recording.
        inputs = torch.cat([inputs.roll(k * (inputs.shape[-1] // SHIFTS + 1), -1) for k in range(SHIFTS)])
    backbone = copy.deepcopy(learner.extractor).requires_grad_()
    with seeded(learner.seed):
        for layer in backbone.modules():
            getattr(layer, "reset_parameters", lambda: None)()
    assert source.labels is not None
    labels, rows = np.resize(source.labels, len(inputs)), inputs.contiguous().numpy()
    task = Task(rows, labels, model.classes[: model.shape.classes], rows[:2], "tensor")
    plain = Method(
        backbone=backbone, steps=STEPS, batch_size=BATCH, batch_norm="source", seed=learner.seed, device="cpu"
    )
    with contextlib.suppress(FitError), warnings.catch_warnings(action="ignore"):
        return plain.fit(task).learner
    return None


def network_in(learner: nn.Module) -> Method | None:
    """The learner itself if gradients train it, or else such a network inside it."""
    return next((module for module in learner.modules() if isinstance(module, Method)), None)


class Inside(nn.Module):
    """Answers for the network inside a learner, which only that learner knows how to feed."""

    def __init__(self, learner: Learner, network: Method) -> None:
        super().__init__()
        self.learner, self.network = learner, network

    def forward(self, inputs: Tensor) -> Output:
        heard: list[Output] = []
        with self.network.register_forward_hook(lambda module, arguments, output: heard.append(output)):
            self.learner(inputs)
        return heard[0]


def activations(learner: nn.Module, sample: Tensor) -> dict[str, np.ndarray]:
    """What each layer with weights makes of one input (1, ...), as (channels, positions). Empty without layers."""
    if (network := network_in(learner)) is None:
        return {}
    layers = [layer for layer in network.extractor.children() if list(layer.parameters())]
    outputs = _outputs(learner, layers, sample) or _outputs(learner, [network.extractor], sample)
    found = {}
    for number, (layer, output) in enumerate(outputs.items(), 1):
        kind = "convolution" if any(parameter.ndim > 2 for parameter in layer.parameters()) else "dense"
        found[f"{number}. {kind}"] = output[0].reshape(output.shape[1], -1).numpy()
    return found


def _multiply_adds(network: nn.Module, sample: Tensor) -> int:
    fan_in = {
        layer: math.prod(weight.shape[1:])
        for layer in network.modules()
        if isinstance(weight := getattr(layer, "weight", None), Tensor)
    }
    return sum(out.numel() * fan_in[layer] for layer, out in _outputs(network, list(fan_in), sample).items())


@torch.no_grad()
def _outputs(network: nn.Module, layers: list[nn.Module], sample: Tensor) -> dict[nn.Module, Tensor]:
    """The output of each of these layers, in the order in which they ran."""
    outputs: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, arguments: object, output: object) -> None:
        if isinstance(output, Tensor) and output.ndim > 1:
            outputs[layer] = output.clone()  # the next layer may work in place

    with contextlib.ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(record))
        network(sample)
    return outputs
