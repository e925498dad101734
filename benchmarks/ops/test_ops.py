"""Times each op, forward and backward, beside its peers: `python -m pytest benchmarks/ops`."""

import pytest

from benchmarks.ops import contenders, measure
from benchmarks.ops.report import Timing
from dakit import ops


def takes_seconds(case, contender, device):
    """Whether one round is steady enough, and long enough to hide the cost of measuring memory in it."""
    dense = case.op == "mmd" and contender not in (*contenders.OURS, "compiled")
    return dense and device == "cpu" and case.sizes[0] + case.sizes[1] >= 8192


def test_forward_and_backward(benchmark, case, contender, threads, setup, timings, monkeypatch):
    measure.use_threads(threads)
    if contender == "fallback":
        monkeypatch.setenv("DAKIT_OPS", "torch")
    benchmark.group = f"{case.op} {case.shape}, {threads} threads"
    inputs = case.inputs(setup.dtype, setup.device)
    try:
        step = measure.training_step(
            contenders.function(contender, case), inputs, case.result_shape, setup.store
        )
        if takes_seconds(case, contender, setup.device):
            memory = benchmark.pedantic(measure.peak_bytes, (step, setup.device))
        else:
            step()  # compiles, where there is anything to compile
            memory = measure.peak_bytes(step, setup.device)
            rounds = min(max(int(setup.seconds / measure.seconds(step)), 3), 5000)
            benchmark.pedantic(step, rounds=rounds, warmup_rounds=rounds // 5)
    except Exception as error:
        if contender in contenders.OURS:
            raise
        pytest.skip(f"{contender} cannot run {case.op} {case.shape} here: {str(error)[:200]}")
    if not benchmark.disabled:
        floor = measure.floor_seconds(case, setup.dtype, setup.device, threads, setup.store)
        benchmark.extra_info.update(peak_bytes=memory, floor_seconds=floor, backend=ops.backend(setup.device))
        timings.append(Timing(case, threads, contender, benchmark.stats.stats.median, memory, floor))
