"""From values at patches to values at pixels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dtcore.features.scoring import PatchScorer, ScoredPatches, scored_blocks
from dtcore.support.checks import Array
from dtcore.video.patches import PatchExtractor, Scale
from dtcore.video.stream import FrameStream

_BLUR = 0.04  # of the frame


class PatchGrid:
    """The places that patches can take in frames of one shape."""

    def __init__(self, patches: PatchExtractor, frame_shape: tuple[int, ...]) -> None:
        self._frame = np.array(frame_shape[:2]) / Scale(patches).factor(frame_shape)
        self._size, self._step = np.array(patches.size[1:]), np.array(patches.step[1:])
        self.shape = tuple((self._frame.astype(int) - self._size) // self._step + 1)

    def total(self, positions: Array, values: Array) -> Array:
        """The sum of `values` (N, k) at each place, (k, rows, columns)."""
        cells = np.ravel_multi_index(tuple((positions[:, 1:] // self._step).T), self.shape)
        sums = [np.bincount(cells, column, int(np.prod(self.shape))) for column in values.T]
        return np.reshape(sums, (-1, *self.shape))

    def blur(self, maps: Array, share: float) -> Array:
        """Smooths over the last two axes, by a Gaussian of `share` of the frame's size."""
        sigma = share * np.sqrt(np.prod(self._frame)) / self._step
        # As two products it is many times quicker than as a filter, whose kernel would be wide.
        rows, columns = (
            gaussian_filter1d(np.eye(length, dtype=maps.dtype), each, axis=0, truncate=3)
            for length, each in zip(self.shape, sigma, strict=True)
        )
        return rows @ np.ascontiguousarray(maps) @ columns.T

    def to_pixels(self, maps: Array, shape: Sequence[int]) -> Array:
        """Interpolates (k, rows, columns) to the pixels of the frame, were it of `shape`."""
        rows, columns = (self._interpolation(axis, shape[axis]) for axis in (0, 1))
        return rows @ maps @ columns.T

    def _interpolation(self, axis: int, length: int) -> Array:
        centres = (np.arange(length) + 0.5) * self._frame[axis] / length
        at = np.clip((centres - self._size[axis] / 2) / self._step[axis], 0, self.shape[axis] - 1)
        return np.maximum(1 - np.abs(at[:, None] - np.arange(self.shape[axis])), 0).astype("f4")


class PatchMaps(NamedTuple):
    """Maps at the video's own size."""

    values: Array  # (k, H, W)
    coverage: Array  # (H, W): how much moves near each pixel, as a share of the most anywhere


def average_over_time(
    scorers: Sequence[PatchScorer],
    stream: FrameStream,
    values: Callable[[int, ScoredPatches], Array],
) -> PatchMaps:
    """The weighted mean of `values(scale, block)`, (N, k), near each pixel, summed over scales."""
    grids = [PatchGrid(scorer.patches, stream.frame_shape) for scorer in scorers]
    totals = [np.zeros(())] * len(grids)
    for blocks in scored_blocks(scorers, stream):
        for i, block in enumerate(blocks):
            weighted = (
                np.c_[np.ones(len(block.patches)), values(i, block)]
                * block.patches.weights[:, None]
            )
            totals[i] = totals[i] + grids[i].total(block.patches.positions, weighted)

    top, left, *size = stream.picture
    picture = np.s_[..., top : top + size[0], left : left + size[1]]
    means, coverage = np.zeros((len(totals[0]) - 1, *stream.full_size)), np.zeros(stream.full_size)
    for grid, total in zip(grids, totals, strict=True):
        # A trace of the whole picture's mean stands in where this scale has no patch nearby.
        nearby = grid.blur(total, _BLUR) + 1e-6 * total.mean(axis=(1, 2), keepdims=True)
        for out, sums in zip(means[picture], nearby[1:], strict=True):
            out += grid.to_pixels(sums / np.maximum(nearby[0], 1e-300), size)
    mass = grids[0].blur(totals[0][0], _BLUR)
    coverage[picture] = grids[0].to_pixels(mass / mass.max(), size)
    return PatchMaps(means, coverage)
