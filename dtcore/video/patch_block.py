"""Patches that are still inside their frames, and what can be measured of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtcore._native import patches_core
from dtcore.lds.sequences import Sequences
from dtcore.support.checks import Array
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

    @property
    def level(self) -> Array:
        """The level of each patch's window."""
        return self.levels[self.corners[:, 0] // self.stride]

    @property
    def peak(self) -> float:
        """The highest level of a window that has patches."""
        return float(self.level.max(initial=0))

    @cached_property
    def appearance(self) -> Appearance:
        frames, white = self.sequences.buffer, self.windows.white
        color, detail, flow = patches_core.measure_patches(frames, self.corners, self.size)
        return Appearance(color / white, detail / white**2, flow)

    @cached_property
    def rgb(self) -> Array:
        """Each patch's mean colour, (N, 3). That of a grey patch is the windows' at its middle."""
        if self.sequences.buffer.shape[3] == 3:
            return self.appearance.color
        means = patches_core.measure_patches(
            self.windows.frames, self._middles, (self.size[0], 1, 1)
        )
        return means[0] / self.windows.white

    def color_slopes(self, noise: float) -> Array:
        """How red, green and blue change with the brightness at each patch's middle, (N, 3).

        `noise` is a share of the level.
        """
        floors = noise * self.windows.white * self.level
        return patches_core.color_slopes(self.windows.frames, self._middles, self.size[0], floors)

    @cached_property
    def _middles(self) -> Array:
        """The pixel of the windows' own frames that lies at the middle of each patch."""
        scale = np.array([1, self.factor, self.factor])
        return self.corners * scale + scale * (0, *self.size[1:]) // 2
