"""One forward and backward pass, its peak memory, and the least time that this machine could take on it."""

import math
import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate

import torch
from torch import Tensor

from benchmarks.ops.cases import Case
from dakit.ops import buffers, native

Step = Callable[[], object]


def use_threads(count: int) -> None:
    """Set torch's thread count, and give the system a second to spread new threads over the cores."""
    grows = count > torch.get_num_threads()
    torch.set_num_threads(count)
    busy, until = torch.ones(1 << 20), time.perf_counter() + grows
    while time.perf_counter() < until:
        busy.sqrt_()


def finished(work: Step, device: str) -> Step:
    """`work`, followed by a wait for the device."""
    return work if device == "cpu" else lambda: (work(), torch.cuda.synchronize())


def training_step(
    function: Callable[..., Tensor], inputs: list[Tensor], shape: Sequence[int], store: bool = True
) -> Step:
    """The value, of this shape, then its gradients: stored in new `.grad` tensors, or else just returned."""
    leaves = [tensor for tensor in inputs if tensor.requires_grad]
    upstream = leaves[0].new_full(shape, 0.7)

    def stored() -> None:
        function(*inputs).backward(upstream)
        for leaf in leaves:
            leaf.grad = None

    def returned() -> None:
        torch.autograd.grad(function(*inputs), leaves, upstream)

    return finished(stored if store else returned, inputs[0].device.type)


def seconds(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def peak_bytes(step: Step, device: str) -> int:
    """Memory beyond the inputs, gradients included: torch's allocations plus the C++ kernels' scratch."""
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        step()
        return torch.cuda.max_memory_allocated() - before
    scratch_peak = getattr(native.module(), "pop_scratch_peak", lambda: 0)
    scratch_peak()
    buffers.idle.clear()
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        step()
    changes = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    changes.sort(key=lambda event: event.start_ns())
    return max(accumulate((event.nbytes() for event in changes), initial=0)) + scratch_peak()


def _best(work: Step, device: str, repeats: int) -> float:
    return min(seconds(finished(work, device)) for _ in range(repeats))


@cache
def flop_rate(dtype: torch.dtype, device: str, threads: int) -> float:
    """Of the faster of torch's two matrix products: MKL's is slow on some processors."""
    size = 1024 if device == "cpu" else 4096
    square = torch.randn(size, size).to(device, torch.promote_types(dtype, torch.float32))
    products = [lambda: square @ square]
    if device == "cpu" and square.dtype is torch.float32 and torch.backends.mkldnn.is_available():
        blocked = square.to_mkldnn()
        products.append(lambda: torch.nn.functional.linear(blocked, blocked))
    return 2 * size**3 / min(_best(product, device, 8) for product in products)


@cache
def floor_seconds(case: Case, dtype: torch.dtype, device: str, threads: int, store: bool) -> float:
    """A trivial op's forward and backward call, plus the case's matrix products or one copy of its inputs."""
    scalar = torch.ones((), device=device, requires_grad=True)
    call = _best(training_step(torch.neg, [scalar], (), store), device, 200)
    if case.op == "mmd":
        n, m, d = case.sizes
        return call + 3 * math.prod(case.batch) * (n + m) ** 2 * d / flop_rate(dtype, device, threads)
    source = torch.cat([x.detach().flatten() for x in case.inputs(dtype, device) if x.requires_grad])
    if case.op == "linear_mmd" and not store:  # the gradient can be one row, expanded
        return call + _best(source.sum, device, 8)
    target = torch.empty_like(source)
    return call + _best(lambda: target.copy_(source), device, 8)
