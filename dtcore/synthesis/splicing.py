"""Endless video from short runs of a source, joined along seams that move through the picture.

Gaussian noise makes a linear model add up many moments of its source, which shows as ghosts. Here
each pixel follows one moment at a time. The model chooses the next run: one whose states are near
what it predicts from the present run. Each part of the picture then changes over when the two runs
look most alike there. A new change begins as the last one ends, so frames are new combinations,
and no run lasts as long as a second.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from dtcore.support.checks import Array
from dtcore.video.scale import as_pixels

_FADE = 3  # frames in which one pixel changes over
_WEAR = 0.15  # what each earlier showing adds to a run's mismatch, so that all get their turn
_CHANCE = 0.04  # the spread of the noise on each mismatch
_SEAM_SIDE = 64  # seams are found in frames of about this height


def choose_runs(
    states: Array, predicted: Array, lengths: Array, fps: float | None, rng: np.random.Generator
) -> Iterator[tuple[slice, slice]]:
    """The frames that go out and those that come in, for each change.

    `predicted[t]` is the model's guess at `states[t + 1]`. Distances between both are as in pixels.
    """
    longest = max(1, min(int(0.48 * max(fps or 25, 10)), int(lengths.max()) // 5))
    room = np.concatenate([np.arange(n, 0, -1) for n in lengths])  # frames left in the clip
    starts = np.flatnonzero(room >= 2 * longest)
    energy, shown = np.vecdot(states, states), np.zeros(len(states))

    def over_runs(values: Array, n: int) -> Array:
        totals = np.r_[0, values.cumsum()]
        return totals[starts + n] - totals[starts]

    now = int(rng.choice(starts)) + longest
    while True:
        n = int(rng.integers(-(-3 * longest // 4), longest + 1))
        expected = predicted[now - 1 : now - 1 + n]
        agreement = sum(row[starts + t] for t, row in enumerate(expected @ states.T))
        total = over_runs(energy, n) + np.vdot(expected, expected)
        mismatch = np.sqrt(np.maximum(1 - 2 * agreement / np.where(total, total, 1), 0))
        mismatch += _WEAR * over_runs(shown, 2 * longest) / (2 * longest)
        mismatch += rng.normal(0, _CHANCE, len(starts))
        start = int(starts[np.lexsort((mismatch, abs(starts - now) < longest))[0]])
        yield slice(now, now + n), slice(start, start + n)
        shown[start : start + 2 * longest] += 1
        now = start + n


def change_over(old: Array, new: Array) -> Iterator[Array]:
    """Frames that pass from one run to another of the same shape."""
    fade = min(_FADE, len(old))
    moments = np.clip(_moments(old, new), fade / 2, len(old) - fade / 2)
    moments = moments[..., None].repeat(3, -1) if old.ndim == 4 else moments
    exact = np.result_type(old, np.float32)
    for t, (before, after) in enumerate(zip(old, new, strict=True)):
        share = np.clip((t + 0.5 - moments) / fade + 0.5, 0, 1)
        yield as_pixels(before + share * np.subtract(after, before, dtype=exact), old.dtype)


def _moments(old: Array, new: Array) -> Array:
    """For each pixel, the time at which the runs differ least around it. It varies smoothly."""
    n, height, width = old.shape[:3]
    step = max(1, min(height, width) // _SEAM_SIDE)
    difference = np.subtract(old[:, ::step, ::step], new[:, ::step, ::step], dtype=float)
    difference /= np.abs(difference).max() or 1
    difference = np.square(difference).reshape(*difference.shape[:3], -1).sum(3)
    reach = max(1, min(difference.shape[1:]) / 32)
    cost = ndimage.gaussian_filter(difference, (1, reach, reach)) + 1e-5
    cost *= 1 + np.linspace(-1, 1, n)[:, None, None] ** 4 / 2  # the ends leave no time to fade
    votes = (cost.min(0) / cost) ** 6
    passed = ndimage.gaussian_filter(votes / votes.sum(0), (0, reach, reach)).cumsum(0)
    median = np.clip(0.5 + 2.5 * (0.5 - passed), 0, 1).sum(0, dtype=np.float32) + 0.5
    zoom = np.divide((height, width), median.shape)
    return median if step == 1 else ndimage.zoom(median, zoom, order=1, mode="nearest")
