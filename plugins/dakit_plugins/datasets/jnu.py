"""The Jiangnan University bearing dataset, from a local copy."""

from itertools import product

from dakit.data import Recording, choose, read_channels
from dakit_plugins.datasets.common import BearingDataset, local_files

_NAMES = {"healthy": "n{}_3_2.csv", "inner": "ib{}_2.csv", "outer": "ob{}_2.csv", "ball": "tb{}_2.csv"}


class Jnu(BearingDataset):
    """Four conditions at three speeds, at 50 kHz. Its layout is tested, but not on the real files."""

    credit = "Data: Jiangnan University."

    rpm: tuple[int, ...] = (600, 800, 1000)
    """Nominal speed: 600, 800 or 1000."""

    def recordings(self) -> list[Recording]:
        self.require(rpm=(600, 800, 1000))
        wanted = {_NAMES[fault].format(rpm): (rpm, fault) for rpm, fault in product(self.rpm, self.fault)}
        found = []
        for (rpm, fault), (file, path) in zip(wanted.values(), local_files("jnu", wanted), strict=True):
            (channel,) = choose(read_channels(file), None, path)
            found.append(self.recording(file, path, channel, sample_rate=50_000, rpm=rpm, label=fault))
        return found
