"""MATLAB files, with structs and cells at any depth."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dakit.data import ArrayReader


class Matlab(ArrayReader):
    """MATLAB v4 to v7.3. A nested variable is named as in `run.sensors(2).data`."""

    extra = "formats"

    def arrays(self, path: Path) -> dict[str, Any]:
        from scipy.io import loadmat

        variables = loadmat(path, simplify_cells=True)
        return dict(_flatten("", {name: v for name, v in variables.items() if not name.startswith("__")}))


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
