"""Whether each device's kernels can be trusted. The first failure turns them all off, with one warning."""

import threading
import warnings

import torch

from dakit.ops.cuda import selfcheck
from dakit.ops.cuda.gpu import Gpu

_lock = threading.RLock()
statuses: dict[torch.device, "Status"] = {}


def why_no_gpu() -> str | None:
    """Why torch has no NVIDIA GPU to offer, if so."""
    if torch.version.cuda is None:
        return "this build of torch has no CUDA"
    return None if torch.cuda.is_available() else "torch finds no CUDA device"


class Status:
    """`gpu` is None once there is a `reason` not to use it."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.gpu: Gpu | None = None
        self.reason = why_no_gpu()
        self.checked: set[tuple[str, torch.dtype]] = set()

    def connect(self) -> None:
        try:
            self.gpu = Gpu(self.device.index or 0)
        except Exception as error:  # A missing library is raised as several types, by version.
            self.fail(error)

    def fail(self, error: Exception) -> None:
        with _lock:
            if self.reason is not None:
                return
            self.gpu, self.reason = None, str(error) or repr(error)
        warnings.warn(
            f"dakit's CUDA kernels are off on {self.device}, so the ops use plain torch there: {self.reason}",
            RuntimeWarning,
            stacklevel=2,
        )

    def ready(self, op: str, dtype: torch.dtype) -> Gpu | None:
        """The GPU, if `op` passes its check there for inputs of `dtype`."""
        if (op, dtype) in self.checked:
            return self.gpu
        with _lock:
            try:
                # The check waits for the GPU, which would break a graph's capture; it is left for later.
                if self.gpu is None or self.gpu.capturing():
                    return None
                if (op, dtype) not in self.checked:  # Another thread may have got there first.
                    selfcheck.check(self.gpu, op, self.device, dtype)
                    self.checked.add((op, dtype))
            except torch.OutOfMemoryError:
                raise
            except Exception as error:
                self.fail(error)
        return self.gpu


def status_of(device: torch.device) -> Status:
    if device not in statuses:
        with _lock:
            if device not in statuses:
                status = Status(device)
                try:
                    if status.reason is None:
                        status.connect()
                finally:  # The warning may have been made an error.
                    statuses[device] = status
    return statuses[device]
