"""NumPy's .npy and .npz. Pickled objects inside them are refused, never loaded."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from dakit.data import ArrayReader, RawFile, limit_expansion


def limit_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limit_expansion(sum(member.file_size for member in archive.infolist()), path.name)


def _fields(name: str, array: Any) -> dict[str, Any]:
    return {field: array[field] for field in array.dtype.names} if array.dtype.names else {name: array}


class Npy(ArrayReader):
    """One NumPy array, read on demand."""

    streams = True

    def arrays(self, path: Path) -> dict[str, Any]:
        return _fields("", np.lib.format.open_memmap(path, mode="r"))

    def signals(self, path: Path) -> dict[str, Any]:
        arrays = self.arrays(path)
        if (mapped := arrays.get("")) is None:
            return arrays
        shape = mapped.shape if mapped.flags.c_contiguous else mapped.shape[::-1]
        return {"": RawFile.of_array(path, mapped.offset, mapped.dtype, shape) or mapped}


class Npz(ArrayReader):
    """Named NumPy arrays. A scalar such as `fs` or `sample_rate` gives the rate."""

    def arrays(self, path: Path) -> dict[str, Any]:
        limit_archive(path)
        with np.load(path, allow_pickle=False) as archive:
            return {field: v for name in archive.files for field, v in _fields(name, archive[name]).items()}
