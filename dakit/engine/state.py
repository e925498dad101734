"""A module's or a whole fit's state as plain, independent tensors, and back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn


def state_of(module: nn.Module) -> dict[str, Tensor]:
    """A contiguous CPU copy of the state, sharing no memory, as safetensors requires."""
    return {name: snapshot(value) for name, value in module.state_dict().items()}


def snapshot(value: Tensor) -> Tensor:
    return value.detach().to("cpu", copy=True).contiguous()


def section(tensors: Mapping[str, Tensor], title: str) -> dict[str, Tensor]:
    """The tensors whose keys have the form "title/name", by name."""
    return {
        key.partition("/")[2]: value for key, value in sorted(tensors.items()) if key.startswith(f"{title}/")
    }


def load_state(module: nn.Module, state: Mapping[str, Tensor]) -> None:
    """Load a state in which buffers may have grown, as those that hold learnt samples do."""
    for name, buffer in list(module.named_buffers(remove_duplicate=False)):
        if name in state and _form(state[name]) != _form(buffer):
            owner, _, attribute = name.rpartition(".")
            setattr(
                module.get_submodule(owner), attribute, torch.empty_like(state[name], device=buffer.device)
            )
    module.load_state_dict(state)


def _form(values: Tensor) -> tuple[object, ...]:
    return values.shape, values.dtype, values.is_contiguous()


@dataclass(frozen=True)
class TrainingState:
    """All that a fit needs to go on, under keys of the form "section/name"."""

    tensors: dict[str, Tensor]

    @classmethod
    def capture(
        cls,
        method: nn.Module,
        step: int,
        optimizer: Mapping[str, Tensor],
        frozen: nn.Module | None,
        history: Mapping[str, np.ndarray],
        device: torch.device,
    ) -> Self:
        sections: dict[str, dict[str, Tensor]] = {
            "method": method.state_dict(),
            "frozen": frozen.state_dict() if frozen else {},
            "optimizer": dict(optimizer),
            "history": {f"{n:04}/{name}": torch.from_numpy(v) for n, (name, v) in enumerate(history.items())},
            "progress": {"step": torch.tensor(step), "random": torch.get_rng_state()},
        }
        if device.type == "cuda":
            sections["progress"]["cuda_random"] = torch.cuda.get_rng_state(device)
        return cls(
            {f"{title}/{name}": snapshot(v) for title, part in sections.items() for name, v in part.items()}
        )

    @property
    def step(self) -> int:
        return int(self.tensors["progress/step"])

    def section(self, title: str) -> dict[str, Tensor]:
        return section(self.tensors, title)

    def history(self) -> dict[str, np.ndarray]:
        return {
            key.partition("/")[2]: values.numpy().copy() for key, values in self.section("history").items()
        }

    def restore_random(self, device: torch.device) -> None:
        progress = self.section("progress")
        torch.set_rng_state(progress["random"])
        if device.type == "cuda" and "cuda_random" in progress:
            torch.cuda.set_rng_state(progress["cuda_random"], device)
