"""Scores, benchmark suites and reports."""

import importlib
from typing import TYPE_CHECKING, Any

from dakit.evaluation.suite import Case, Protocol, Suite, Transfer, every_pair

__all__ = [
    "Case",
    "Protocol",
    "Results",
    "Scores",
    "Suite",
    "Transfer",
    "evaluate",
    "every_pair",
    "run_suite",
]

# These load on first use, so that describing a suite doesn't import torch.
_HOMES = {"Results": "results", "Scores": "metrics", "evaluate": "metrics", "run_suite": "bench"}

if TYPE_CHECKING:
    from dakit.evaluation.bench import run_suite
    from dakit.evaluation.metrics import Scores, evaluate
    from dakit.evaluation.results import Results
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
