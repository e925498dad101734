"""Delimited text, as instruments and spreadsheets in any language write it."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dakit import DataError
from dakit.data import (
    HEAD_ROWS,
    Sheet,
    TableReader,
    count_footer,
    decimal_mark,
    find_layout,
    parse_number,
    warn_of_empty_rows,
)

# A few accents among many numbers are too little to tell other code pages from this one.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_DECIMAL_COMMA = re.compile(r"\s*[+-]?\d+(,\d+)?([eE][+-]?\d+)?\s*")
_TAIL_BYTES, _TAIL_LINES = 2**14, 50  # where a footer is looked for
_LYING_ROWS, _LYING_LENGTH = 16, 1024
SPACES = " "


class Text(TableReader):
    """CSV, TSV and text with columns separated by spaces."""

    def sheets(self, path: Path) -> list[Sheet]:
        return _sheets(decode(path).encode(), str(path))


def decode(path: Path) -> str:
    from charset_normalizer import from_bytes

    decoded = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise DataError("it is not text in Unicode or Windows-1252. Save it as CSV UTF-8.")
    return str(decoded)


def _sheets(data: bytes, name: str) -> list[Sheet]:
    """The one table in a UTF-8 text, or none."""
    lines = list(islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), HEAD_ROWS))
    delimiter = _delimiter([line.strip("\r\n") for line in lines if line.strip()])
    rows, first_lines = _split(lines, delimiter)
    if lying := _lying_signals(rows):
        return _sheets("\n".join(map("\t".join, zip(*lying, strict=True))).encode(), name)
    if (layout := find_layout(rows)) is None:
        return []
    start = len(b"".join(line.encode() for line in lines[: first_lines[layout.start]]))
    body = data[start : len(data) - _footer_bytes(data[max(start, len(data) - _TAIL_BYTES) :], delimiter)]
    cells = [cell.strip() for row in rows[layout.start :][:50] for cell in row[:64]]
    decimal = decimal_mark(cells) or ("." if delimiter == "," else None)
    if decimal is None and not any("." in cell and parse_number(cell) is not None for cell in cells):
        decimal = "," if delimiter == ";" else None

    def read(as_text: Collection[int]) -> list[NDArray[Any]]:
        columns = parse_rows(body, delimiter, decimal, len(layout.names), as_text, first_lines[layout.start])
        if len(columns) == 1:
            warn_of_empty_rows(name, layout, body.count(b"\n"), len(columns[0]))
        return columns

    return [Sheet(layout.names, read, layout.facts, decimal)]


def _footer_bytes(tail: bytes, delimiter: str) -> int:
    """How much of a table's end is totals, remarks, empty lines or an end-of-file mark."""
    lines = tail.rstrip(b"\x1a\0").splitlines(keepends=True)
    rows = (_split([line.decode(errors="replace")], delimiter)[0][0] for line in reversed(lines))
    last = list(islice(rows, 1))
    count = count_footer([*last, *islice(rows, _TAIL_LINES)][::-1]) if count_footer(last) else 0
    return len(tail) - sum(map(len, lines[: len(lines) - count]))


def _lying_signals(rows: list[list[str]]) -> list[list[str]]:
    """A few very long rows of numbers alone, as MATLAB and NumPy write row vectors."""
    filled = [row for row in rows if row]
    if not 0 < len(filled) <= _LYING_ROWS or any(len(row) != len(filled[0]) for row in filled):
        return []
    ends = [cell for row in filled for cell in (*row[:8], *row[-8:]) if cell]
    return filled if len(filled[0]) > _LYING_LENGTH and None not in map(parse_number, ends) else []


def _split(lines: Sequence[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line at which each begins (a quoted cell may span several), then the last line."""
    if delimiter == SPACES:
        # A unit stays with its name, and a line of metadata stays whole.
        cells = re.compile(r'"[^"]*"|\S+(?:\s+[(\[][^)\]]*[)\]])?')
        rows = [
            [line]
            if re.search(r"[^\d\s]\s*[:=]", line)
            else [c.strip('"') for c in cells.findall(line.lstrip("#% "))]
            for line in lines
        ]
        return rows, list(range(len(lines) + 1))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, starts = [], [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    return rows, starts


def _delimiter(lines: Sequence[str]) -> str:
    """Judged from the last of the lines, which lie below any metadata."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE)):
        return declared[1]
    tail = lines[len(lines) // 2 :][-24:]
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in tail]

    def usual_count(mark: str) -> int:
        counts = Counter(line.count(mark) for line in unquoted)
        return counts.most_common(1)[0][0] if 2 * counts[0] < len(tail) else 0

    def most(lines_that_fit: Iterable[object]) -> bool:
        return sum(map(bool, lines_that_fit)) > 0.7 * len(tail)

    commas = usual_count(",")
    holds_words = most(re.search(r"[^\W\deE]", line) for line in tail)
    for mark in "\t;|":
        # Free text in a comma-separated file may hold these too, but then its header does not.
        comma_header = any(line.count(",") == commas > 0 and mark not in line for line in lines)
        if usual_count(mark) and not (holds_words and comma_header):
            return mark
    if most(len(words := line.split()) > 1 and None not in map(parse_number, words) for line in tail):
        return SPACES
    if commas:
        return ";" if most(map(_DECIMAL_COMMA.fullmatch, tail)) and _is_one_column(lines) else ","
    if most(sum(parse_number(word) is not None for word in line.split()) > 1 for line in unquoted):
        return SPACES
    # One column. Its metadata may still be delimited.
    return next((mark for mark in "\t;" if any(mark in line for line in lines)), ",")


def _is_one_column(lines: Sequence[str]) -> bool:
    """Whether lines such as 0,25 hold one number with a decimal comma, and not two whole numbers."""
    numbers = [line.strip() for line in lines if _DECIMAL_COMMA.fullmatch(line)]
    if any(re.search(r"^-0,|,0\d|[eE]", number) for number in numbers):
        return True
    above = [line for line in lines[: len(lines) // 2 + 1] if not _DECIMAL_COMMA.fullmatch(line)]
    return bool(above) and "," not in above[-1]


def parse_rows(
    body: bytes,
    delimiter: str,
    decimal: str | None,
    width: int,
    as_text: Collection[int] = (),
    skipped: int = 0,
) -> list[NDArray[Any]]:
    """The first `width` columns of the rows in `body`, which lies `skipped` lines into its file."""
    import pandas as pd

    # Spreadsheets pad rows with delimiters, and write an empty row as nothing but delimiters.
    first_line = match[0] if (match := re.search(rb"[^\r\n]+", body)) else b""
    padded = max(width, first_line.count(delimiter.encode()) + 1)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame = pd.read_csv(
                io.BytesIO(body),
                sep=r"\s+" if delimiter == SPACES else delimiter,
                header=None,
                names=range(width if delimiter == SPACES else padded),
                index_col=False,
                decimal=decimal if decimal and decimal != delimiter else ".",
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        reason = re.sub(
            r"(?<=line )\d+", lambda line: str(int(line[0]) + skipped), str(error).split("C error: ")[-1]
        )
        raise DataError(
            f"its rows do not all have the same columns ({reason.strip()}). "
            f"Put quotes around any cell that contains {delimiter!r}."
        ) from error
    columns = [column.to_numpy() for _, column in islice(frame.items(), width)]
    if padded > 1 and frame[0].hasnans and (empty := frame.isna().all(axis=1).to_numpy()).any():
        columns = [column[~empty] for column in columns]
    return columns
