"""Telling a lamp from an occluder. Both appear at once, but a lamp does so again and again."""

from collections.abc import Sequence

import numpy as np

from dtcore.support.checks import Array

_BLINKS = 3
_SAME_PLACE = 0.75  # cells


def is_blinking(times: Sequence[int], centres: Sequence[Array]) -> Array:
    """For each appearance, whether its place has several that are apart in time."""
    places, starts = np.reshape(centres, (-1, 2)), np.array(times)
    counts = np.zeros(len(places), int)
    for i, place in enumerate(places):
        there = np.sort(starts[np.abs(places - place).max(1) < _SAME_PLACE])
        counts[i] = 1 + np.count_nonzero(np.diff(there) > 1)
    return counts >= _BLINKS
