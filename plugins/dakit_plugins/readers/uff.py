"""Universal File Format, dataset 58, as text or binary."""

from collections import Counter
from pathlib import Path

import numpy as np

from dakit.data import SPECTRUM, Channel, Reader, interpret, rate_from_step

_TIME_FUNCTIONS = (0, 1)  # general, time response
_TIME_AXES = (0, 1, 17)  # unknown, general, time


class Uff(Reader):
    """UFF58. Each function is a channel, named by its first ID line."""

    extra = "formats"

    def channels(self, path: Path) -> list[Channel]:
        from pyuff import UFF

        file = UFF(str(path))
        found, uses = [], Counter[str]()
        for index in np.flatnonzero(np.asarray(file.get_set_types()) == 58).tolist():
            function = file.read_sets(index)
            name = function["id1"].strip() or str(index)
            uses[name] += 1
            name += f" #{uses[name]}" if uses[name] > 1 else ""
            values = np.asarray(function["data"])[None]
            if (
                function["func_type"] not in _TIME_FUNCTIONS
                or function["abscissa_spec_data_type"] not in _TIME_AXES
                or "hz" in function["abscissa_axis_units_lab"].lower()
                or np.iscomplexobj(values)
            ):
                found.append(Channel(name, values, flaw=SPECTRUM))
            elif function["abscissa_spacing"]:
                step = function["abscissa_inc"]
                found.append(Channel(name, values, rate_from_step(step) if step > 0 else None))
            else:
                found += interpret([Channel("time (s)", function["x"][None]), Channel(name, values)], {})
        return found
