"""Reading whatever the user names, and noting what cannot be read."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from dakit.data.bearing import Bearing
from dakit.data.channels import Channel, ChannelChoice, choose, join, looks_like_amplitudes, usable
from dakit.data.checks import Problem
from dakit.data.dataset import DATASET_SPEC, parse_dataset
from dakit.data.features import array_table, sheet_table
from dakit.data.folders import could_be_recording, folder_rows
from dakit.data.labels import labels_of, respellings
from dakit.data.manifest import Row, is_manifest, manifest_rows
from dakit.data.output import VERDICT_COLUMNS
from dakit.data.reader import ArrayReader, TableReader, channels_of, reading
from dakit.data.recording import Recording, Table, positive
from dakit.data.sheet import LABEL_NAMES, Sheet, sheet_channels
from dakit.data.signals import Allowance
from dakit.errors import DataError, suggest
from dakit.registry import default_registry

LOAD_BUDGET = 192 * 2**20  # bytes of samples that one `load` keeps in memory
_SLOWEST_SIGNAL = 100.0  # Hz. Labelled rows that come more slowly are features with a time stamp.


@dataclass
class Survey:
    """Reads as much as it can, and notes the rest as problems. The options are those of `load`.

    With `every_channel`, a file with several channels and no choice gives a recording for each.
    """

    sample_rate: float | None = None
    rpm: float | None = None
    channel: ChannelChoice = None
    bearing: Bearing | None = None
    label_column: str | None = None
    features: bool = False
    every_channel: bool = False
    labels: bool = True
    recordings: list[Recording] = field(default_factory=list)
    table: Table | None = None
    problems: list[Problem] = field(default_factory=list)
    has_parts: bool = False  # whether any recording is only a part of its file
    _allowance: Allowance = field(default_factory=lambda: Allowance(LOAD_BUDGET))

    def __post_init__(self) -> None:
        positive(self.sample_rate, "The sampling rate")
        positive(self.rpm, "The rpm")

    @property
    def data(self) -> list[Recording] | Table:
        return self.recordings if self.table is None else self.table

    def add(self, spec: str | os.PathLike[str]) -> "Survey":
        name = os.fspath(spec)
        path = Path(name).expanduser()
        named = DATASET_SPEC.fullmatch(name)
        if name and os.path.isdir(path):  # noqa: PTH112  (unlike Path's, these accept any text)
            self._add_folder(path, name)
        elif os.path.isfile(path):  # noqa: PTH113
            self._add_file(Row(name, path))
        elif named and (named[2] is not None or name in default_registry().datasets):
            self._add_dataset(name)
        else:
            siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
            hint = suggest(path.name, [*siblings[:1000], *default_registry().datasets.names()])
            hint = (
                hint
                if hint.startswith("Did")
                else "Check the path; `dakit list datasets` names the datasets."
            )
            raise DataError(f"There is no file, folder or dataset called {name!r}. {hint}")
        if self.table is None and not self.recordings and not any(p.fatal for p in self.problems):
            self._refuse(
                f"{name} holds no recordings. Give a file, a folder of them, or a manifest with rows."
            )
        if self.labels:
            self._unify_labels(name)
        rates = {recording.sample_rate for recording in self.recordings}
        if self.sample_rate and rates and self.sample_rate not in rates:
            stated = ", ".join(f"{rate:g}" for rate in sorted(filter(None, rates)))
            self._note(
                f"{name} states its sampling rate ({stated} Hz), so {self.sample_rate:g} Hz is not used."
            )
        return self

    def _refuse(self, message: object) -> None:
        self.problems.append(Problem(str(message), fatal=True))

    def _note(self, message: str) -> None:
        self.problems.append(Problem(message))

    def _add_dataset(self, spec: str) -> None:
        data = parse_dataset(spec).read()
        if isinstance(data, Table):
            self.table = data
            return
        self.recordings += [
            recording.replace(
                sample_rate=recording.sample_rate or self.sample_rate,
                rpm=recording.rpm or self.rpm,
                bearing=recording.bearing or self.bearing,
            )
            for recording in data
        ]

    def _add_folder(self, folder: Path, name: str) -> None:
        rows = list(folder_rows(folder, name, self._refuse))
        if skipped := [row.path for row in rows if not could_be_recording(row.file)]:
            self._note(f"Skipped what is not a recording in a format that dakit reads: {', '.join(skipped)}.")
        self._add_rows(row for row in rows if could_be_recording(row.file))

    def _unify_labels(self, name: str) -> None:
        listed = [] if self.table is None or self.table.labels is None else self.table.labels.tolist()
        usual = respellings([*listed, *(recording.label for recording in self.recordings)])
        for other, label in usual.items():
            self._note(
                f"{name}: the label {other!r} is read as {label!r}. If it is another class, rename it."
            )
        for recording in self.recordings:
            recording.label = usual.get(recording.label, recording.label)
        if usual and self.table is not None:
            self.table.labels = np.array([usual.get(label, label) for label in listed])

    def _add_file(self, row: Row) -> None:
        """A file named by itself, which may also be a manifest or a table of features."""
        try:
            with reading(row.file, row.path) as reader:
                if isinstance(reader, ArrayReader) and (self.features or self.label_column):
                    self.table = array_table(reader.arrays(row.file), self.label_column, row.path)
                elif not isinstance(reader, TableReader):
                    self.recordings += self._recordings(row, reader.channels(row.file))
                else:
                    self._add_sheets(row, reader.sheets(row.file))
        except DataError as error:
            self._refuse(error)

    def _add_sheets(self, row: Row, sheets: list[Sheet]) -> None:
        names = [self.label_column] if self.label_column else LABEL_NAMES
        for sheet in sheets:
            label_at = sheet.find(names)
            if is_manifest(sheet) and not self.features:
                self._add_rows(manifest_rows(sheet, row.file, row.path, self.label_column))
            elif label_at is not None:
                self._add_labelled(row, sheet, label_at)
            else:
                continue
            if others := [other.title for other in sheets if other is not sheet]:
                self._note(f"{row.path}: read the sheet {sheet.title!r}, and skipped {', '.join(others)}.")
            return
        if sheets and self.features:
            self.table = sheet_table(sheets[0], sheets[0].read(()), None, row.path)
        elif sheets and self.label_column:
            hint = suggest(self.label_column, sheets[0].names)
            raise DataError(f"{row.path} has no label column {self.label_column!r}. {hint}")
        else:
            channels = channels_of(sheets)
            try:
                self.recordings += self._recordings(row, channels)
            except DataError as error:
                if len(usable(channels)) < 2 or channels[0].sample_rate or self.channel is not None:
                    raise
                raise DataError(
                    f"{error} If these are features, name the labels with --label-column."
                ) from None

    def _add_labelled(self, row: Row, sheet: Sheet, label_at: int) -> None:
        """Features, unless the rows are samples of a signal: then each run of one label is a recording."""
        columns = sheet.read([label_at])
        if not self.labels:
            columns[label_at] = np.full(len(columns[label_at]), "", object)
        channels = [] if self.features or len(columns) > 64 else sheet_channels(sheet, columns, label_at)
        sampled = any((channel.sample_rate or 0) >= _SLOWEST_SIGNAL for channel in channels)
        sampled &= self.label_column is None
        if not channels or not (sampled or self.sample_rate or self.channel is not None):
            self.table = sheet_table(sheet, columns, label_at, row.path)
            return
        labels = labels_of(columns[label_at], row.path)
        for whole in self._recordings(row, channels):
            if labels is None:
                self.recordings.append(whole)
                continue
            self.has_parts = True
            edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
            self.recordings += [whole.cut(a, b).replace(label=str(labels[a])) for a, b in pairwise(edges)]

    def _add_rows(self, rows: Iterable[Row | DataError]) -> None:
        # Many rows may cut parts from one file, which is then read and held only once.
        wholes: dict[tuple[Path, str | None], list[Recording]] = {}
        last_file, channels = None, None
        for row in rows:
            if isinstance(row, DataError):
                self._refuse(row)
                continue
            try:
                if (row.file, row.channel) not in wholes:
                    if row.file != last_file:
                        channels, last_file = self._listed_channels(row), row.file
                    wholes[row.file, row.channel] = self._wholes(row, channels)
                self.recordings += [self._described(whole, row) for whole in wholes[row.file, row.channel]]
            except DataError as error:
                self._refuse(f"{row.origin}: {error}" if row.origin else error)

    def _listed_channels(self, row: Row) -> list[Channel] | None:
        with reading(row.file, row.path) as reader:
            if not isinstance(reader, TableReader):
                return reader.channels(row.file)
            sheets = reader.sheets(row.file)
            if not row.origin and any(tuple(sheet.names[:3]) == VERDICT_COLUMNS for sheet in sheets):
                self._note(f"Skipped {row.path}, which holds predictions.")
                return None
            if not row.origin and any(is_manifest(sheet) for sheet in sheets):
                self._note(f"Skipped the manifest {row.path}. To use it, give it in place of the folder.")
                return None
            if not row.origin and not sheets and row.file.suffix.lower() == ".txt":
                self._note(f"Skipped {row.path}, which holds no numbers.")
                return None
            return [c for c in channels_of(sheets) if c.name.casefold() not in LABEL_NAMES]

    def _recordings(self, row: Row, channels: list[Channel]) -> list[Recording]:
        return [self._described(whole, row) for whole in self._wholes(row, channels)]

    def _wholes(self, row: Row, channels: list[Channel] | None) -> list[Recording]:
        """The chosen channels, with only what the file itself says about them."""
        if channels is None:
            return []
        candidates = usable(channels)
        choice = row.channel or self.channel
        if self.every_channel and choice is None and candidates:
            groups = [[channel] for channel in candidates]
            if len(candidates) > 1:
                self._note(f"{row.path} has several channels. To fit or predict, choose with --channel.")
            for channel in channels:
                if channel.flaw:
                    self._note(f"{row.path}, channel {channel.name!r} is left out: {channel.flaw}.")
        else:
            # --channel is for files that need a choice. A file's only channel, if it has no name, needs none.
            nameless = len(channels) == 1 and channels[0].name.isdigit() and not row.channel
            groups = [choose(channels, None if nameless else choice, row.path)]
        for channel in (channel for group in groups for channel in group):
            if channel.samples >= 256 and looks_like_amplitudes(channel.values(2**14)):
                self._note(
                    f"{row.path}, channel {channel.name!r} is never negative and mostly small, like a spectrum. "
                    "If it is one, export the waveform instead."
                )
        return [
            Recording(
                self._allowance.keep(join(group, row.path)),
                group[0].sample_rate,
                group[0].rpm,
                path=row.path,
                channel="+".join(channel.name for channel in group),
                file=row.file.resolve(),
            )
            for group in groups
        ]

    def _described(self, whole: Recording, row: Row) -> Recording:
        self.has_parts |= row.start is not None or row.stop is not None
        stated, own = row.sample_rate, whole.sample_rate
        if stated and own and abs(stated / own - 1) > 1e-3:
            self._note(f"{row.origin}: {row.path} says {own:g} Hz, but the manifest's {stated:g} Hz is used.")
        return whole.replace(
            path=row.path,
            label=row.label,
            sample_rate=_first(stated, own, self.sample_rate),
            rpm=_first(row.rpm, whole.rpm, self.rpm),
            bearing=row.bearing or self.bearing,
            metadata=row.metadata,
            start=row.start,
            stop=row.stop,
        )


def _first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)
