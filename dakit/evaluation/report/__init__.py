"""A run as one self-contained HTML page, and each of its plots as a matplotlib figure."""

from dakit.evaluation.report.comparison import Comparison, View, compare
from dakit.evaluation.report.data_plots import plot_envelope_spectrum, plot_examples
from dakit.evaluation.report.model_plots import (
    plot_activations,
    plot_confusion,
    plot_distances,
    plot_embedding,
    plot_history,
)
from dakit.evaluation.report.page import render_report, write_report

__all__ = [
    "Comparison",
    "View",
    "compare",
    "plot_activations",
    "plot_confusion",
    "plot_distances",
    "plot_embedding",
    "plot_envelope_spectrum",
    "plot_examples",
    "plot_history",
    "render_report",
    "write_report",
]
