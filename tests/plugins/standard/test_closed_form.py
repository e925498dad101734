"""The closed-form methods against their papers' formulas, and against skada."""

import sys

import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power
from scipy.optimize import linear_sum_assignment, minimize
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

import dakit
from tests.toys import blobs


def pair(rows=40, width=5):
    rng = np.random.default_rng(0)
    source, target = (rng.normal(size=(rows, width)) @ rng.normal(size=(width, width)) for _ in range(2))
    return source, target + 1


def on_arrays(function, *arrays):
    return function(*map(torch.from_numpy, arrays)).numpy()


def skada_transform(adapter, source, target):
    both = adapter.fit_transform(np.vstack([source, target]), sample_domain=np.repeat([1, -2], len(source)))
    return np.split(both, 2)


@pytest.mark.parametrize(("rows", "width"), [(40, 5), (6, 20)])
def test_coral_whitens_and_recolours_as_in_the_paper(rows, width):
    source, target = pair(rows, width)
    whiten = fractional_matrix_power(np.cov(source.T) + np.eye(width), -0.5)
    recolour = fractional_matrix_power(np.cov(target.T) + np.eye(width), 0.5)
    expected = (source - source.mean(0)) @ whiten @ recolour + target.mean(0)
    np.testing.assert_allclose(
        on_arrays(dakit.create("methods", "coral").moved, source, target), expected.real
    )


def test_coral_agrees_with_skada_without_a_ridge():
    skada = pytest.importorskip("skada")
    source, target = pair()
    ours = on_arrays(dakit.create("methods", "coral", ridge=1e-9).moved, source, target) - target.mean(0)
    np.testing.assert_allclose(
        ours, skada_transform(skada.CORALAdapter(reg=None), source, target)[0], atol=1e-4
    )


def test_subspace_alignment_gives_the_papers_similarity_and_skadas():
    source, target = pair()
    method = dakit.create("methods", "subspace-alignment", components=3)
    moved = on_arrays(method.moved, source, target)
    similarity = on_arrays(method.features, moved) @ on_arrays(method.features, target).T
    s, t = source - source.mean(0), target - target.mean(0)
    xs, xt = (np.linalg.svd(side)[2][:3].T for side in (s, t))
    np.testing.assert_allclose(similarity, s @ xs @ xs.T @ xt @ xt.T @ t.T, atol=1e-8)
    theirs = skada_transform(pytest.importorskip("skada").SubspaceAlignmentAdapter(3), source, target)
    np.testing.assert_allclose(similarity, theirs[0] @ theirs[1].T, atol=1e-8)


def test_ot_mapping_sends_each_sample_to_its_optimal_partner_as_skada_does():
    source, target = pair()
    ours = on_arrays(dakit.create("methods", "ot-mapping").moved, source, target)
    np.testing.assert_allclose(ours, target[linear_sum_assignment(cdist(source, target, "sqeuclidean"))[1]])
    theirs = skada_transform(pytest.importorskip("skada").OTMappingAdapter(), source, target)[0]
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize(("shift", "largest"), [(0, 1000), (0, 1.5), (20, 1000)])
def test_kmm_reaches_the_optimum_of_the_papers_programme(shift, largest):
    source, target = pair(rows=25, width=2)
    target += shift  # far enough, and the bound on the weights' mean holds them up
    kernel, across = (np.exp(-cdist(source, side, "sqeuclidean") / 2) for side in (source, target))

    def objective(weights):
        return weights @ kernel @ weights / 2 - across.sum(1) @ weights

    near_one = {"type": "ineq", "fun": lambda weights: [weights.mean() - 0.2, 1.8 - weights.mean()]}
    best = minimize(objective, np.ones(25), bounds=[(0, largest)] * 25, constraints=near_one, tol=1e-10)
    method = dakit.create("methods", "kmm", bandwidth=2, largest=largest)
    ours = on_arrays(method.importance, source, target)
    assert objective(ours) == pytest.approx(best.fun, rel=1e-3)
    assert 0 <= ours.min() <= ours.max() <= largest
    assert 0.2 - 1e-9 <= ours.mean() <= 1.8
    skadas = pytest.importorskip("skada").KMMReweightAdapter(gamma=0.5, B=largest, solver="scipy")
    skadas.fit(np.vstack([source, target]), sample_domain=np.repeat([1, -2], 25))
    assert objective(ours) == pytest.approx(objective(skadas.source_weights_), rel=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["coral", "kmm", "ot-mapping"])
def test_zero_weight_is_plain_logistic_regression(name, classes):
    source, labels, target, _ = blobs(classes=classes)
    model = dakit.fit(name, source, target, labels=labels, weight=0, front_end="identity")
    expected = LogisticRegression(tol=1e-8).fit(source, labels).predict_proba(target)
    np.testing.assert_allclose(model.diagnose(target).probabilities, expected, atol=5e-3)


@pytest.mark.parametrize("name", ["coral", "subspace-alignment", "ot-mapping"])
def test_a_mapping_undoes_a_shift_that_defeats_the_plain_classifier(name):
    source, labels, target, truth = blobs(shift=np.array([9, 0, 0, 0, 0, 0]))
    plain, adapted = (dakit.fit(name, source, target, labels=labels, weight=weight) for weight in (0, 1))
    assert np.mean(plain.diagnose(target).labels == truth) < 0.7
    assert np.mean(adapted.diagnose(target).labels == truth) == 1


def test_a_rare_class_survives_the_limit_on_samples():
    source, labels, target, _ = blobs(rows=300, classes=2)
    labels[-1] = 2
    model = dakit.fit("ot-mapping", source, target, labels=labels, samples=10)
    assert model.diagnose(target).probabilities.shape == (300, 3)


def test_without_pot_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    source, labels, target, _ = blobs()
    with pytest.raises(dakit.PluginError, match=r"\[ot\]"):
        dakit.fit("ot-mapping", source, target, labels=labels)
