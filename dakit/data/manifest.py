"""Manifests: a table with one row per recording."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dakit.data.bearing import FREQUENCIES, GEOMETRY, Bearing
from dakit.data.notation import MISSING, RATE_NAMES, UNITS, key, names_speed, parse_quantity, split_unit
from dakit.data.output import write_csv
from dakit.data.recording import Recording
from dakit.data.sheet import LABEL_NAMES, PATH_NAMES, Sheet, text_of
from dakit.errors import DataError

_QUANTITIES = {
    "sample_rate": "rate",
    "rpm": "speed",
    "start": "time",
    "stop": "time",
    **dict.fromkeys([*FREQUENCIES, "balls"], "number"),
    "ball_diameter": "length",
    "pitch_diameter": "length",
    "contact_angle": "angle",
}
_MIN_FEATURES = 5  # columns of fractions that no manifest would carry along


@dataclass(frozen=True)
class Row:
    """One file to read, and what the user says about it."""

    path: str
    file: Path
    label: str | None = None
    channel: str | None = None
    sample_rate: float | None = None
    rpm: float | None = None
    start: float | None = None
    stop: float | None = None
    bearing: Bearing | None = None
    metadata: dict[str, str] | None = None
    origin: str = ""


def is_manifest(sheet: Sheet) -> bool:
    """Whether it has a column of paths, and is not a table of features that notes each row's file."""
    if sheet.find(PATH_NAMES) is None:
        return False
    known = _known_columns(sheet)
    others = set(range(len(sheet.names))) - set(known.values())
    if len(others) < _MIN_FEATURES or known.keys() & {"sample_rate", "channel"}:
        return True
    columns = sheet.read(())
    return (
        sum(columns[at].dtype.kind == "f" and bool((columns[at] % 1 > 0).any()) for at in others)
        < _MIN_FEATURES
    )


def _known_columns(sheet: Sheet, label_column: str | None = None) -> dict[str, int]:
    found = {name: sheet.find([name]) for name in ("channel", *_QUANTITIES)}
    found["path"] = sheet.find(PATH_NAMES)
    found["label"] = sheet.find([label_column, *LABEL_NAMES] if label_column else LABEL_NAMES)
    for index, heading in enumerate(sheet.names):
        if found["sample_rate"] is None and RATE_NAMES.fullmatch(key(heading)):
            found["sample_rate"] = index
        if found["rpm"] is None and names_speed(heading):
            found["rpm"] = index
    return {name: index for name, index in found.items() if index is not None}


def manifest_rows(sheet: Sheet, file: Path, name: str, label_column: str | None) -> Iterator[Row | DataError]:
    """Each row, or what is wrong with it, so that all mistakes can be reported together."""
    known = _known_columns(sheet, label_column)
    for field, index in known.items():
        if f"{sheet.names[index]} #2" in sheet.names:
            raise DataError(f"{name} has two {field} columns. Remove or rename one.")
    others = [index for index in range(len(sheet.names)) if index not in known.values()]
    columns = sheet.read(range(len(sheet.names)))
    for number, cells in enumerate(zip(*(column.tolist() for column in columns), strict=True), 1):
        origin = f"{name}, data row {number}"
        text = {field: text_of(cells[index]) for field, index in known.items()}
        try:
            if not text["path"]:
                raise DataError("its path is empty. Fill it in, or remove the row.")
            numbers = {
                field: _quantity(field, cells[known[field]], sheet.names[known[field]], sheet.decimal)
                for field in _QUANTITIES
                if text.get(field, "").casefold() not in MISSING
            }
            bearing = Bearing.from_fields(**{f: numbers.pop(f, None) for f in (*FREQUENCIES, *GEOMETRY)})
            yield Row(
                text["path"],
                _locate(file.parent, text["path"]),
                label=text.get("label") or None,
                channel=text.get("channel") or None,
                bearing=bearing,
                metadata={sheet.names[index]: text_of(cells[index]) for index in others},
                origin=origin,
                **numbers,
            )
        except DataError as error:
            yield DataError(f"{origin}: {error}")


def _quantity(field: str, cell: Any, heading: str, decimal: str | None) -> float:
    if field in FREQUENCIES and split_unit(heading)[1] in UNITS["speed"]:
        raise DataError(f"{heading} must be a multiple of shaft speed. Divide it by that, and drop the unit.")
    try:
        cell = cell.strip() if isinstance(cell, str) else cell
        return parse_quantity(cell, _QUANTITIES[field], split_unit(heading)[1], decimal)
    except ValueError as error:
        raise DataError(f"{heading} {text_of(cell)!r} {error}.") from None


def _locate(folder: Path, path: str) -> Path:
    """The file meant, even by a manifest written on Windows, where slashes and letter case are free."""
    file = folder / Path(path.strip('"').replace("\\", "/")).expanduser()
    if file.is_file():
        return file
    found = Path()
    for part in file.parts:
        if not (found / part).exists() and found.is_dir():
            alike = [entry.name for entry in found.iterdir() if text_of(entry.name).lower() == part.lower()]
            part = alike[0] if len(alike) == 1 else part
        found /= part
    if not found.is_file():
        raise DataError(f"there is no file {file}. Paths are relative to the manifest, or absolute.")
    return found


def write_manifest(recordings: Sequence[Recording], file: str | Path, spans: bool = False) -> None:
    """Draft a manifest of recordings read from files, with empty cells for what is not known.

    With `spans`, each row has the recording's start and stop. Without, it stands for the whole file.
    """
    if not recordings:
        raise DataError("A manifest lists recordings, and there are none.")
    folder = Path(file).resolve().parent
    rows = []
    for recording in recordings:
        if recording.file is None:
            raise DataError(f"{recording.name} is in no file, so a manifest cannot list it.")
        inside = recording.file.anchor == folder.anchor
        row: dict[str, Any] = {
            "path": Path(os.path.relpath(recording.file, folder) if inside else recording.file).as_posix(),
            "label": recording.label,
            "channel": recording.channel,
            "sample_rate": recording.sample_rate,
            **(
                {"start": recording.offset, "stop": recording.offset + recording.duration}
                if spans and recording.duration
                else {}
            ),
            "rpm": recording.rpm,
            **{name: getattr(recording.bearing, name, None) for name in FREQUENCIES},
        }
        rows.append({name: text_of(value) for name, value in {**row, **recording.metadata}.items()})
    write_csv(rows, file)
