import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from dakit.cli import options
from dakit.cli.output import show, tell


def predict(
    run: options.Run,
    data: options.Data,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the CSV here.")] = None,
    windows: Annotated[bool, typer.Option("--windows", help="A row for each window.")] = False,
    sample_rate: options.SampleRate = None,
    rpm: options.Rpm = None,
    channel: options.Channel = None,
    bearing: options.Bearing = None,
    label_column: options.LabelColumn = None,
    plugin: options.Plugins = None,
) -> None:
    """Diagnose each recording in DATA, as CSV."""
    from dakit import runs
    from dakit.data import write_csv
    from dakit.files import require_replaceable, write_atomically

    if out:
        require_replaceable(out, "prediction", _holds_predictions)
    model = runs.load(run)
    is_table = model.signature.kind == "table"
    loaded = options.read_data(
        data, sample_rate, rpm, channel, bearing, label_column, features=is_table, labels=False
    )
    diagnosis = model.diagnose(loaded, windows=windows)
    text = io.StringIO(newline="")
    write_csv(diagnosis.rows(path=data), text)
    if out:
        write_atomically(out, text.getvalue().encode())
    elif sys.stdout.isatty():
        show(text.getvalue().replace("\r\n", "\n").rstrip())
    else:
        sys.stdout.write(text.getvalue())
    if doubtful := sum(map(bool, diagnosis.warnings)):
        tell(
            f"Warning: {doubtful} of {len(diagnosis.warnings)} verdicts are in doubt; see the warning column."
        )


def _holds_predictions(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"path,label,confidence" in stream.read(32)
