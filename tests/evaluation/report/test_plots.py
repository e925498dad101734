import io

import matplotlib
import numpy as np
import pytest

import dakit
from dakit.evaluation import report
from dakit.evaluation.metrics import Scores
from tests.toys import blobs


def test_an_envelope_plot_marks_the_harmonics_and_keeps_dollars_as_text(model, labelled):
    settings = dict(matplotlib.rcParams)
    figure = report.plot_envelope_spectrum(model, 1)
    figure.savefig(io.BytesIO(), format="png")  # raises if the file name is read as mathematics
    marks = {c.get_label(): [line[0, 0] for line in c.get_segments()] for c in figure.axes[0].collections}
    bearing = labelled[1][1].bearing
    assert marks["outer race"] == pytest.approx(bearing.bpfo * np.arange(1, 4))
    assert marks["ball"] == pytest.approx(2 * bearing.bsf * np.arange(1, 4))
    assert dict(matplotlib.rcParams) == settings


def test_the_confusion_matrix_has_true_classes_in_rows():
    axes = report.plot_confusion(Scores(["a", "b"], np.array([[3, 1], [0, 5]]))).axes[0]
    assert {text.get_position(): text.get_text() for text in axes.texts} == {
        (0, 0): "3",
        (1, 0): "1",
        (1, 1): "5",
    }


def test_a_table_shows_its_most_shifted_column_first():
    source, labels, target, _ = blobs(shift=0)
    target[:, 4] += 3
    tables = dakit.Table(source, labels, list("abcdef")), dakit.Table(target, None, list("abcdef"))
    adapter = dakit.Adapter("dann", steps=12).fit(tables[0], X_target=tables[1], callbacks=[])
    assert report.plot_examples(adapter).axes[0].get_yticklabels()[0].get_text() == "e"


def test_plotting_what_a_run_lacks_says_why(model):
    with pytest.raises(dakit.RunError, match="no envelope spectrum of recording 99"):
        report.plot_envelope_spectrum(model, 99)
    with pytest.raises(dakit.RunError, match="Call fit first"):
        report.plot_history(dakit.Adapter("dann"))
