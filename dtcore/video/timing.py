"""From the time stamps that a recording carries to a steady clock, and from one rate to another."""

import math
from array import array
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dtcore.support.checks import Array
from dtcore.video.backends.recording import RawFrames

#: Pairs of the seconds since the first frame, and a raw frame.
TimedFrames: TypeAlias = Iterator[tuple[float, Any]]

_SAME_RATE = 0.02  # rates this close, such as 29.97 and 30, are not worth a dropped frame
_ROUNDING = 0.0011  # seconds; Matroska rounds stamps to a thousandth


class StampLog:
    """The stamps of a video's frames, as far as any pass has come.

    While frames keep to the rate, only their number is kept. After that each takes 8 bytes.
    """

    def __init__(self) -> None:
        self._first, self._period, self._n_even = 0.0, 0.0, 0
        self._rest = array("d")

    def __len__(self) -> int:
        return self._n_even + len(self._rest)

    def __getitem__(self, i: int) -> float | None:
        if i < self._n_even:
            return self._first + i * self._period
        return None if math.isnan(stamp := self._rest[i - self._n_even]) else stamp

    def noting(self, frames: RawFrames, fps: float) -> RawFrames:
        """Passes on the frames of one pass."""
        for i, (stamp, frame) in enumerate(frames):
            if i == 0:
                self._first, self._period = stamp or 0.0, 1 / fps
            if i == len(self):
                is_even = stamp is None or abs(stamp - self._first - i / fps) < _ROUNDING
                if is_even and not self._rest:
                    self._n_even = i + 1
                else:
                    self._rest.append(math.nan if stamp is None else stamp)
            yield stamp, frame


def is_same_rate(fps: float, wanted: float) -> bool:
    return abs(fps / wanted - 1) <= _SAME_RATE


def stretch_of(times: ArrayLike, seconds: float) -> Array:
    """The stretch of this length in which each time lies. One on a boundary starts the next."""
    return np.floor(np.divide(times, seconds) + 1e-6).astype(int)


def is_steady(times: Array, fps: float) -> bool:
    """Whether frames at these times, from 0, keep to the rate but for the rounding of stamps."""
    return bool(np.all(np.abs(times * fps - np.arange(len(times))) < 0.75))


def mean_rate(n_frames: int, last_but_one: float, last: float) -> float:
    """The rate of frames that end at these times. The last lasts as long as the one before."""
    return n_frames / ((2 * last - last_but_one) or math.nan)


def timed(frames: RawFrames, fps: float | None, longest_pause: float) -> TimedFrames:
    """Each frame with its time, which never runs backwards.

    Where stamps are missing or the clock is reset, frames go on at their last pace, which is at
    first `fps`. Without a rate, times after the first are NaN.
    """
    pace, clock, latest, last_stamp = 1 / (fps or math.nan), 0.0, 0.0, None
    for i, (stamp, frame) in enumerate(frames):
        if stamp is None or last_stamp is None:
            clock += pace if i else 0.0
        elif (step := stamp - last_stamp) and -1 < step < longest_pause:
            clock += step
            pace = step if 0 < step < 1 else pace  # a pause is no pace
        else:
            clock += pace
        last_stamp, latest = stamp, max(clock, latest)
        yield latest, frame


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
