"""Finding the frames that only show the one before again, as after a change of rate."""

import numpy as np
from scipy import ndimage

from dtcore.restoration.settings import DenoiseSettings
from dtcore.support.checks import Array

_CELLS = 6  # across each side of the picture
_ROWS = 4  # sampled in each cell


def find_repeats(frames: Array, settings: DenoiseSettings) -> Array:
    """Which of `frames`, (T, H, W, C), are repeats. The first never is.

    A repeat that was compressed again is no exact copy. But fresh noise changes every part of the
    picture, so nearly all parts of a repeat change far less than in the frames before and after.
    """
    height, width = frames.shape[1:3]
    rows = np.linspace(0, height - 1, _CELLS * _ROWS).astype(int)
    columns = np.linspace(0, width - 1, _CELLS * 16).astype(int)
    sample = frames[:, rows][:, :, columns, frames.shape[3] // 2].astype(np.float32)
    steps = np.diff(sample, axis=0).reshape(len(frames) - 1, _CELLS, _ROWS, _CELLS, 16)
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
