"""Mean ± spread over seeds, with the published figure beside it, as Markdown and LaTeX."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dakit.evaluation.record import Record

_WIDEST = 6  # tasks side by side; more than that go down the page, unless the methods are more still
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"},
}


@dataclass(frozen=True)
class Summary:
    """One suite under one protocol."""

    title: str
    legend: str
    rows: list[list[str]]
    """The first is the header."""


def markdown(records: Iterable[Record]) -> str:
    blocks = []
    for summary in _summaries(records):
        rows = [[_as_markdown(cell) for cell in row] for row in summary.rows]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
        blocks += [f"## {_as_markdown(summary.title)}", "\n".join(lines), _as_markdown(summary.legend)]
    return "\n\n".join(blocks) + "\n"


def latex(records: Iterable[Record]) -> str:
    lines = []
    for summary in _summaries(records):
        header, *rows = (" & ".join(map(_as_latex, row)) + r" \\" for row in summary.rows)
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_as_latex(f'{summary.title}. {summary.legend}')}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(summary.rows[0]) - 1)}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


def _as_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def _as_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def _summaries(records: Iterable[Record]) -> Iterator[Summary]:
    groups = defaultdict(list)
    for record in records:
        groups[record.suite, record.protocol].append(record)
    for (suite, protocol), group in groups.items():
        tasks = list(dict.fromkeys(record.task for record in group))
        methods = list(dict.fromkeys(record.method for record in group))
        rows = [["method", *tasks, "mean"]]
        rows += [[method, *_cells([r for r in group if r.method == method], tasks)] for method in methods]
        if len(tasks) > max(_WIDEST, len(methods)):
            rows = [list(column) for column in zip(*rows, strict=True)]
            rows[0][0] = "task"
        yield Summary(f"{suite}, {protocol} protocol", _legend(group), rows)


def _cells(runs: Sequence[Record], tasks: Sequence[str]) -> list[str]:
    """One method's cell for each task, then for the mean."""
    by_task: list[dict[int, Record]] = [{r.seed: r for r in runs if r.task == task} for task in tasks]
    cells = [
        _cell([[run] for run in seeds.values()], next((run.published for run in seeds.values()), None))
        for seeds in by_task
    ]
    # A mean over some of the tasks would compare with nothing, so only seeds that have them all count.
    complete = [[seeds[seed] for seeds in by_task] for seed in by_task[0] if all(seed in s for s in by_task)]
    published = [run.published for run in complete[0]] if complete else [None]
    mean = runs[-1].published_mean if len(tasks) == runs[-1].task_count else None
    if mean is None and None not in published:
        mean = statistics.fmean(published)  # type: ignore[arg-type]
    return [*cells, _cell(complete, mean)]


def _cell(by_seed: Sequence[Sequence[Record]], published: float | None) -> str:
    if any(run.error for runs in by_seed for run in runs):
        return "failed"
    scores = [[run.columns.get(run.headline) for run in runs] for runs in by_seed]
    means = [100 * statistics.fmean(each) for each in scores if None not in each]  # type: ignore[arg-type]
    if not means:
        return ""
    spread = f" ± {statistics.stdev(means):.2f}" if len(means) > 1 else ""
    return f"{statistics.fmean(means):.2f}{spread}{'' if published is None else f' ({published:.2f})'}"


def _legend(group: Sequence[Record]) -> str:
    seeds = defaultdict(set)
    for record in group:
        seeds[record.method, record.task].add(record.seed if record.columns else None)
    counts = sorted({len(each - {None}) for each in seeds.values()} - {0}) or [0]
    over = (
        "one seed"
        if counts == [1]
        else f"mean ± standard deviation over {' or '.join(map(str, counts))} seeds"
    )
    cited = any(record.published is not None or record.published_mean is not None for record in group)
    legend = f"{group[-1].headline.replace('_', ' ').capitalize()} in %, {over}."
    return f"{legend}{' Published figures are in brackets.' * cited} {group[-1].caveat}".strip()
