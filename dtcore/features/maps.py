"""From values at patches to values at pixels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.support.checks import Array
from dtcore.video.patches import PatchExtractor
from dtcore.video.stream import FrameStream


class PatchGrid:
    """The places that patches can take in frames of one shape."""

    def __init__(self, patches: PatchExtractor, frame_shape: tuple[int, ...]) -> None:
        self._frame = np.array(frame_shape[:2])
        self._size, self._step = np.array(patches.size[1:]), np.array(patches.step[1:])
        self.shape = tuple((self._frame - self._size) // self._step + 1)

    def total(self, positions: Array, values: Array) -> Array:
        """The sum of `values` (N, k) at each place, (k, rows, columns)."""
        cells = np.ravel_multi_index(tuple((positions[:, 1:] // self._step).T), self.shape)
        sums = [np.bincount(cells, column, int(np.prod(self.shape))) for column in values.T]
        return np.reshape(sums, (-1, *self.shape))

    def blur(self, maps: Array, share: float) -> Array:
        """Smooths over the last two axes, by a Gaussian of `share` of the frame's size."""
        sigma = share * np.sqrt(np.prod(self._frame)) / self._step
        return gaussian_filter(maps, sigma, truncate=3, axes=(-2, -1))

    def to_pixels(self, maps: Array, shape: tuple[int, ...]) -> Array:
        """Interpolates (k, rows, columns) to the pixels of the frame, were it of `shape`."""
        rows, columns = (self._interpolation(axis, shape[axis]) for axis in (0, 1))
        return rows @ maps @ columns.T

    def _interpolation(self, axis: int, length: int) -> Array:
        centres = (np.arange(length) + 0.5) * self._frame[axis] / length
        at = np.clip((centres - self._size[axis] / 2) / self._step[axis], 0, self.shape[axis] - 1)
        return np.maximum(1 - np.abs(at[:, None] - np.arange(self.shape[axis])), 0).astype("f4")


class PatchMaps(NamedTuple):
    """Values at each place that a patch can take."""

    grid: PatchGrid
    sums: Array  # (k, rows, columns), over time
    counts: Array  # (rows, columns): how many patches were summed
    frame_size: tuple[int, int]  # of the video before it was shrunk


def sum_over_time(
    scorer: PatchScorer, stream: FrameStream, values: Callable[[ScoredPatches], Array]
) -> PatchMaps:
    """Adds up `values(block)`, (N, k), at each place in the picture."""
    grid = PatchGrid(scorer.patches, stream.frame_shape)
    totals = sum(
        grid.total(block.patches.positions, np.c_[np.ones(len(block.scores)), values(block)])
        for block in scorer.blocks(stream)
    )
    counts, *sums = np.asarray(totals)
    return PatchMaps(grid, np.array(sums), counts, stream.full_size)
