from pathlib import Path
from typing import Annotated

import typer

from dakit.cli import options
from dakit.cli.output import show, tell


def export(
    run: options.Run,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")],
    plugin: options.Plugins = None,
) -> None:
    """Write a run as an ONNX model, for machines without torch."""
    from dakit.export import export_onnx

    tell("Converting and checking the model. This can take half a minute.")
    difference = export_onnx(run, out)
    show(f"Wrote {out}. Under onnxruntime, its probabilities are within {difference:.1g} of the run's.")
