"""The default method."""

import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

import dakit
from dakit import likeness
from dakit_plugins.auto import notes
from dakit_plugins.auto.description import BANDS, Described, Description, describe
from dakit_plugins.auto.judge import Judge
from dakit_plugins.physics.front_ends import shortest_length, window_for
from dakit_plugins.physics.spectra import SHORTEST

_USUAL_WINDOW = 4096
_OWN_SETTINGS = ("physics", "network_window")


class Auto(dakit.Learner):
    """Source-only, overruled where fault frequencies or the spectrum clearly say otherwise. Safe for any class mix."""

    needs_target: ClassVar[bool] = False

    physics: bool = True
    """Whether to use shaft speed and bearing frequencies where they are given."""
    network_window: PositiveInt | None = None
    """Samples that the network reads, from the middle of each window. By default, as for source-only."""
    backbone: dakit.Backbone | nn.Module = dakit.part("backbones", None)
    """The network's feature extractor. The default suits the kind of data."""
    steps: PositiveInt = 500
    """The network's training steps."""
    batch_size: Annotated[int, Field(ge=2)] = 64
    """Source samples in a step."""
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    """The network's optimiser."""
    lr: PositiveFloat = 1e-3
    """Its learning rate."""
    weight_decay: NonNegativeFloat = 0.0
    """Its weight decay."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """bfloat16 trains it in mixed precision."""

    def fit(self, task: dakit.Task) -> dakit.Model:
        settings = {key: value for key, value in self.given.items() if key not in _OWN_SETTINGS}
        plain = dakit.create("methods", "source-only", **settings | self._network_framing(task)).fit(task)
        if plain.signature.kind != "signal" or plain.signature.shape[-1] < SHORTEST:
            return notes.about_keeping(plain, task)

        judge = Judge(len(task.classes))
        physics = self._learn_lines(judge, task, plain.signature)
        form = self._form(task.target if physics else None, plain.signature, task)
        source = likeness.survey(
            task.source, form, lambda samples, _: describe(samples, None), task.labels, self.seed
        )
        noise = likeness.chance_distance(form.shape[-1], BANDS)
        judge.source.learn_looks(source, task.labels[source.item], noise)

        parts = {
            k: v for k, v in plain.learner.settings.items() if k.split(".")[0] in ("backbone", "front_end")
        }
        fitted = self.with_settings(**parts, physics=physics, network_window=plain.signature.shape[-1])
        fitted._assemble(plain.learner, plain.shape, judge)
        return fitted._learn_target(task, replace(plain, learner=fitted.eval(), signature=form))

    def build(self, shape: dakit.Shape) -> None:
        network = dakit.create("methods", "source-only", backbone=self.backbone, front_end=self.front_end)
        network.build(shape)
        self._assemble(network, shape, Judge(shape.classes))

    def forward(self, inputs: Tensor) -> dakit.Output:
        described, votes = self._hear(inputs)
        return dakit.Output(described, self.judge(Description.unpack(described), votes))

    def doubts(self, features: Tensor) -> dict[str, Tensor]:
        """Warnings, each with the samples that it applies to."""
        return {"unlike any class in the source": self.judge.is_stranger(Description.unpack(features))}

    def _assemble(self, network: dakit.Learner, shape: dakit.Shape, judge: Judge) -> None:
        assert self.network_window is not None
        del self.backbone  # the network has it
        self.network, self.judge, self._inputs = network, judge, shape.inputs
        self.front_end = Described().wrap(network.front_end, self.network_window, self.physics)

    def _hear(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Packed descriptions, and the network's probabilities."""
        size = math.prod(self._inputs)
        logits = self.network(inputs[:, :size].unflatten(1, self._inputs).contiguous()).logits
        return inputs[:, size:], logits.softmax(1)

    def _network_framing(self, task: dakit.Task) -> dict[str, int]:
        """A shorter window than the usual one, where some recording needs it."""
        if not task.recordings:
            return {}
        if window := self.network_window or self.window:
            return {"window": min(window, self.window or window)}
        room = shortest_length(task.recordings, self.sample_rate or dakit.data.common_rate(task.recordings))
        return {"window": 2 ** int(math.log2(room))} if room < _USUAL_WINDOW else {}

    def _form(self, side: Any, network: dakit.Signature, task: dakit.Task) -> dakit.Signature:
        """Windows long enough for the shaft speeds of `side`, and never shorter than the network's."""
        if not task.recordings:
            return network
        channels, least = network.shape
        wanted = 2 * _USUAL_WINDOW
        if side and network.sample_rate:
            wanted = window_for(side, network.sample_rate)
        room = 2 ** int(math.log2(shortest_length(task.recordings, network.sample_rate)))
        return replace(network, shape=(channels, self.window or max(least, min(wanted, room))))

    def _learn_lines(self, judge: Judge, task: dakit.Task, network: dakit.Signature) -> bool:
        """Find which class shows which defect's lines. Returns whether that is known, and of use in the target."""
        if not (self.physics and notes.has_physics(task.source) and notes.has_physics(task.target)):
            return False

        def look(samples: Tensor, conditions: dakit.Conditions) -> Tensor:
            loudness = samples.double().std(-1).mean(1, keepdim=True).add(1e-30).log().float()
            return torch.cat([describe(samples, conditions), loudness], 1)

        values, item = likeness.survey(
            task.source, self._form(task.source, network, task), look, task.labels, self.seed
        )
        return judge.source.learn_lines(
            likeness.Looks(values[:, :-1], item), task.labels[item], values[:, -1]
        )

    def _learn_target(self, task: dakit.Task, model: dakit.Model) -> dakit.Model:
        def look(samples: Tensor, conditions: dakit.Conditions) -> Tensor:
            return torch.cat(self._hear(self.front_end(samples, conditions)), 1)

        values, item = likeness.survey(task.target, model.signature, look, seed=self.seed)
        described, votes = np.split(values, [-len(task.classes)], axis=1)
        paired = self.judge.learn_target(likeness.Looks(described, item), votes)
        return notes.explain(model, task, self.judge, likeness.Looks(described, item), votes, paired)
