"""From what the user names (a file, a folder, a manifest or a dataset) to recordings or a table."""

import os
import warnings

from dakit.data.bearing import Bearing
from dakit.data.channels import ChannelChoice
from dakit.data.checks import check
from dakit.data.recording import Recording, Table
from dakit.data.survey import Survey
from dakit.errors import DakitWarning, DataError


def load(
    spec: str | os.PathLike[str],
    *,
    sample_rate: float | None = None,
    rpm: float | None = None,
    channel: ChannelChoice = None,
    bearing: Bearing | None = None,
    label_column: str | None = None,
    features: bool = False,
    labels: bool = True,
) -> list[Recording] | Table:
    """Read a file, a folder, a manifest or a named dataset such as "cwru:end=drive,load=0+1".

    `sample_rate` (Hz), `rpm`, `channel` and `bearing` fill in what the files and the manifest lack. A table
    with a column called label, class or `label_column` is one of features. One without labels looks like a
    recording with many channels, so pass `features=True` when the other side, or the model, has features.
    With `labels=False`, as for a target, a label column is skipped unread and never decides where a signal is cut.
    All unreadable files are reported in one error, and skipped files in a warning.
    """
    found = Survey(sample_rate, rpm, channel, bearing, label_column, features, labels=labels).add(spec)
    errors = [problem.message for problem in found.problems if problem.fatal]
    for problem in found.problems:
        if not problem.fatal:
            warnings.warn(problem.message, DakitWarning, stacklevel=2)
    if errors:
        errors += [problem.message for problem in check(found.recordings)]
        more = [f"... and {len(errors) - 50} more; `dakit inspect` lists them all."] * (len(errors) > 50)
        listed = "\n- ".join([f"{spec} has {len(errors)} problems:", *errors[:50], *more])
        raise DataError(errors[0] if len(errors) == 1 else listed)
    return found.data
