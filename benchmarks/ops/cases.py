"""The problems that are timed."""

import re
from typing import NamedTuple

import torch
from torch import Tensor

# What the numbers of a shape mean. A leading "16x" makes a batch of 16.
FIELDS = {
    "mmd": "n,m,d",
    "linear_mmd": "n,m,d",
    "trace_ratio": "n,d,classes",
    "entropy_weights": "n,classes",
}


class Case(NamedTuple):
    op: str
    sizes: tuple[int, ...]
    batch: tuple[int, ...] = ()
    awkward: bool = False  # shown, but left out of the geometric mean

    @property
    def shape(self) -> str:
        return "".join(f"{count}x" for count in self.batch) + ",".join(map(str, self.sizes))

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.batch + self.sizes[:1] if self.op == "entropy_weights" else self.batch

    def inputs(self, dtype: torch.dtype, device: str) -> list[Tensor]:
        generator = torch.Generator().manual_seed(0)

        def normal(*shape: int, mean: float = 0) -> Tensor:
            values = torch.randn(*self.batch, *shape, generator=generator) + mean
            return values.to(device, dtype).requires_grad_()

        if self.op == "entropy_weights":
            return [normal(*self.sizes)]
        if self.op == "trace_ratio":
            n, d, classes = self.sizes
            return [normal(n, d), torch.randint(classes, (*self.batch, n), generator=generator).to(device)]
        n, m, d = self.sizes
        return [normal(n, d), normal(m, d, mean=0.5)]


def parse_case(text: str) -> Case:
    """Read "mmd:100,37,100" or "mmd:16x48,48,256"."""
    found = re.fullmatch(r"(\w+):(?:([1-9]\d*)x)?([1-9]\d*(?:,[1-9]\d*)*)", text)
    if not found or found[1] not in FIELDS or found[3].count(",") != FIELDS[found[1]].count(","):
        forms = "; ".join(f"{op}:[BATCHx]{fields}" for op, fields in FIELDS.items())
        raise ValueError(f"Cannot read the shape {text!r}. Write one of: {forms}.")
    return Case(found[1], tuple(map(int, found[3].split(","))), (int(found[2]),) if found[2] else ())


_MMD = ((32, 256), (64, 256), (256, 256), (1024, 256), (4096, 64), (256, 2048))
_ROWS_AND_CLASSES = ((128, 4), (1024, 31), (8192, 100), (65536, 1000))

STANDARD = [
    *(Case("mmd", (n, n, d)) for n, d in _MMD),
    Case("mmd", (100, 37, 100), awkward=True),
    Case("mmd", (48, 48, 256), (16,), awkward=True),
    *(Case("linear_mmd", (n, n, 256)) for n, _ in _ROWS_AND_CLASSES),
    *(Case("trace_ratio", (n, 256, classes)) for n, classes in _ROWS_AND_CLASSES),
    *(Case("entropy_weights", sizes) for sizes in _ROWS_AND_CLASSES),
]
