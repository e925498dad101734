"""How well a model does on labelled data, over windows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dakit.engine.task import fingerprints
from dakit.errors import DakitWarning, DataError
from dakit.model import Model


@dataclass(frozen=True)
class Scores:
    """Everything follows from the confusion matrix. Scores run from 0 to 1."""

    classes: list[Any]
    confusion: np.ndarray
    """Counts, with a row for each true class and a column for each predicted one."""

    @classmethod
    def of(cls, classes: Sequence[Any], true: np.ndarray, predicted: np.ndarray) -> Self:
        """From class numbers."""
        size = len(classes)
        return cls(list(classes), np.bincount(true * size + predicted, minlength=size**2).reshape(size, size))

    @property
    def support(self) -> np.ndarray:
        return self.confusion.sum(1)

    @property
    def precision(self) -> np.ndarray:
        return self.confusion.diagonal() / self.confusion.sum(0).clip(1)

    @property
    def recall(self) -> np.ndarray:
        return self.confusion.diagonal() / self.support.clip(1)

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.confusion.diagonal() / (self.support + self.confusion.sum(0)).clip(1)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that are present."""
        return float(self.recall[self.support > 0].mean())

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the classes that are present or predicted."""
        return float(self.f1[self.support + self.confusion.sum(0) > 0].mean())

    def to_json(self) -> dict[str, Any]:
        columns = {"precision": self.precision, "recall": self.recall, "f1": self.f1, "support": self.support}
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "macro_f1": self.macro_f1,
            "windows": int(self.confusion.sum()),
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
            "per_class": {
                str(c): {k: v[i].item() for k, v in columns.items()} for i, c in enumerate(self.classes)
            },
        }


def evaluate(model: Model, data: Any, labels: Any = None, *, windows: int | None = None) -> Scores:
    """Score every row, or each recording's consecutive windows (or `windows` evenly spaced ones)."""
    items, carried = model.read_labelled(data, with_labels=labels is None)
    labels = carried if labels is None else labels
    if labels is None or any(label is None for label in labels):
        raise DataError(
            "Scoring needs a label for every recording or row. "
            "Name a table's with --label-column, or use predict for data without labels."
        )
    if len(labels) != len(items):  # type: ignore[arg-type]
        raise DataError(f"There are {len(labels)} labels for {len(items)} samples.")  # type: ignore[arg-type]
    classes, true = class_numbers(model, labels.tolist() if hasattr(labels, "tolist") else list(labels))
    pairs = [
        (true[chunk.item], chunk.logits.argmax(1).numpy()) for chunk in model.scan(items, windows=windows)
    ]
    return Scores.of(classes, *(np.concatenate(column) for column in zip(*pairs, strict=True)))


def seen_in_fit(model: Model, data: Any) -> list[str]:
    """A sentence for each side of the fit that some of this data was part of."""
    with warnings.catch_warnings(action="ignore", category=DakitWarning):  # scoring has given them
        digests = fingerprints(model.read_labelled(data)[0])
    roles = {
        "source": "training data, so the scores say nothing about new data",
        "target": "the target that the run adapted to (without labels), so new data may score lower",
    }
    notes = []
    for side, role in roles.items():
        fitted = set(model.details.get("fitted_on", {}).get(side, []))
        if count := sum(digest in fitted for digest in digests):
            share = "It is" if count == len(digests) else f"{count} of the {len(digests)} recordings are"
            notes.append(f"The run was fitted on this data. {share} {role}.")
    return notes


def class_numbers(model: Model, labels: list[Any]) -> tuple[list[Any], np.ndarray]:
    """Labels are matched as text, since a file cannot say whether its 3 is a number."""
    classes = list(model.classes)
    position: dict[Any, int] = {str(label).casefold(): number for number, label in enumerate(classes)}
    position.update({key: number for number, label in enumerate(classes) for key in (str(label), label)})
    strangers = []
    for label in dict.fromkeys(labels):
        known = [position[key] for key in (label, str(label), str(label).casefold()) if key in position]
        if not known and model.learner.extra_classes:  # an open-set method's name for all that is new
            known = [len(model.classes) - 1]
        if not known:
            strangers.append(label)
            classes.append(label)
        position[label] = known[0] if known else len(classes) - 1
    if strangers:
        message = f"The model knows the classes {model.classes}, but the data has {strangers[:10]}."
        if len(strangers) == len(set(labels)):
            raise DataError(f"{message} Use the source's names.")
        warnings.warn(f"{message} Those count as wrong.", DakitWarning, stacklevel=3)
    return classes, np.array([position[label] for label in labels])
