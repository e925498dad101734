"""HDF5, which is also what MATLAB v7.3 files are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dakit.data import ArrayReader, RawFile, limit_expansion

_MATLAB_NUMBERS = (b"double", b"single", b"int", b"uint")
_SMALL = 4096  # values in a dataset that is not worth reading on demand


class Hdf5(ArrayReader):
    """Datasets at any depth, named as in `group.dataset`. Attributes may give the rate and the speed."""

    streams = True
    extra = "formats"

    def arrays(self, path: Path) -> dict[str, Any]:
        return _Walk(path, lazy=False).arrays()

    def signals(self, path: Path) -> dict[str, Any]:
        return _Walk(path, lazy=True).arrays()


class _Walk:
    def __init__(self, path: Path, lazy: bool) -> None:
        self.path, self.lazy = path, lazy
        self.unpacked = 0
        self.seen: set[Any] = set()

    def arrays(self) -> dict[str, Any]:
        import h5py

        with h5py.File(self.path, "r") as self.file:
            return {name.removeprefix("."): value for name, value in self._visit("", self.file)}

    def _visit(self, name: str, node: Any) -> Iterator[tuple[str, Any]]:
        import h5py

        if node.id in self.seen or "MATLAB_sparse" in node.attrs or "MATLAB_empty" in node.attrs:
            return
        self.seen.add(node.id)
        for attribute in node.attrs:
            if not attribute.startswith("MATLAB_") and np.size(value := node.attrs[attribute]) == 1:
                yield f"{name}.{attribute}", value.decode("latin-1") if isinstance(value, bytes) else value
        # Links and storage that point to other files are not followed.
        if isinstance(node, h5py.Group):
            for child in node:
                if not child.startswith("#") and isinstance(node.get(child, getlink=True), h5py.HardLink):
                    yield from self._visit(f"{name}.{child}", node[child])
        elif isinstance(node, h5py.Dataset) and node.size and not (node.external or node.is_virtual):
            if h5py.check_ref_dtype(node.dtype):
                for index, reference in enumerate(self._whole(node).ravel(), 1):
                    yield from self._visit(f"{name}({index})", self.file[reference])
            else:
                yield from self._values(name, node)

    def _values(self, name: str, node: Any) -> Iterator[tuple[str, Any]]:
        matlab_class = node.attrs.get("MATLAB_class")
        if matlab_class is not None and not np.bytes_(matlab_class).startswith(_MATLAB_NUMBERS):
            return
        offset = node.id.get_offset() if self.lazy and node.size > _SMALL else None
        if offset is not None and (signal := RawFile.of_array(self.path, offset, node.dtype, node.shape)):
            yield name, signal
            return
        array = self._whole(node)
        if array.dtype.names == ("real", "imag"):
            yield name, array["real"] + 1j * array["imag"]
        elif array.dtype.names:
            yield from ((f"{name}.{field}", array[field]) for field in array.dtype.names)
        else:
            yield name, array if matlab_class is None else array.T

    def _whole(self, node: Any) -> Any:
        self.unpacked += node.nbytes
        limit_expansion(self.unpacked, self.path.name)
        return np.asarray(node[()])
