"""Studying the source, with no network: its states, its fault lines, and the window that suits the data."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import dakit
from dakit import likeness
from dakit_plugins.auto.description import BANDS, Description, describe
from dakit_plugins.auto.evidence import SourceEvidence
from dakit_plugins.physics.front_ends import shortest_length, window_for
from dakit_plugins.physics.spectra import SHORTEST

_WINDOW_WITHOUT_SPEED = 8192


class Study(NamedTuple):
    evidence: SourceEvidence
    form: dakit.Signature
    """The windows to describe the target in."""
    physics: bool
    """Whether the lines of every class are known."""


def can_describe(form: dakit.Signature) -> bool:
    return form.kind == "signal" and form.shape[-1] >= SHORTEST


def has_physics(side: Any) -> bool:
    """Whether some recording has all that is needed to find its fault frequencies."""
    return isinstance(side, list) and any(r.sample_rate and r.rpm and r.bearing for r in side)


def study(
    source: Any,
    labels: np.ndarray,
    target: Any,
    least: dakit.Signature,
    *,
    physics: bool = True,
    widen: bool = True,
    seed: int = 0,
) -> Study:
    """Learn from sides that `likeness.survey` takes. With `widen`, recordings get windows longer than `least`."""

    def form_for(side: Any) -> dakit.Signature:
        if not (widen and isinstance(source, list)):
            return least
        rate = least.sample_rate
        wanted = window_for(side, rate) if side and rate else _WINDOW_WITHOUT_SPEED
        room = 2 ** int(math.log2(shortest_length([*source, *target], rate)))
        return replace(least, shape=(least.shape[0], max(least.shape[1], min(wanted, room))))

    evidence = SourceEvidence(int(labels.max()) + 1)
    physics = physics and (not isinstance(source, list) or (has_physics(source) and has_physics(target)))
    seen = None
    if physics:
        # The source's lines are sought in windows that suit its own speeds.
        values, item = likeness.survey(source, form_for(source), _with_loudness, labels, seed)
        seen = likeness.Looks(values[:, :-1], item)
        physics = evidence.learn_lines(seen, labels[item], values[:, -1])
    form = form_for(target if physics else None)
    if seen is None or form != form_for(source):
        seen = likeness.survey(source, form, lambda samples, _: describe(samples, None), labels, seed)
    evidence.learn_looks(seen, labels[seen.item], likeness.chance_distance(form.shape[-1], BANDS))
    return Study(evidence, form, physics)


def second_opinion(source: Any, labels: np.ndarray, target: Any, form: dakit.Signature) -> likeness.Looks:
    """Class probabilities for some of the target's recordings or rows, from no network.

    Signals are judged by their fault lines and spectra. Other data gets a logistic regression, corrected for the
    target's class mix by expectation-maximisation (Saerens, Latinne and Decaestecker, 2002).
    """
    present, numbers = np.unique(labels, return_inverse=True)
    judge = _by_signal if can_describe(form) else _by_regression
    found = judge(source, numbers, target, form)
    probabilities = np.zeros((len(found.item), present.max() + 1))
    probabilities[:, present] = found.values
    return likeness.Looks(probabilities, found.item)


def _by_signal(source: Any, labels: np.ndarray, target: Any, form: dakit.Signature) -> likeness.Looks:
    evidence, form, physics = study(source, labels, target, form)
    values, item = likeness.survey(target, form, lambda x, given: describe(x, given if physics else None))
    found = evidence(Description.unpack(torch.from_numpy(likeness.group_means(values, item))))
    return likeness.Looks((found.lines + found.looks).softmax(1).numpy(), np.unique(item))


def _by_regression(source: Any, labels: np.ndarray, target: Any, form: dakit.Signature) -> likeness.Looks:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    known, unknown = (
        likeness.survey(side, form, lambda samples, _: samples.flatten(1), given)
        for side, given in ((source, labels), (target, None))
    )
    regression = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=500))
    even = regression.fit(known.values, labels[known.item]).predict_proba(unknown.values) + 1e-9
    probabilities = even
    for _ in range(100):
        probabilities = even * probabilities.mean(0)
        probabilities /= probabilities.sum(1, keepdims=True)
    return likeness.Looks(likeness.group_means(probabilities, unknown.item), np.unique(unknown.item))


def _with_loudness(samples: Tensor, conditions: dakit.Conditions) -> Tensor:
    loudness = samples.double().std(-1).mean(1, keepdim=True).add(1e-30).log().float()
    return torch.cat([describe(samples, conditions), loudness], 1)
