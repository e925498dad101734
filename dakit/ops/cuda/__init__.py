"""The CUDA back end: the functions of `dakit.ops.interface.Backend`, plus the two below."""

from typing import Any

import torch


def available(device: torch.device) -> bool:
    """Whether the kernels can run on `device`. Asked before every op, so the answer must be quick."""
    return False


def describe() -> dict[str, Any]:
    """The back end's state, as JSON-ready values."""
    return {"available": False, "reason": "this build has no CUDA kernels"}
