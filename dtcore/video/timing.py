"""From the time stamps that a recording carries to a steady clock, and from one rate to another."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dtcore.support.checks import Array
from dtcore.video.backends.recording import RawFrames

#: Pairs of the seconds since the first frame, and a raw frame.
TimedFrames: TypeAlias = Iterator[tuple[float, Any]]

_SAME_RATE = 0.02  # rates this close, such as 29.97 and 30, are not worth a dropped frame
_LONGEST_PAUSE = 60.0  # seconds; a larger step between time stamps is a clock that was reset


def is_same_rate(fps: float, wanted: float) -> bool:
    return abs(fps / wanted - 1) <= _SAME_RATE


def stretch_of(times: ArrayLike, seconds: float) -> Array:
    """The stretch of this length in which each time lies. One on a boundary starts the next."""
    return np.floor(np.divide(times, seconds) + 1e-6).astype(int)


def timed(frames: RawFrames, fps: float | None) -> TimedFrames:
    """Each frame with its time. Where stamps are missing or jump, frames are 1 / `fps` apart.

    Without a rate, times after the first are NaN.
    """
    clock, last_stamp = 0.0, None
    for i, (stamp, frame) in enumerate(frames):
        if i:
            step = math.nan if stamp is None or last_stamp is None else stamp - last_stamp
            clock += step if step and -1 < step < _LONGEST_PAUSE else 1 / (fps or math.nan)
        last_stamp = stamp
        yield clock, frame


def resampled(frames: TimedFrames, old: float, new: float) -> TimedFrames:
    """The frame on show at each tick of the `new` rate."""
    slack = 0.45 / max(old, new)  # short of a half, so that rounded time stamps decide no ties
    ticks, time, on_show = 0, 0.0, None
    for time, frame in frames:
        while on_show is not None and ticks / new + slack < time:
            yield ticks / new, on_show
            ticks += 1
        on_show = frame
    while on_show is not None and ticks / new + slack < time + 1 / old:
        yield ticks / new, on_show
        ticks += 1
