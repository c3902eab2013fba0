"""What editing did to a video: frames that repeat the one before, and cuts."""

import numpy as np
from scipy import ndimage

from dtcore.restoration.settings import DenoiseSettings
from dtcore.support.checks import Array

_CELLS = 6  # across each side of the picture
_ROWS, _COLUMNS = 4, 16  # sampled in each cell


def find_repeats(frames: Array, settings: DenoiseSettings) -> Array:
    """Which of `frames`, (T, H, W, C), are repeats. The first never is.

    A repeat that was compressed again is no exact copy. But fresh noise changes every part of the
    picture, so nearly all parts of a repeat change far less than in the frames before and after.
    """
    steps = np.diff(_sample(frames), axis=0).reshape(
        len(frames) - 1, _CELLS, _ROWS, _CELLS, _COLUMNS
    )
    changes = steps.var((2, 4)).reshape(len(steps), _CELLS**2)

    reach = settings.longest_repeat + 1
    before, after = (
        ndimage.maximum_filter1d(changes, reach, 0, mode="reflect", origin=origin)
        for origin in ((reach - 1) // 2, -(reach // 2))
    )
    usual = np.minimum(before, after)
    n_quiet = np.sum(changes < settings.repeat_change * usual, axis=1)
    is_near_copy = n_quiet > settings.repeat_share * np.maximum(np.sum(usual > 0, axis=1), 1)
    return np.r_[False, is_near_copy | ~steps.any((1, 2, 3, 4))]


def find_cuts(frames: Array, settings: DenoiseSettings) -> Array:
    """The numbers of the frames that begin a new shot, whose noise may be another."""
    sample = _sample(frames.reshape(*frames.shape[:3], -1))
    # The means of large cells hardly follow a texture's own motion.
    means = sample.reshape(len(frames), _CELLS, _ROWS, _CELLS, _COLUMNS).mean((2, 4))
    changes = np.square(np.diff(means, axis=0)).mean((1, 2))
    others = np.arange(-settings.longest_repeat - 1, settings.longest_repeat + 2) != 0
    near = ndimage.maximum_filter(changes, footprint=others, mode="constant")
    is_large = changes > settings.cut_change * sample.var((1, 2))[:-1]
    return 1 + np.flatnonzero(is_large & (changes > settings.cut_ratio * near))


def _sample(frames: Array) -> Array:
    """A grid of pixels in one colour, on a scale where their squares cannot overflow."""
    rows = np.linspace(0, frames.shape[1] - 1, _CELLS * _ROWS).astype(int)
    columns = np.linspace(0, frames.shape[2] - 1, _CELLS * _COLUMNS).astype(int)
    sample = frames[:, rows[:, None], columns, frames.shape[3] // 2].astype(float)
    return sample / (np.abs(sample).max() or 1)
