import os
from pathlib import Path
from typing import NamedTuple

import pytest
import torch

from benchmarks.ops import cases, contenders, report

os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # the profiler that measures memory logs each use

TIMINGS = pytest.StashKey[list[report.Timing]]()


class Setup(NamedTuple):
    dtype: torch.dtype
    device: str
    seconds: float
    store: bool


def pytest_addoption(parser):
    add = parser.getgroup("dakit ops").addoption
    add("--shape", action="append", help="a case to time, such as mmd:100,37,100; may be repeated")
    add("--dtype", default="float32", choices=["float32", "float64", "float16", "bfloat16"])
    add("--threads", action="append", type=int, help="may be repeated; the default is 1 and 2 on a CPU")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", choices=["cpu", "cuda"])
    add("--seconds", type=float, default=0.25, help="time to spend on each measurement")
    add("--autograd-grad", dest="store", action="store_false", help="in place of `backward`")
    add("--out", type=Path, default=Path(".benchmarks"), help="folder for ops.md and ops.png")


def read_setup(config):
    return Setup(
        getattr(torch, config.getoption("dtype")), *map(config.getoption, ("device", "seconds", "store"))
    )


def pytest_generate_tests(metafunc):
    config, setup = metafunc.config, read_setup(metafunc.config)
    try:
        chosen = [cases.parse_case(text) for text in config.getoption("shape") or ()] or cases.STANDARD
    except ValueError as error:
        pytest.fail(str(error), pytrace=False)
    runs = [
        pytest.param(threads, case, name, id=f"{case.op}-{case.shape}-threads{threads}-{name}")
        for threads in config.getoption("threads") or ([1, 2] if setup.device == "cpu" else [1])
        for case in chosen
        for name in contenders.names(case, setup.dtype)
    ]
    metafunc.parametrize(("threads", "case", "contender"), runs)


@pytest.fixture
def setup(pytestconfig):
    return read_setup(pytestconfig)


@pytest.fixture
def timings(pytestconfig):
    return pytestconfig.stash.setdefault(TIMINGS, [])


def pytest_terminal_summary(terminalreporter, config):
    if not (timings := config.stash.get(TIMINGS, None)):
        return
    setup, folder = read_setup(config), config.getoption("out")
    text = f"{report.heading(setup.device, setup.dtype, setup.store)}\n\n{report.table(timings)}\n"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ops.md").write_text(text, encoding="utf-8")
    terminalreporter.write(f"\n{text}\n")
    try:
        report.plot(timings, folder / "ops.png")
    except ModuleNotFoundError as error:
        terminalreporter.write_line(f"Wrote {folder / 'ops.md'}. The plot needs {error.name}.")
    else:
        terminalreporter.write_line(f"Wrote {folder / 'ops.md'} and {folder / 'ops.png'}.")
