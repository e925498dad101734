"""The table and the scaling plot."""

import math
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import torch

from benchmarks.ops.cases import FIELDS, Case
from benchmarks.ops.contenders import OURS
from dakit import ops


class Timing(NamedTuple):
    case: Case
    threads: int
    contender: str
    seconds: float
    peak_bytes: int
    floor_seconds: float


def heading(device: str, dtype: torch.dtype, store: bool) -> str:
    hardware = (
        torch.cuda.get_device_name() if device == "cuda" else ops.describe()["instruction_set"] or "CPU"
    )
    return (
        f"Forward plus {'backward' if store else 'autograd.grad'}, median ms; {dtype}, torch {torch.__version__}, "
        f"the {ops.backend(device)} back end on {hardware}."
    )


def _contenders(timings: list[Timing]) -> list[str]:
    return sorted({timing.contender for timing in timings}, key=lambda name: (name not in OURS, name))


def _milliseconds(timing: Timing | None) -> str:
    if timing is None:
        return ""
    value = timing.seconds * 1e3
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def _megabytes(timing: Timing | None) -> str:
    return "-" if timing is None else f"{timing.peak_bytes / 1e6:.{int(timing.peak_bytes < 1e7)}f}"


def table(timings: list[Timing]) -> str:
    """A Markdown row for each case and thread count, and each op's geometric mean."""
    names = _contenders(timings)
    groups: dict[tuple[int, str], dict[Case, dict[str, Timing]]] = defaultdict(lambda: defaultdict(dict))
    for timing in timings:
        groups[timing.threads, timing.case.op][timing.case][timing.contender] = timing
    header = [
        "Op",
        "Shape",
        "Threads",
        *names,
        "Speed-up",
        "Share of floor",
        "Peak MB: dakit / fallback / peer",
    ]
    rows = [header, ["---"] * 2 + ["---:"] * (len(header) - 2)]
    for (threads, op), by_case in groups.items():
        ratios = []
        for case, runs in by_case.items():
            ours = runs.get("dakit")
            peer = min(
                (runs[name] for name in runs if name not in OURS), key=lambda t: t.seconds, default=None
            )
            if ours and peer and not case.awkward:
                ratios.append(peer.seconds / ours.seconds)
            rows.append(
                [
                    *(op, case.shape, str(threads)),
                    *(_milliseconds(runs.get(name)) for name in names),
                    f"{peer.seconds / ours.seconds:.1f}x" if ours and peer else "",
                    f"{ours.floor_seconds / ours.seconds:.0%}" if ours else "",
                    " / ".join(map(_megabytes, (ours, runs.get("fallback"), peer))),
                ]
            )
        if len(ratios) > 1:
            mean = f"**{geometric_mean(ratios):.1f}x**"
            rows.append([f"**{op}**", "geometric mean", str(threads), *[""] * len(names), mean, "", ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _work(case: Case) -> int:
    if case.op in ("mmd", "linear_mmd"):
        n, m, d = case.sizes
        return math.prod(case.batch) * (n + m) ** (2 if case.op == "mmd" else 1) * d
    return math.prod(case.batch + case.sizes[:2])


def plot(timings: list[Timing], path: Path) -> None:
    """Time against size, at the highest thread count."""
    from matplotlib.figure import Figure

    threads = max(timing.threads for timing in timings)
    shown = sorted(
        (t for t in timings if t.threads == threads and not t.case.awkward), key=lambda t: _work(t.case)
    )
    names = _contenders(timings)
    present = [op for op in FIELDS if any(timing.case.op == op for timing in shown)]
    if not present:
        return
    figure = Figure(figsize=(3.2 * len(present), 3.4), layout="constrained")
    for axes, op in zip(figure.subplots(1, len(present), squeeze=False)[0], present, strict=True):
        for colour, name in enumerate(names):
            if runs := [timing for timing in shown if timing.case.op == op and timing.contender == name]:
                sizes, times = [_work(run.case) for run in runs], [run.seconds * 1e3 for run in runs]
                axes.loglog(
                    sizes, times, "o-", color=f"C{colour}", label=name, lw=2.5 if name == "dakit" else 1, ms=3
                )
        axes.set(title=op, xlabel="(n + m)² d" if op == "mmd" else "input elements")
    figure.axes[0].set_ylabel(f"forward plus backward, ms ({threads} threads)")
    figure.axes[0].legend(fontsize="small", frameon=False)
    figure.savefig(path, dpi=110)
