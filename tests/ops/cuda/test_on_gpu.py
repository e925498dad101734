"""What only a GPU can show. The `device` tests beside these run there too."""

import pytest
import torch

from dakit import ops
from dakit.ops.cuda import compiler, selfcheck, status
from tests.ops.cuda.workloads import FORMS, OPS, assert_right, inputs, value_and_grad

pytestmark = pytest.mark.gpu
# Rows and features that take each way through the kernels.
SIZES = [(64, 256), (256, 2048), (4096, 64), (4096, 256)]


def test_every_kernel_passes_its_check(gpu):
    own = status.status_of(gpu)
    assert all(own.ready(op, dtype) for op in selfcheck.CHECKS for dtype in compiler.DTYPES), own.reason
    assert ops.backend(gpu) == ops.backend("cuda") == "cuda"
    assert ops.describe()["cuda"]["checked"] == list(OPS)


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("form", FORMS)
def test_results_are_right_and_repeat_exactly(gpu, form, size):
    arguments = inputs(gpu, torch.float32, *size)
    first = value_and_grad(FORMS[form], *arguments)
    assert_right(FORMS[form], arguments, first)
    for _ in range(5):
        assert all(map(torch.equal, first, value_and_grad(FORMS[form], *arguments)))


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("form", FORMS)
def test_a_cuda_graph_captures_forward_and_backward(gpu, form, size):
    arguments, fresh = (inputs(gpu, torch.float32, *size, seed) for seed in (0, 1))
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        value_and_grad(FORMS[form], *arguments)
    with torch.cuda.graph(graph, stream=side):
        results = value_and_grad(FORMS[form], *arguments)
    for old, new in zip(arguments, fresh, strict=True):
        old.copy_(new)
    graph.replay()
    torch.testing.assert_close(results, value_and_grad(FORMS[form], *fresh))


@pytest.mark.parametrize("form", FORMS)
def test_nothing_waits_for_the_gpu_after_the_first_call(gpu, form):
    arguments = inputs(gpu)
    value_and_grad(FORMS[form], *arguments)
    torch.cuda.set_sync_debug_mode("error")
    try:
        results = value_and_grad(FORMS[form], *arguments)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_right(FORMS[form], arguments, results)


@pytest.mark.parametrize("op", OPS)
def test_a_tensor_on_another_gpu_is_served_there(gpu, op):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    other = torch.device("cuda", (gpu.index + 1) % torch.cuda.device_count())
    assert_right(OPS[op], inputs(other))
    assert ops.backend(other) == "cuda"
    assert torch.cuda.current_device() == gpu.index


def test_mmd_of_100000_rows_needs_under_300_mb(gpu):
    arguments = inputs(gpu, rows=50_000, features=64)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert value_and_grad(OPS["mmd"], *arguments)[0] > 0
    assert torch.cuda.max_memory_allocated() - before < 300e6
