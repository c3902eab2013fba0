"""Small overlapping boxes of one channel of a clip, cut out and put back.

A volume is float32 and (H, W, T): time runs fastest, because boxes are longest along it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from dtcore._native._tiles import transfer
from dtcore.support.checks import Array

_BOX = (4, 4, 6)  # rows, columns, frames
_SAMPLES = 2000  # boxes in a neighbourhood
_SPAN = 256  # about the most boxes that a neighbourhood spans in time


def volume_of(frames: Array) -> Array:
    """(T, H, W) frames as a new volume."""
    return np.array(np.moveaxis(frames, 0, -1), np.float32, order="C")


@dataclass(frozen=True)
class Tiles:
    """Boxes of one `shape`, at `corners`, (..., 3)."""

    shape: tuple[int, ...]
    corners: Array

    def __getitem__(self, index: Array) -> "Tiles":
        return Tiles(self.shape, self.corners[index])

    def cut(self, volume: Array) -> Array:
        """The values in each box, (..., prod(shape))."""
        values = np.empty((*self.corners.shape[:-1], prod(self.shape)), np.float32)
        transfer(volume, self.corners.reshape(-1, 3), values.reshape(-1, *self.shape), add=False)
        return values

    def add(self, values: Array, total: Array) -> None:
        """The transpose of `cut`: adds `values`, of its result's shape, into the volume `total`."""
        transfer(total, self.corners.reshape(-1, 3), values.reshape(-1, *self.shape), add=True)


def cover(size: Sequence[int], shape: Sequence[int], step: Sequence[int]) -> Tiles:
    """A grid of boxes that reaches every edge of a volume. Boxes shrink to fit a small one."""
    shape = tuple(map(min, size, shape))
    axes = (np.r_[0 : n - box : by, n - box] for n, box, by in zip(size, shape, step, strict=True))
    return Tiles(shape, np.stack(np.meshgrid(*axes, indexing="ij"), -1, dtype=np.intp))


def local_boxes(volume: Array) -> list[Tiles]:
    """Half-overlapping boxes over a volume, in neighbourhoods just large enough to learn from."""
    grid = cover(volume.shape, _BOX, (2, 2, 2))
    rows, columns, times = grid.corners.shape[:3]
    length = times / max(1, round(times / _SPAN))
    side = max(4, np.sqrt(_SAMPLES / length))
    parts = []
    for n, wanted in ((rows, side), (columns, side), (times, length)):
        edges = np.linspace(0, n, max(1, round(n / wanted)) + 1).round().astype(int)
        parts.append(list(map(slice, edges[:-1], edges[1:])))
    return [Tiles(grid.shape, grid.corners[block].copy()) for block in product(*parts)]
