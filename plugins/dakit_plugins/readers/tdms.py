"""National Instruments TDMS."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from dakit.data import SPECTRUM, Channel, Reader, interpret, rate_from_step


class Tdms(Reader):
    """TDMS. A channel goes by its own name, or by `group.channel` where two groups share it."""

    extra = "formats"

    def channels(self, path: Path) -> list[Channel]:
        from nptdms import TdmsFile

        file = TdmsFile.read(path)
        uses = Counter(channel.name for group in file.groups() for channel in group.channels())
        found = []
        for group in file.groups():
            columns, facts = [], {**file.properties, **group.properties}
            for channel in group.channels():
                if len(channel) < 2 or channel.dtype.kind not in "iufM":
                    continue
                name = channel.name if uses[channel.name] == 1 else f"{group.name}.{channel.name}"
                properties = channel.properties
                step = properties.get("wf_increment")
                # LabVIEW writes an increment of 1 when it was given no timing.
                rate = rate_from_step(step) if step and step != 1 else None
                column = Channel(name, channel[:][None], rate)
                x_axis = f"{properties.get('wf_xname')} {properties.get('wf_xunit_string')}".lower()
                if "freq" in x_axis or "hz" in x_axis:
                    column = replace(column, sample_rate=None, flaw=SPECTRUM)
                columns.append(next(iter(interpret([column], properties)), column))
            found += interpret(columns, facts)
        return found
