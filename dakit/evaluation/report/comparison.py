"""Both sides' features before and after adaptation, from the examples that a run kept."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from dakit import evidence
from dakit.errors import RunError
from dakit.evaluation.report import measures, networks
from dakit.evidence import Examples
from dakit.model import Model
from dakit.parts import Conditions

MOST_POINTS = 160
BEFORE, AFTER = "Before adaptation", "After adaptation"


@dataclass(frozen=True, eq=False)
class View:
    """The same examples, as one network sees them."""

    title: str
    source: np.ndarray
    """Features (n, width). n is 0 if the run has nothing of its source."""
    target: np.ndarray
    """Features (m, width)."""
    probabilities: np.ndarray | None = None
    """(m, classes), for the target. None where there is no classifier."""
    network: nn.Module | None = None

    @functools.cached_property
    def mmd(self) -> float:
        return measures.mmd(self.source, self.target)

    @functools.cached_property
    def divergence(self) -> float:
        return measures.domain_divergence(self.source, self.target)

    @functools.cached_property
    def embedding(self) -> list[np.ndarray]:
        """The source's and the target's points in one t-SNE map."""
        return np.split(measures.embed(np.concatenate([self.source, self.target])), [len(self.source)])


@dataclass(frozen=True, eq=False)
class Comparison:
    model: Model
    views: list[View]
    """Before and after; a single one if the method doesn't adapt."""
    definition: str
    """What "before" is for this run, in a sentence or two."""
    source_labels: np.ndarray
    target_inputs: Tensor
    """The target's examples, after the front end."""
    target_item: np.ndarray
    """The recording or row of each."""


@torch.no_grad()
def compare(run: "evidence.Run | Comparison") -> Comparison:
    """Pass a run's examples through its network before and after adaptation. Plots take the result for a run."""
    if isinstance(run, Comparison):
        return run
    model = evidence.model_of(run)
    source, target = (evidence.examples(model, side) for side in evidence.SIDES)
    if target is None:
        raise RunError("This model kept no examples of its data. Fit it with dakit.fit or Adapter.")
    target = _rows(target, _spread(len(target.item)))
    inputs = networks.inputs_of(model, target.samples, target.conditions)
    if source is None:
        labels = model.arrays.get("start/labels", np.arange(0))
        views, definition = _without_source(model, inputs, _spread(len(labels)))
        return Comparison(model, views, definition, labels[_spread(len(labels))], inputs, target.item)
    # Alternate examples of each class train the unadapted network, and the others are shown.
    assert source.labels is not None
    by_class = np.argsort(source.labels, kind="stable")
    practice, shown = _rows(source, by_class[::2]), _rows(source, by_class[1::2])
    views, definition = _with_source(model, practice, shown, inputs)
    return Comparison(model, views, definition, source.labels[by_class[1::2]], inputs, target.item)


def _with_source(model: Model, practice: Examples, shown: Examples, target: Tensor) -> tuple[list[View], str]:
    learner = model.learner
    source, others = (networks.inputs_of(model, side.samples, side.conditions) for side in (shown, practice))
    own = networks.for_source(learner, torch.cat([source, others]))
    features = own(source).features.numpy()
    inner = networks.network_in(learner)
    if inner is not None and inner is not learner and not inner.needs_target:
        unadapted_part = networks.Inside(learner, inner)
        before = _view(BEFORE, unadapted_part(source).features.numpy(), unadapted_part, target)
        return [before, _view(AFTER, features, learner, target)], (
            "“Before” is the source-only network inside this model. “After” is the model's own features and final "
            "verdicts. It leaves that network's layers as they are, and need not bring the two sides together."
        )
    if not learner.needs_target:
        return [_view("Not adapted", features, learner, target)], (
            "This model was not adapted to the target, so it has no before and after."
        )
    after = _view(AFTER, features, learner, target)
    with torch.enable_grad():
        unadapted = networks.unadapted_network(model, practice)
    if unadapted is not None:
        before = _view(BEFORE, unadapted(source).features.numpy(), unadapted, target)
        definition = (
            f"“Before” is a stand-in: the same backbone, trained for this report alone, for {networks.STEPS} steps on "
            f"{len(others)} source examples that are not shown. A full source-only fit may do better than it."
        )
    else:
        sides = [source, target]
        definition = "“Before” is the front end's output, which is what the method was given."
        if model.signature.kind == "signal" and source.shape == shown.samples.shape:
            sides = [torch.fft.rfft(side).abs() for side in sides]
            definition = "“Before” is the amplitude spectrum of the waveforms that the method was given."
        before = View(BEFORE, sides[0].flatten(1).numpy(), sides[1].flatten(1).numpy())
    remark = ", each side with its own batch-norm statistics" if own is not learner else ""
    if inner is None:
        remark = ", which show no change if the method moves or reweights only the source"
    return [before, after], f"{definition} “After” is the fitted model's features{remark}."


def _without_source(model: Model, target: Tensor, rows: np.ndarray) -> tuple[list[View], str]:
    width = model.learner(target[:1]).features.shape[1]
    source = model.arrays.get("start/features", np.empty((0, width), np.float32))[rows]
    after = _view(AFTER, source, model.learner, target)
    if (start := networks.starting_network(model)) is None:
        return [after], "This fit had no source data, and kept no network to compare with."
    return [_view(BEFORE, source, start, target), after], (
        "This fit had no source data. “Before” is the saved run that it started from, and “after” is the fitted "
        "model. Any source features are that run's, on both sides of the comparison."
    )


def _view(title: str, source: np.ndarray, network: nn.Module, target: Tensor) -> View:
    features, logits = network(target)
    return View(title, source, features.numpy(), logits.softmax(1).numpy(), network)


def _spread(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, MOST_POINTS)).astype(int)


def _rows(examples: Examples, rows: np.ndarray) -> Examples:
    rate, rpm, bearing = examples.conditions
    labels = None if examples.labels is None else examples.labels[rows]
    return Examples(
        examples.samples[rows], Conditions(rate, rpm[rows], bearing[rows]), examples.item[rows], labels
    )
