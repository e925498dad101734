"""Which back end serves a device."""

import os
from functools import cache
from importlib import import_module
from typing import Any

import torch

from dakit.ops import fallback
from dakit.ops.interface import Backend


@cache
def _cuda() -> Any:
    return import_module("dakit.ops.cuda")


def backend(device: torch.device | str = "cpu") -> str:
    """The back end that serves `device`: "cpp", "cuda" or "torch". DAKIT_OPS=torch forces the last."""
    if os.environ.get("DAKIT_OPS") == "torch":
        return "torch"
    device = torch.device(device)
    return "cuda" if device.type == "cuda" and _cuda().available(device) else "torch"


def kernels_for(tensor: torch.Tensor) -> Backend:
    """The module whose kernels serve `tensor`."""
    return _cuda() if backend(tensor.device) == "cuda" else fallback


def describe() -> dict[str, Any]:
    """The state of the back ends, as JSON-ready values.

    `backend` serves the CPU, `instruction_set` is that of the C++ kernels (None without them), `reason` says
    why they are not in use (None when they are), and `cuda` is the CUDA back end's own account.
    """
    return {
        "backend": backend(),
        "instruction_set": None,
        "reason": "the C++ kernels were not built",
        "threads": torch.get_num_threads(),
        "cuda": _cuda().describe(),
    }
