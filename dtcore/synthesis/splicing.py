"""Endless video from short runs of a source, joined along seams that move through the picture.

Gaussian noise makes a linear model add up many moments of its source, which shows as ghosts. Here
each pixel follows one moment at a time. The model chooses the next run: one whose states are near
what it predicts from the present run. Each part of the picture then changes over when the two runs
look most alike there. A new change begins as the last one ends, so frames are new combinations,
and no run lasts as long as a second.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from dtcore.support.checks import Array
from dtcore.video.scale import as_pixels


@dataclass(frozen=True)
class SpliceSettings:
    """The tuning constants of splicing. A run's mismatch with the prediction is from 0 to 1.4.

    Attributes
    ----------
    max_seconds : float
        The longest cross-fade, in seconds. A run is shown for two, so it lasts under a second.
    fade_frames : int
        The frames in which one pixel passes from the old run to the new.
    reuse_penalty : float
        What each earlier showing adds to a run's mismatch, so that all of the source gets used.
    mismatch_noise : float
        The standard deviation of the noise on each mismatch, which keeps the output from cycling.
    seam_side : int
        Seams are found in frames subsampled to about this many pixels on their shorter side.
    """

    max_seconds: float = 0.48
    fade_frames: int = 3
    reuse_penalty: float = 0.15
    mismatch_noise: float = 0.04
    seam_side: int = 64


_SETTINGS = SpliceSettings()


def choose_runs(
    states: Array, predicted: Array, lengths: Array, fps: float | None, rng: np.random.Generator
) -> Iterator[tuple[slice, slice]]:
    """For each cross-fade, the source frames that fade out and those that fade in.

    `predicted[t]` is the model's prediction of `states[t + 1]`. Both must be in a basis where
    distances equal those between the frames.
    """
    longest = max(1, min(int(_SETTINGS.max_seconds * max(fps or 25, 10)), int(lengths.max()) // 5))
    remaining = np.concatenate([np.arange(n, 0, -1) for n in lengths])  # frames left in the clip
    starts = np.flatnonzero(remaining >= 2 * longest)
    energy, shown = np.vecdot(states, states), np.zeros(len(states))

    def run_sums(values: Array, n: int) -> Array:
        totals = np.r_[0, values.cumsum()]
        return totals[starts + n] - totals[starts]

    now = int(rng.choice(starts)) + longest
    while True:
        n = int(rng.integers(-(-3 * longest // 4), longest + 1))
        expected = predicted[now - 1 : now - 1 + n]
        correlation = sum(row[starts + t] for t, row in enumerate(expected @ states.T))
        total = run_sums(energy, n) + np.vdot(expected, expected)
        mismatch = np.sqrt(np.maximum(1 - 2 * correlation / np.where(total, total, 1), 0))
        mismatch += _SETTINGS.reuse_penalty * run_sums(shown, 2 * longest) / (2 * longest)
        mismatch += rng.normal(0, _SETTINGS.mismatch_noise, len(starts))
        start = int(starts[np.lexsort((mismatch, abs(starts - now) < longest))[0]])
        yield slice(now, now + n), slice(start, start + n)
        shown[start : start + 2 * longest] += 1
        now = start + n


def cross_fade(old: Array, new: Array) -> Iterator[Array]:
    """Frames that pass from one run to another of the same shape."""
    fade = min(_SETTINGS.fade_frames, len(old))
    times = np.clip(_seam_times(old, new), fade / 2, len(old) - fade / 2)
    times = times[..., None].repeat(3, -1) if old.ndim == 4 else times
    exact = np.result_type(old, np.float32)
    for t, (before, after) in enumerate(zip(old, new, strict=True)):
        alpha = np.clip((t + 0.5 - times) / fade + 0.5, 0, 1)
        yield as_pixels(before + alpha * np.subtract(after, before, dtype=exact), old.dtype)


def _seam_times(old: Array, new: Array) -> Array:
    """For each pixel, the time at which the runs differ least around it. It varies smoothly."""
    n, height, width = old.shape[:3]
    step = max(1, min(height, width) // _SETTINGS.seam_side)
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
    zoom = np.divide((height, width), median.shape)
    return median if step == 1 else ndimage.zoom(median, zoom, order=1, mode="nearest")
