"""The look that all figures share, and the rule that users' text in them is only ever text."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

Arguments = ParamSpec("Arguments")

WIDTH = 10.5  # inches
SOURCE, TARGET, INK = "#5b6b7f", "#e06c00", "#1c2733"
FAULT_COLOURS = {"outer race": "#d6282f", "inner race": "#2b8a3e", "ball": "#4c3fd1"}
# No red or green among the first: dakit doesn't know which class is the healthy one.
_CLASS_COLOURS = [
    "#2a78d6",
    "#e8990c",
    "#8a55c9",
    "#12a5a5",
    "#d6559c",
    "#8c6239",
    "#8f9a1f",
    "#24407a",
    "#7d8896",
]
_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": "#b6bfca",
    "axes.labelcolor": "#48566a",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 0.8,
    "text.color": INK,
    "text.usetex": False,
    "xtick.color": "#66748a",
    "ytick.color": "#66748a",
}


def styled(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Draw in dakit's style without touching the caller's, and never read a `$` as mathematics."""

    @functools.wraps(plot)
    def draw(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Figure:
        with matplotlib.rc_context(_SETTINGS):
            figure = plot(*arguments, **keywords)
            for text in figure.findobj(Text):
                text.set_parse_math(False)
        return figure

    return draw


def class_colour(number: int) -> str:
    if number < len(_CLASS_COLOURS):
        return _CLASS_COLOURS[number]
    return to_hex(matplotlib.colormaps["turbo"](number * 0.618 % 1))


def caption(value: object, longest: int = 28) -> str:
    """A label or file name on one short line. Characters that XML cannot hold become spaces."""
    text = "".join(character if character.isprintable() else " " for character in str(value))
    return text if len(text) <= longest else f"{text[: longest // 2 - 1]}…{text[-(longest // 2) :]}"
