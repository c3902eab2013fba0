"""Patches that are still inside their frames, and what can be measured of them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from dtcore._native import patches_core
from dtcore.lds.sequences import Sequences
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy
from dtcore.video.windows import Windows


class Appearance(NamedTuple):
    """What normalisation hides of each patch, besides its motion. Values have white at 1."""

    color: Array  # (N, 1), or (N, 3) in colour: its mean
    detail: Array  # (N,): the spatial variance of its mean frame
    flow: Array  # (N,): the share of its change that one steady translation explains


@dataclass(frozen=True, eq=False)
class PatchBlock:
    """The patches that were chosen from some windows. Values have white at 1.

    Attributes
    ----------
    factor
        How many pixels of the windows lie along one side of a patch's pixel.
    corners
        (N, 3): each patch's first frame within the windows, its top row and its left column.
    motion
        (N,): the temporal variance of a patch's pixels.
    weights
        (N,): how much of the video each patch stands for.
    levels
        What counts as full brightness in each window, however its sensor is scaled.
    """

    windows: Windows
    factor: int
    size: tuple[int, int, int]
    stride: int
    sequences: Sequences
    corners: Array
    motion: Array
    weights: Array
    levels: Array

    def __len__(self) -> int:
        return len(self.corners)

    @property
    def positions(self) -> Array:
        """`corners`, with frames counted from the start of the video."""
        return self.corners + np.array([self.windows.first * self.stride, 0, 0])

    @property
    def times(self) -> Array:
        """The middle of each patch, in seconds."""
        return self.windows.times[self.corners[:, 0] // self.stride]

    @lazy
    def level(self) -> Array:
        """The level of each patch's window."""
        return self.levels[self.corners[:, 0] // self.stride]

    @property
    def peak(self) -> float:
        """The highest level of a window that has patches."""
        return float(self.level.max(initial=0))

    @lazy
    def pixels(self) -> tuple[Array, Array]:
        """The frames that `sequences` reads, and the patches' corners in them."""
        return self.sequences.buffer, self.corners

    @lazy
    def appearance(self) -> Appearance:
        color, detail, flow = patches_core.measure_patches(*self.pixels, self.size)
        white = self.windows.white
        return Appearance(color / white, detail / white**2, flow)

    @lazy
    def rgb(self) -> Array:
        """Each patch's mean colour, (N, 3). That of a grey patch is the windows' at its middle."""
        if self.sequences.buffer.shape[3] == 3:
            return self.appearance.color
        means = patches_core.measure_patches(*self._middles, (self.size[0], 1, 1))
        return means[0] / self.windows.white

    def color_slopes(self, noise: float) -> Array:
        """How red, green and blue change with the brightness at each patch's middle, (N, 3).

        `noise` is a share of the level.
        """
        known = vars(self).setdefault("_slopes", {})
        if noise not in known:
            floors = noise * self.windows.white * self.level
            known[noise] = patches_core.color_slopes(*self._middles, self.size[0], floors)
        return known[noise]

    def detached(self) -> Self:
        """The same block without its frames, but with copies of the few pixels that it reads."""
        pixels = _copied(*self.pixels, self.size)
        block = replace(
            self,
            windows=replace(self.windows, frames=self.windows.frames[:0]),
            sequences=replace(self.sequences, **patch_layout(*pixels, self.size)),
        )
        middles = _copied(*self._middles, (self.size[0], 1, 1))
        vars(block).update(pixels=pixels, appearance=self.appearance, _middles=middles)
        return block

    @lazy
    def _middles(self) -> tuple[Array, Array]:
        """Frames in the windows' own colours, and the pixel of them at the middle of each patch."""
        middles = self.corners.copy()
        for axis in (1, 2):  # NumPy is slow along an axis of three
            middles[:, axis] = (
                self.factor * self.corners[:, axis] + self.factor * self.size[axis] // 2
            )
        return self.windows.frames, middles


def patch_layout(frames: Array, corners: Array, size: tuple[int, int, int]) -> dict[str, Any]:
    """The fields of `Sequences` that say where patches lie in C-ordered frames."""
    (_, height, width, depth), (length, rows, columns) = frames.shape, size
    pixel = depth * frames.itemsize  # strides are in bytes
    row, frame = width * pixel, height * width * pixel
    return {
        "buffer": frames,
        "offsets": corners @ (frame, row, pixel),
        "lengths": np.full(len(corners), length),
        "channels": _channels(rows, row, columns * pixel, frames.itemsize),
        "frame_stride": frame,
    }


@lru_cache(maxsize=64)
def _channels(n_rows: int, row_stride: int, width: int, itemsize: int) -> Array:
    return np.add.outer(row_stride * np.arange(n_rows), np.arange(0, width, itemsize)).ravel()


def _copied(frames: Array, corners: Array, size: tuple[int, int, int]) -> tuple[Array, Array]:
    """Frames that show only these patches, one after another, and their corners in those."""
    places = np.zeros_like(corners)
    places[:, 0] = np.arange(0, len(corners) * size[0], size[0])
    return patches_core.copy_patches(frames, corners, size), places
