"""Patches that are still inside their frames."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple, Self

import numpy as np

from dtcore._native import patches_core
from dtcore.lds.sequences import Sequences
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy
from dtcore.video.windows import Windows


class Pixels(NamedTuple):
    """Boxes of one size in C-ordered frames, as the core reads them."""

    frames: Array  # (T, H, W, 1 or 3)
    corners: Array  # (N, 3): each box's first frame, top row and left column
    size: tuple[int, int, int]


class Cut(NamedTuple):
    """What the patches of one scale have in common."""

    size: tuple[int, int, int]
    stride: int  # frames from one window to the next
    factor: int  # pixels of the windows along one side of a patch's pixel
    center: bool  # whether a patch loses each pixel's temporal mean
    contrast_floor: float | None  # as a share of the level, if contrast is normalised


@dataclass(frozen=True, eq=False)
class PatchBlock:
    """The patches that were chosen from some windows. Motion and levels have white at 1.

    Attributes
    ----------
    pixels
        What the patches show, before they are normalised.
    middles
        The pixel at the middle of each patch, in the windows' own colours.
    corners
        (N, 3): each patch's first frame within the windows, its top row and its left column.
    motion
        (N,): the temporal variance of a patch's pixels.
    weights
        (N,): how much of the video each patch stands for.
    level
        (N,): what counts as full brightness in a patch's window, however its sensor is scaled.
    gains
        (N,): what multiplies a patch's pixels to normalise them.
    """

    windows: Windows
    cut: Cut
    pixels: Pixels
    middles: Pixels
    corners: Array
    motion: Array
    weights: Array
    level: Array
    gains: Array

    def __len__(self) -> int:
        return len(self.corners)

    @property
    def positions(self) -> Array:
        """`corners`, with frames counted from the start of the video."""
        return self.corners + np.array([self.windows.first * self.cut.stride, 0, 0])

    @property
    def times(self) -> Array:
        """The middle of each patch, in seconds."""
        return self.windows.times[self.corners[:, 0] // self.cut.stride]

    @property
    def peak(self) -> float:
        """The highest level of a window that has patches."""
        return float(self.level.max(initial=0))

    @lazy
    def sequences(self) -> Sequences:
        """The normalised patches, each of which is a sequence."""
        frames, corners, (length, rows, columns) = self.pixels
        (_, height, width, depth), floor = frames.shape, self.cut.contrast_floor
        pixel = depth * frames.itemsize  # strides are in bytes
        row, frame = width * pixel, height * width * pixel
        return Sequences(
            frames,
            offsets=corners @ (frame, row, pixel),
            lengths=np.full(len(corners), length),
            channels=_channels(rows, row, columns * pixel, frames.itemsize),
            frame_stride=frame,
            scale=1 / self.windows.white,
            center=self.cut.center,
            contrast_floors=None if floor is None else floor * self.level,
        )

    def packed(self) -> tuple[Callable[..., Self], list[Array]]:
        """A function and its arguments, which give this block again, but for its windows' frames.

        The arrays have only the few pixels that the patches show, and the function has none.
        """
        copies = *patches_core.copy_patches(self.pixels), *patches_core.copy_patches(self.middles)
        arrays = [*copies, self.corners, self.motion, self.weights, self.level, self.gains]
        return partial(self._unpacked, self.windows.emptied, self.cut), arrays

    @classmethod
    def _unpacked(cls, windows: Windows, cut: Cut, *arrays: Array) -> Self:
        pixels = Pixels(arrays[0], arrays[1], cut.size)
        middles = Pixels(arrays[2], arrays[3], (cut.size[0], 1, 1))
        return cls(windows, cut, pixels, middles, *arrays[4:])


@lru_cache(maxsize=64)
def _channels(n_rows: int, row_stride: int, width: int, itemsize: int) -> Array:
    return np.add.outer(row_stride * np.arange(n_rows), np.arange(0, width, itemsize)).ravel()
