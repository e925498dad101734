"""Memory for gradients of middling size, used again from step to step.

malloc often hands such blocks back to the system between steps, and faulting their pages in again takes
several times as long as a kernel that fills them. At most four idle blocks are kept.
"""

import weakref
from collections import deque
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

# Smaller blocks stay with malloc, and the kernels ask for huge pages for larger ones.
_SMALLEST, _LARGEST = 1 << 19, 1 << 25

# Only single deque operations touch this, so threads and finalisers need no lock.
idle: deque[tuple[torch.dtype, np.ndarray]] = deque(maxlen=4)


def _take(like: Tensor) -> np.ndarray:
    with suppress(IndexError):
        for _ in range(len(idle)):
            dtype, block = entry = idle.popleft()
            if dtype is like.dtype and block.size == like.numel():
                return block
            idle.append(entry)
    return like.new_empty(like.numel()).numpy()


def empty_like(like: Tensor) -> Tensor:
    """An uninitialised tensor like `like`, which is contiguous, on the CPU, and float32 or float64."""
    if not _SMALLEST <= like.nbytes < _LARGEST:
        return torch.empty_like(like)
    block = _take(like)
    # The tensor's storage holds this view, so the view dies only when nothing can reach the memory.
    lease = block.reshape(like.shape)
    weakref.finalize(lease, idle.append, (like.dtype, block)).atexit = False
    return torch.from_numpy(lease)
