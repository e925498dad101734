"""Launches for MMD. See `interface.Backend` for the contract, and csrc/cuda/mmd.cuh for the structs."""

import struct
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from dakit.ops import formulas
from dakit.ops.cuda.gpu import LANES, Gpu, Kernel, address, ceil_div, floats, pack
from dakit.ops.interface import MAX_SCALES, Space

TILE = 64
_CENTRE = Kernel("mmd_rows.cu", "mmd_centre")
_JOIN = Kernel("mmd_rows.cu", "mmd_join", 128)
# For one space and for two. They read only the centred float32 rows, so one build serves every dtype.
_FUSED = Kernel("mmd_tiles.cu", "mmd_fused", 128), Kernel("mmd_tiles.cu", "mmd_fused_joint", 128)
_STRIP = Kernel("mmd_tiles.cu", "mmd_strip", 128), Kernel("mmd_tiles.cu", "mmd_strip_joint", 128)

_BLOCKS_PER_PROCESSOR = 6  # whole waves, whether two or three fit at once
_MAX_SPLITS = 64
_STRIP_FLOATS = 1 << 24
_RATES = struct.Struct(f"{MAX_SCALES}f")


def suits(spaces: Sequence[Space]) -> bool:
    """False for a large batch of samples so small that padding them to whole tiles would waste memory."""
    x, y = spaces[0][:2]
    batches = x.shape[:-2].numel()
    return batches <= 1024 or x.numel() + y.numel() >= batches * TILE * TILE // 8


def strip_height(batches: int, padded: int, width: int) -> int:
    """The rows in a strip of products from cuBLAS, or 0 where the fused kernel should be the faster.

    cuBLAS multiplies faster, and strips skip the mirrored half of the products, but they take more launches.
    """
    if width <= (512 if padded <= 2048 else 2 * TILE):
        return 0
    return min(padded, max(min(width, 512), _STRIP_FLOATS // (batches * padded * TILE) * TILE))


class _Scratch:
    """One space's buffers, cut from one allocation. Only cuBLAS needs them as tensors."""

    def __init__(self, like: Tensor, batches: int, **sizes: int) -> None:
        self._batches = batches
        *starts, total = accumulate((batches * size for size in sizes.values()), initial=0)
        self._starts, self._memory = dict(zip(sizes, starts, strict=True)), floats(like, total)
        base = self._memory.data_ptr()
        self.addresses = [base + 4 * start for start in starts]

    def view(self, name: str, rows: int, columns: int) -> Tensor:
        part = self._memory.narrow(0, self._starts[name], self._batches * rows * columns)
        return part.view(self._batches, rows, columns)


def mmd(
    gpu: Gpu,
    spaces: Sequence[Space],
    weights: Tensor | None,
    unbiased: bool,
    need_grad: bool,
    height: int | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """`height` overrides `strip_height`."""
    x, y = spaces[0][:2]
    *batch, n, _ = x.shape
    m, value = y.shape[-2], floats(x, *batch)
    batches, tiles = value.numel(), ceil_div(n + m, TILE)
    padded, widths = tiles * TILE, [ceil_div(space.x.shape[-1], TILE) * TILE for space in spaces]
    height = strip_height(batches, padded, max(widths)) if height is None else height
    chunks = batches * max(widths) // LANES
    bands = max(1, min(tiles // 2, gpu.processors // chunks))
    splits = max(
        1,
        min(
            tiles,
            _MAX_SPLITS,
            _BLOCKS_PER_PROCESSOR * gpu.processors // (batches * (height or padded) // TILE),
        ),
    )
    move_splits = 1 if height else splits

    grads, scratches, packed = [], [], []
    for space, width in zip(spaces, widths, strict=True):
        scratch = _Scratch(
            x,
            batches,
            rows=padded * width,
            moves=need_grad * move_splits * padded * width,
            pulls=need_grad * splits * padded,
            strip=height * padded,
            norms=width // LANES * padded,
            spreads=width // LANES * bands,
        )
        pair = [floats(x, *space.x.shape), floats(x, *space.y.shape)] if need_grad else []
        tensors = map(address, (space.x, space.y, space.bandwidth, *(pair or (None, None))))
        rates = [1 / scale for scale in space.scales]
        fields = pack(*tensors, *scratch.addresses, space.x.shape[-1], width, len(rates))
        packed.append(fields + _RATES.pack(*rates, *[0] * (MAX_SCALES - len(rates))))
        scratches.append(scratch)
        grads += pair

    mirrors = weights = None if weights is None else weights.contiguous()
    if weights is not None and unbiased:
        weights, mirrors = (factor.contiguous() for factor in formulas.unbiased_factors(weights, n))
    sums = x.new_empty(batches * tiles * splits, dtype=torch.float64)
    sizes = n, m, padded, 0 if weights is None else weights.shape[-1], bands, splits, move_splits
    fields = pack(*map(address, (weights, mirrors, sums, value)), *sizes, unbiased, need_grad)
    fields += struct.pack("4f", 1 / (n * (n - unbiased)), -1 / (n * m), 1 / (m * (m - unbiased)), 0)
    fields += packed[0] + packed[-1]
    all_rows = pack(0, padded) + fields

    gpu.launch(_CENTRE, x.dtype, all_rows, chunks, len(spaces), bands)
    if height:
        # From the last strip up, so that a strip's mirrored pairs add to rows that are already written.
        for first in reversed(range(0, padded, height)):
            last = min(first + height, padded)
            strips = [_Strip(*own, padded, first, last) for own in zip(scratches, widths, strict=True)]
            blocks = batches * (last - first) // TILE
            gpu.launch(_STRIP[len(spaces) - 1], torch.float32, pack(first, last) + fields, blocks, splits)
            for strip in strips if need_grad else ():
                strip.add_moves(splits)
    else:
        gpu.launch(_FUSED[len(spaces) - 1], torch.float32, all_rows, batches * tiles, splits)
    gpu.launch(_JOIN, x.dtype, all_rows, batches * (n + m if need_grad else 1), len(spaces))
    return value, grads


class _Strip:
    """The products of rows `first` to `last` with all rows from `first` on, which a kernel makes into pulls.

    Every product is written in place, which also keeps autocast away from it.
    """

    def __init__(self, scratch: _Scratch, width: int, padded: int, first: int, last: int) -> None:
        self._scratch, self._first, self._last = scratch, first, last
        self._rows = scratch.view("rows", padded, width)
        self._pairs = scratch.view("strip", last - first, padded - first)
        torch.bmm(self._rows[:, first:last], self._rows[:, first:].mT, out=self._pairs)

    def add_moves(self, splits: int) -> None:
        rows, first, last = self._rows, self._first, self._last
        moves = self._scratch.view("moves", *rows.shape[1:])
        moves[:, first:last].baddbmm_(self._pairs, rows[:, first:], beta=0)
        if last < rows.shape[1]:
            mirrored = self._pairs[:, :, last - first :].mT
            moves[:, last:].baddbmm_(mirrored, rows[:, first:last])
            self._scratch.view("pulls", splits, rows.shape[1])[:, 0, last:].add_(mirrored.sum(-1))
