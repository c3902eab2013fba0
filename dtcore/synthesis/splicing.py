"""Playing runs of a source one after another, joined along seams that move through the picture.

Gaussian noise makes a linear model add up many moments of its source, which shows as ghosts. Here
each pixel follows one moment at a time. Each part of the picture changes over from one run to the
next when the two look most alike there.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy import ndimage

from dtcore.support.checks import Array
from dtcore.synthesis.runs import Run
from dtcore.synthesis.settings import SpliceSettings
from dtcore.video.scale import as_pixels

_STRIP_VALUES = 2**16  # are blended at a time, to stay in the cache


def spliced(frames: Array, runs: Iterable[Run], settings: SpliceSettings) -> Iterator[Array]:
    """The frames of every run but the first, as each takes over from the one before."""
    for before, (start, stop, n) in pairwise(runs):
        yield from cross_fade(frames[before.stop :][:n], frames[start:][:n], settings)
        yield from (frame.copy() for frame in frames[start + n : stop])


def cross_fade(old: Array, new: Array, settings: SpliceSettings) -> Iterator[Array]:
    """Frames that pass from one run to another of the same shape."""
    n, height = old.shape[:2]
    fade = min(max(settings.fade_frames, int(settings.fade_share * n)), n)
    times = np.clip(_seam_times(old, new, settings.seam_side), fade / 2, n - fade / 2)
    times = times[..., None].repeat(3, -1) if old.ndim == 4 else times
    exact, n_rows = np.result_type(old, np.float32), max(1, _STRIP_VALUES // times[0].size)
    strips = [slice(top, top + n_rows) for top in range(0, height, n_rows)]
    for t, (before, after) in enumerate(zip(old, new, strict=True)):
        frame = np.empty_like(before)
        for rows in strips:
            alpha = np.clip((t + 0.5 - times[rows]) / fade + 0.5, 0, 1)
            blend = after[rows].astype(exact)
            blend -= (base := before[rows].astype(exact))
            blend *= alpha
            blend += base
            frame[rows] = as_pixels(blend, old.dtype)
        yield frame


def _seam_times(old: Array, new: Array, side: int) -> Array:
    """For each pixel, the time at which the runs differ least around it. It varies smoothly."""
    n, height, width = old.shape[:3]
    step = max(1, min(height, width) // side)
    difference = np.subtract(old[:, ::step, ::step], new[:, ::step, ::step], dtype=float)
    difference /= np.abs(difference).max() or 1
    difference = np.square(difference).reshape(*difference.shape[:3], -1).sum(3)
    sigma = max(1, min(difference.shape[1:]) / 32)
    cost = ndimage.gaussian_filter(difference, (1, sigma, sigma)) + 1e-5
    cost *= 1 + np.linspace(-1, 1, n)[:, None, None] ** 4 / 2  # the ends leave no time to fade
    # A soft minimum over time gives each pixel a distribution, whose median is then taken.
    weights = (cost.min(0) / cost) ** 6
    cdf = ndimage.gaussian_filter(weights / weights.sum(0), (0, sigma, sigma)).cumsum(0)
    median = np.clip(0.5 + 2.5 * (0.5 - cdf), 0, 1).sum(0, dtype=np.float32) + 0.5
    return median if step == 1 else _stretched(_stretched(median.T, width).T, height)


def _stretched(rows: Array, length: int) -> Array:
    """`length` rows by linear interpolation, from the first to the last."""
    places = np.linspace(0, len(rows) - 1, length)
    above = np.minimum(places.astype(int), len(rows) - 2)
    return rows[above] + (places - above).astype(rows.dtype)[:, None] * np.diff(rows, axis=0)[above]
