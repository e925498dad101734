"""Shaft speed and bearing for new recordings that come without them, where a model relies on them."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from dakit.data import Bearing, Recording
from dakit.errors import DakitWarning


def shared_by(target: Sequence[Recording]) -> dict[str, Any]:
    """As JSON values: each of rpm and bearing that the target has, or None where its recordings differ in it."""
    shared: dict[str, Any] = {}
    for fact in ("rpm", "bearing"):
        first, *others = {getattr(recording, fact) for recording in target}
        if others or first is not None:
            shared[fact] = None if others else asdict(first) if fact == "bearing" else first
    return shared


def complete(recordings: list[Recording], shared: dict[str, Any]) -> list[Recording]:
    """Fill in what the whole target shared, since new recordings most likely come from the same machine."""
    for fact, value in shared.items():
        if not (count := sum(getattr(recording, fact) is None for recording in recordings)):
            continue
        if value is None:
            outcome = "and the target had no single value to use, so fault frequencies are ignored for them"
        else:
            outcome = f"so the target's is used{f' ({value:g})' if fact == 'rpm' else ''}"
            filled = {fact: Bearing(**value) if fact == "bearing" else value}
            recordings = [r.replace(**filled) if getattr(r, fact) is None else r for r in recordings]
        message = (
            f"{count} recording(s) have no {fact}, {outcome}. Give it with --{fact}, or in the manifest."
        )
        warnings.warn(message, DakitWarning, stacklevel=4)
    return recordings


def lacks(recording: Recording, shared: dict[str, Any]) -> bool:
    return any(getattr(recording, fact) is None for fact in shared)
