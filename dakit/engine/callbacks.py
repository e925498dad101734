"""Watching a fit. Under several processes, callbacks run in the first one only."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dakit.errors import SettingsError

if TYPE_CHECKING:
    from dakit.engine.method import Method


class Step(NamedTuple):
    number: int
    """Counted from 1 across all stages."""
    stage: str
    values: dict[str, float]
    """Every loss term and scheduler value."""


class Callback:
    """Override what you need. A method that fits others starts and ends once for each."""

    def on_start(self, method: "Method", steps: int) -> None:
        """Training is about to begin or resume, and ends at step `steps`."""

    def on_step(self, step: Step) -> None:
        """A step is done. On a GPU, steps arrive in groups, so that training need not wait."""

    def on_end(self) -> None:
        """Training has finished or failed."""


class ProgressBar(Callback):
    """A bar on standard error, where that is a terminal or a notebook."""

    def on_start(self, method: "Method", steps: int) -> None:
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        self._name = type(method).__name__
        self._bar = Progress(
            console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter)
        )
        self._task = self._bar.add_task(self._name, total=steps)
        self._bar.start()

    def on_step(self, step: Step) -> None:
        self._bar.update(self._task, completed=step.number, description=f"{self._name}: {step.stage}")

    def on_end(self) -> None:
        if not self._bar.disable:
            self._bar.stop()


class TensorBoard(Callback):
    """Logs every loss term and scheduler value to a folder that TensorBoard can show."""

    def __init__(self, folder: str | Path) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError as error:
            raise SettingsError('TensorBoard logging needs `pip install ".[tensorboard]"`.') from error
        self._new_writer: Any = SummaryWriter
        self._folder = Path(folder)

    def on_start(self, method: "Method", steps: int) -> None:
        self._writer = self._new_writer(str(self._folder / type(method).__name__))

    def on_step(self, step: Step) -> None:
        for name, value in step.values.items():
            self._writer.add_scalar(name, value, step.number)

    def on_end(self) -> None:
        self._writer.close()
