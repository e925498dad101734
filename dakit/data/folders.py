"""Folders of recordings, flat or with one folder for each class."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from dakit.data.manifest import Row
from dakit.data.reader import has_reader
from dakit.data.sheet import text_of

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_PROSE = ("readme", "license", "licence", "notes")


def folder_rows(folder: Path, name: str, on_error: Callable[[OSError], None]) -> Iterator[Row]:
    """Every file at any depth, labelled by the first folder on its way, if there is one."""
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(f for f in folders if not _hidden(f) and Path(parent, f).resolve() not in visited)
        for file in (Path(parent, entry) for entry in sorted(files) if not _hidden(entry)):
            relative = file.relative_to(folder)
            label = text_of(relative.parts[0]) if len(relative.parts) > 1 else None
            yield Row((Path(name) / relative).as_posix(), file, label=label)


def could_be_recording(file: Path) -> bool:
    return has_reader(file) and file.stem.lower() not in _PROSE


def _hidden(name: str) -> bool:
    """Left by an operating system or an editor, not by the user."""
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES or name.endswith(".tdms_index")
