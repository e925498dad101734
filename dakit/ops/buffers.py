"""Memory for large gradients, used again from step to step.

malloc often hands such blocks back to the system between steps, and faulting their pages in again takes
longer than the kernel that fills them.
"""

from collections import deque
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

_SMALLEST, _MOST_IDLE = 1 << 19, 1 << 27  # bytes

# Only single deque operations touch this, so threads and finalisers need no lock.
idle: deque[np.ndarray] = deque(maxlen=4)


class _Lease(np.ndarray):
    """A view of a block. The storage made from it keeps it alive while anything can reach the memory."""

    block: np.ndarray

    def __del__(self) -> None:
        try:
            idle.append(self.block)
            while sum([block.nbytes for block in idle.copy()]) > _MOST_IDLE:
                idle.popleft()
        except (IndexError, AttributeError):  # another thread got there first, or Python is exiting
            pass


def _take(like: Tensor) -> np.ndarray:
    shape, itemsize = like.shape, like.itemsize
    with suppress(IndexError):
        for _ in range(len(idle)):
            block = idle.popleft()
            if block.itemsize == itemsize and block.shape == shape:
                return block
            idle.append(block)
    return torch.empty_like(like).numpy()


def empty_like(like: Tensor) -> Tensor:
    """An uninitialised tensor like `like`, which is contiguous, on the CPU, and float32 or float64."""
    if not _SMALLEST <= like.nbytes <= _MOST_IDLE:
        return torch.empty_like(like)
    block = _take(like)
    lease = block.view(_Lease)
    lease.block = block
    return torch.from_numpy(lease)
