"""check_method passes a sound method, and names what is wrong with a broken one."""

from typing import ClassVar

import numpy as np
import pytest
import torch

import dakit
from dakit.testing import check_method
from dakit.testing.methods import PROMISES


class MeanGap(dakit.Method):
    """Pull the two domains' mean features together."""

    weight: float = 1.0

    def losses(self, source, target):
        return {"gap": self.weight * dakit.ops.linear_mmd(source.features, target.features)}


class NearestMean(dakit.Learner):
    """Centre each domain, and take the nearest class mean."""

    def build(self, shape):
        self.register_buffer("means", torch.zeros(0))

    def learn(self, source, target, task):
        rows = source.inputs().flatten(1)
        means = torch.stack([rows[source.labels == c].mean(0) for c in range(len(task.classes))])
        self.means = means - rows.mean(0) + target.inputs().flatten(1).mean(0)

    def forward(self, inputs):
        return dakit.Output(inputs.flatten(1), -(inputs.flatten(1)[:, None] - self.means).square().sum(2))


def broken(base, **members):
    """A subclass with some members replaced. Pickle cannot find it, as with any class made in a function."""
    return type("Broken", (base,), {"__doc__": "Broken.", "__qualname__": "<locals>.Broken", **members})


def plus(term):
    return broken(MeanGap, losses=lambda self, s, t: {**MeanGap.losses(self, s, t), "x": term(self, s, t)})


def counts_steps_in_an_attribute(self, source, target):
    self.calls = getattr(self, "calls", 0) + 1
    return self.calls * target.features.square().mean()


def learns_into_an_attribute(self, source, target, task):
    NearestMean.learn(self, source, target, task)
    self.order = [1, 0, *range(2, len(task.classes))]


def reads_that_attribute(self, inputs):
    features, logits = NearestMean.forward(self, inputs)
    return dakit.Output(features, logits[:, getattr(self, "order", slice(None))])


BROKEN = {
    "rows alone": broken(NearestMean, forward=lambda self, x: NearestMean.forward(self, x - x.mean(0))),
    "repeats": plus(lambda self, s, t: np.random.rand() * t.features.mean()),
    "saves": broken(NearestMean, learn=learns_into_an_attribute, forward=reads_that_attribute),
    "adapts": broken(NearestMean, learn=lambda self, s, t, task: NearestMean.learn(self, s, s, task)),
    "weight": broken(MeanGap, losses=lambda self, s, t: {"gap": self.weight * t.features.mean().detach()}),
    "learns": broken(MeanGap, source_loss=lambda self, z, y: -MeanGap.source_loss(self, z, y)),
    "missing classes": plus(lambda self, s, t: s.features[s.labels == 0].mean()),
    "several sources": plus(lambda self, s, t: s.features[s.domain == 0].mean()),
    "recordings": plus(lambda self, s, t: t.inputs.std(-1).log().mean()),
    "resumes": plus(counts_steps_in_an_attribute),
    "mixed precision": plus(lambda self, s, t: torch.zeros(3, 3).index_add(0, s.labels, s.logits).mean()),
    "collapse": broken(NearestMean, fit=lambda self, task: FITTED_ANYWAY),
    "source-free": broken(MeanGap, source_free=True),
}
FITTED_ANYWAY = NearestMean().fit(dakit.make_task(np.eye(8)[:3], np.eye(8)[:3], labels=[0, 1, 2]))


def test_a_sound_method_passes_without_being_registered():
    check_method(MeanGap)


def test_a_sound_closed_form_method_passes():
    check_method(NearestMean)


@pytest.mark.parametrize("promise", PROMISES)
def test_each_promise_catches_a_method_that_breaks_it(promise):
    with pytest.raises(AssertionError, match=f"Broken must {PROMISES[promise][0]}"):
        check_method(BROKEN[promise], skip=set(PROMISES) - {promise})


def test_a_method_that_reads_target_labels_cannot_fit_at_all():
    with pytest.raises(AssertionError, match=r"must fit .* no attribute 'labels'"):
        check_method(plus(lambda self, s, t: t.labels.float().mean()))


def test_a_source_free_method_with_only_supervised_stages_is_told_so():
    with pytest.raises(AssertionError, match="no stage that can run"):
        check_method(BROKEN["source-free"], skip=set(PROMISES) - {"source-free"})


def test_a_method_that_takes_only_recordings_is_checked_on_recordings():
    class NeedsRecordings(MeanGap):
        """Refuses a table."""

        seen: ClassVar[set] = set()

        def fit(self, task):
            self.seen.add(task.kind)
            if not task.recordings:
                raise dakit.DataError("Recordings only.")
            return super().fit(task)

    check_method(NeedsRecordings, skip=set(PROMISES) - {"rows alone", "saves", "missing classes"}, steps=2)
    assert NeedsRecordings.seen == {"table", "signal"}


def test_a_misspelt_promise_is_not_silently_skipped():
    with pytest.raises(dakit.SettingsError, match="Did you mean 'resumes'"):
        check_method(MeanGap, skip=["resume"])
