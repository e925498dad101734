import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import dakit
from dakit.evaluation.metrics import Scores, evaluate, seen_in_fit
from tests.toys import blobs, fit_blobs


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_scores_match_scikit_learn(pairs):
    true, predicted = np.array(pairs).T
    scores = Scores.of("abcd", true, predicted)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(true, predicted))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(true, predicted))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    assert scores.precision == pytest.approx(
        metrics.precision_score(true, predicted, labels=range(4), average=None)
    )


def test_labels_match_as_text_and_strangers_count_as_wrong():
    model, (_, _, rows, labels) = fit_blobs(steps=25), blobs()
    assert evaluate(model, rows, labels.astype(str)).accuracy == 1
    with pytest.warns(dakit.DakitWarning, match="count as wrong"):
        assert evaluate(model, rows, np.where(labels == 2, 5, labels)).accuracy == pytest.approx(2 / 3)
    with pytest.raises(dakit.DataError, match="source's names"):
        evaluate(model, rows, labels + 10)


def test_data_that_was_fitted_on_is_recognised():
    model, (source, _, target, _) = fit_blobs(), blobs()
    assert "training data" in seen_in_fit(model, source)[0]
    assert "adapted to" in seen_in_fit(model, target)[0]
    assert seen_in_fit(model, blobs(seed=5)[0]) == []
