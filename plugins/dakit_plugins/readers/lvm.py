"""LabVIEW measurement files: delimited text in segments, each under a header of its own."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from dakit import DataError
from dakit.data import SPECTRUM, Channel, Reader, interpret, parse_number, rate_from_step
from dakit_plugins.readers.text import decode, parse_rows

_HEADINGS = re.compile(r"^X_Value([\t,;])(.*)\n", re.MULTILINE)


class Lvm(Reader):
    """LabVIEW .lvm. Segments that follow on without a gap are joined; others are channels of their own."""

    def channels(self, path: Path) -> list[Channel]:
        text = decode(path).replace("\r\n", "\n")
        segments, header_start = [], 0
        while headings := _HEADINGS.search(text, header_start):
            end = text.find(f"\nChannels{headings[1]}", headings.end())
            end = len(text) if end < 0 else end
            segments.append(
                _Segment(text[header_start : headings.start()], headings, text[headings.end() : end])
            )
            header_start = end
        if not segments:
            raise DataError(
                "it has no X_Value row, so it is no LabVIEW file. If it is plain text, name it .txt."
            )
        if all(map(_Segment.continues, segments[1:], segments)):
            return [
                replace(
                    parts[0],
                    signal=np.concatenate([part.values() for part in parts])[None],
                    flaw=next((part.flaw for part in parts if part.flaw), None),
                )
                for parts in zip(*(segment.channels for segment in segments), strict=True)
            ]
        return [replace(c, name=f"{c.name} #{n}") for n, s in enumerate(segments, 1) for c in s.channels]


class _Segment:
    def __init__(self, header: str, headings: re.Match[str], body: str) -> None:
        delimiter = headings[1]
        self.fields = {cells[0]: cells[1:] for line in header.split("\n") if (cells := line.split(delimiter))}
        names = ["X_Value", *headings[2].split(delimiter)]
        decimal = "," if delimiter != "," and re.search(r"\d,\d", body[:200]) else "."
        columns = []
        for at, (name, values) in enumerate(
            zip(names, parse_rows(body.encode(), delimiter, decimal, len(names)), strict=True)
        ):
            if (
                name in ("Comment", "")
                or not (present := np.flatnonzero(~np.isnan(values := values.astype(float)))).size
            ):
                continue
            # With an X column for each channel, the header fields stand above those.
            field = at - 1 if self._field("Delta_X", at - 1) else at - 2
            step = parse_number(self._field("Delta_X", field))
            column = Channel(name, values[None, : present[-1] + 1])
            if name == "X_Value":
                column = replace(column, name="X_Value (s)")
            elif self._field("X_Dimension", field) == "Frequency":
                column = replace(column, flaw=SPECTRUM)
            elif step and step != 1:  # LabVIEW writes 1 when it was given no timing
                column = replace(column, sample_rate=rate_from_step(step))
            columns.append(column)
        self.channels = interpret(columns, {})

    def _field(self, name: str, index: int) -> str:
        return "".join(self.fields.get(name, [])[index : index + 1])

    def _start(self) -> float:
        """Seconds since midnight."""
        clock = [parse_number(part) or 0.0 for part in self._field("Time", 0).split(":")]
        return sum(part * 60**power for power, part in enumerate(reversed(clock)))

    def _x0(self) -> float:
        return parse_number(self._field("X0", 0)) or 0.0

    def continues(self, previous: "_Segment") -> bool:
        same = [(c.name, c.sample_rate) for c in self.channels] == [
            (c.name, c.sample_rate) for c in previous.channels
        ]
        if not (same and self.channels and (rate := self.channels[0].sample_rate)):
            return False
        samples = previous.channels[0].samples
        moves = (self._start() - previous._start(), self._x0() - previous._x0())
        return any(abs(move * rate - samples) < 0.5 + 1e-3 * samples for move in moves)
