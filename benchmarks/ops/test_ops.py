"""Times each op, forward and backward, beside its peers: `python -m pytest benchmarks/ops`."""

import pytest
import torch

from benchmarks.ops import contenders, measure
from benchmarks.ops.report import Timing
from dakit import ops


def test_forward_and_backward(benchmark, case, contender, threads, setup, timings, monkeypatch):
    torch.set_num_threads(threads)
    if contender == "fallback":
        monkeypatch.setenv("DAKIT_OPS", "torch")
    inputs = case.inputs(setup.dtype, setup.device)
    try:
        function = contenders.function(contender, case)
        step = measure.training_step(function, inputs, case.result_shape)
        if contender == "compiled":
            step()  # compiles
        memory = measure.peak_bytes(step, setup.device)
    except Exception as error:
        if contender in contenders.OURS:
            raise
        pytest.skip(f"{contender} cannot run {case.op} {case.shape} here: {str(error)[:200]}")
    # A CPU step that needs a gigabyte takes about a second, and one round of it is steady enough.
    estimate = 1.0 if memory > 2**30 and setup.device == "cpu" else measure.seconds(step)
    rounds = min(max(int(setup.seconds / estimate), 1 if estimate >= 1 else 5), 5000)
    benchmark.group = f"{case.op} {case.shape}, {threads} threads"
    benchmark.pedantic(step, rounds=rounds, warmup_rounds=rounds // 5)
    if not benchmark.disabled:
        floor = measure.floor_seconds(case, setup.dtype, setup.device, threads)
        benchmark.extra_info.update(peak_bytes=memory, floor_seconds=floor, backend=ops.backend(setup.device))
        timings.append(Timing(case, threads, contender, benchmark.stats.stats.median, memory, floor))
