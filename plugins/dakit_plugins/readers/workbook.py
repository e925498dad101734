"""Excel workbooks."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dakit.data import (
    HEAD_ROWS,
    Sheet,
    TableReader,
    count_footer,
    decimal_mark,
    find_layout,
    warn_of_empty_rows,
)
from dakit_plugins.readers.numpy_files import limit_archive


class Workbook(TableReader):
    """Excel .xlsx. With signals on several sheets, a channel is named as in `Sheet1.accel`."""

    extra = "formats"

    def sheets(self, path: Path) -> list[Sheet]:
        from python_calamine import CalamineWorkbook

        limit_archive(path)
        with CalamineWorkbook.from_path(path) as book:
            found = (
                _sheet(path, title, book.get_sheet_by_name(title).to_python()) for title in book.sheet_names
            )
            return [sheet for sheet in found if sheet]


def _sheet(path: Path, title: str, rows: list[list[Any]]) -> Sheet | None:
    if (layout := find_layout(rows[:HEAD_ROWS])) is None:
        return None
    cells = np.array(rows, object)[
        layout.start : len(rows) - count_footer(rows[layout.start :][-50:]), : len(layout.names)
    ]
    cells[cells == ""] = np.nan
    filled = (cells == cells).any(axis=1)
    cells = cells[filled]
    decimal = decimal_mark(cell.strip() for cell in cells[:200].ravel() if isinstance(cell, str))

    def read(as_text: Collection[int]) -> list[NDArray[Any]]:
        warn_of_empty_rows(str(path), layout, len(filled), len(cells))
        return [c.astype(float) if set(map(type, c)) <= {float, int} else c for c in cells.T]

    return Sheet(layout.names, read, layout.facts, decimal, title)
