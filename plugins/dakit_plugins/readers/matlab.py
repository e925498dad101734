"""MATLAB files, with structs and cells at any depth."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dakit.data import ArrayReader, limit_expansion
from dakit_plugins.readers.hdf5 import Hdf5

_COMPRESSED = 15


class Matlab(ArrayReader):
    """MATLAB v4 to v7.3. A nested variable is named as in `run.sensors(2).data`."""

    extra = "formats"

    def arrays(self, path: Path) -> dict[str, Any]:
        from scipy.io import loadmat

        if _version(path) == 2:
            return Hdf5().arrays(path)
        limit_expansion(_unpacked_size(path), path.name)
        variables = loadmat(str(path), simplify_cells=True)
        return dict(_flatten("", {name: v for name, v in variables.items() if not name.startswith("__")}))

    def signals(self, path: Path) -> dict[str, Any]:
        return Hdf5().signals(path) if _version(path) == 2 else self.arrays(path)


def _version(path: Path) -> int:
    """0 for v4, 1 for v5 to v7, and 2 for v7.3."""
    from scipy.io.matlab import matfile_version

    return matfile_version(str(path))[0]


def _unpacked_size(path: Path) -> int:
    """Bytes in a v5 file's compressed variables, each of which starts by stating its size."""
    total = 0
    with path.open("rb") as file:
        if not (order := {b"IM": "<", b"MI": ">"}.get(file.read(128)[126:])):
            return 0
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            if kind == _COMPRESSED:
                total += struct.unpack(f"{order}II", zlib.decompressobj().decompress(file.read(1024), 8))[1]
            file.seek(end)
    return total


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    fields = getattr(value, "_fieldnames", None)
    if fields is not None or isinstance(value, dict):
        for field, inner in (value if fields is None else {f: getattr(value, f) for f in fields}).items():
            yield from _flatten(f"{name}.{field}" if name else field, inner)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        for index, inner in enumerate(value if isinstance(value, list) else value.ravel(order="F"), 1):
            yield from _flatten(f"{name}({index})", inner)
    elif isinstance(value, np.ndarray | np.generic | int | float | str):
        yield name, value
