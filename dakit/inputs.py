"""Whatever a caller passes as data, in one of the three forms that a task holds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset, IterableDataset

import dakit.data
from dakit.data import Recording, Table
from dakit.engine.task import Data, Kind
from dakit.errors import DataError

SHORTEST_GUESSED_WINDOW = 256


@dataclass(frozen=True)
class Input:
    data: Data
    labels: Sequence[Any] | np.ndarray | None = None
    columns: list[str] | None = None
    is_table: bool = False

    @property
    def kind(self) -> Kind:
        if self.is_table:
            return "table"
        if isinstance(self.data, list):
            return "signal"
        if isinstance(self.data, np.ndarray) and self.data.ndim == 2:
            return "signal" if _rows_look_like_windows(self.data) else "table"
        return {1: "table", 2: "signal"}.get(np.ndim(self.data[0]), "tensor")  # type: ignore[return-value]

    def in_columns(self, columns: list[str] | None, what: str) -> Data:
        """The data with a table's columns in the given order, where both have names."""
        if columns is None or self.columns is None or columns == self.columns:
            return self.data
        position = {name.casefold(): number for number, name in enumerate(self.columns)}
        position.update({name: number for number, name in enumerate(self.columns)})
        if missing := [name for name in columns if name not in position and name.casefold() not in position]:
            raise DataError(f"{what} lacks the column(s) {', '.join(missing[:10])}, which the source has.")
        return np.asarray(self.data)[
            :, [position[name if name in position else name.casefold()] for name in columns]
        ]


def as_input(
    value: Any,
    what: str,
    *,
    with_labels: bool = False,
    features: bool = False,
    columns: list[str] | None = None,
) -> Input:
    """Read a path or dataset name, recordings, a table, a data frame, an array, a tensor or a torch Dataset.

    `features` says that a file holds a feature table, which one without labels cannot show by itself.
    Of a data frame that has all of `columns`, only those are read.
    """
    if isinstance(value, str | os.PathLike):
        value = dakit.data.load(os.fspath(value), features=features, labels=with_labels)
    if isinstance(value, Recording):
        value = [value]
    if isinstance(value, list | tuple) and value and all(isinstance(item, Recording) for item in value):
        labels = [recording.label for recording in value]
        return Input(list(value), None if all(label is None for label in labels) else labels)
    if isinstance(value, Table):
        columns = None if value.columns is None else list(value.columns)
        return Input(_as_array(value.features, what), value.labels, columns, is_table=True)
    if isinstance(value, Dataset):
        return _from_dataset(value, what, with_labels)
    value = select_columns(value, columns)
    names = list(getattr(value, "columns", []))
    named = bool(names) and all(isinstance(name, str) for name in names)
    return Input(_as_array(value, what), columns=names if named else None, is_table=named)


def select_columns(value: Any, columns: list[str] | None) -> Any:
    """Just these columns of a data frame that has them all. Anything else stays as it is."""
    return value[columns] if columns and set(columns) <= set(getattr(value, "columns", [])) else value


def _as_array(value: Any, what: str) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu() if value.is_complex() else value.detach().cpu().float()
    try:
        array = np.asarray(value)
        with np.errstate(over="ignore"):
            array = array.astype(
                np.float32, casting="unsafe" if array.dtype == object else "same_kind", copy=False
            )
    except (TypeError, ValueError) as error:
        raise DataError(
            f"{what} must be real numbers with one sample in each row, or a list of dakit.Recording, "
            f"which may differ in length: {error}"
        ) from error
    if array.ndim < 2 or not array.size:
        raise DataError(
            f"{what} has shape {array.shape}, but needs at least one row, with a sample in each. "
            "Wrap a whole signal in dakit.Recording."
        )
    if not (np.isfinite(array.min()) and np.isfinite(array.max())):
        row = np.flatnonzero(~np.isfinite(array).reshape(len(array), -1).all(1))[0]
        raise DataError(f"{what} has NaN or inf, first in row {row}. Remove or fill those rows.")
    return array


def _rows_look_like_windows(rows: np.ndarray) -> bool:
    """In windows cut at arbitrary times no column is special, so column means differ by chance alone.

    A table's column means differ by much more, or, once it is standardised, not at all.
    """
    if rows.shape[1] < SHORTEST_GUESSED_WINDOW:
        return False
    means = rows.mean(0, dtype=np.float64)
    by_chance = rows[:: max(1, len(rows) // 256)].var(1, dtype=np.float64).mean() / len(rows)
    return bool(1e-3 * by_chance < means.var() < 10 * by_chance)


class _WithoutLabels(Dataset[Any]):
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> Any:
        item = self._dataset[index]
        return item[0] if isinstance(item, tuple | list) else item


def _from_dataset(dataset: Any, what: str, with_labels: bool) -> Input:
    if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__len__") or not len(dataset):
        raise DataError(f"{what} must be a Dataset with a length and at least one item.")
    labels = None
    with torch.random.fork_rng(devices=[]):  # reading an item may draw a random augmentation
        first = dataset[0]
        if with_labels and isinstance(first, tuple | list) and len(first) > 1:
            # torchvision's datasets list their labels, which saves decoding every image.
            listed = hasattr(dataset, "targets") and getattr(dataset, "target_transform", None) is None
            given = dataset.targets if listed else (dataset[number][1] for number in range(len(dataset)))
            labels = [np.asarray(label).item() for label in given]
    return Input(_WithoutLabels(dataset), labels)
