"""From scores that go up and down to events that begin and end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import ndimage

from dtcore.monitoring.watch_settings import SETTINGS
from dtcore.support.checks import Array
from dtcore.video.bars import Box

Label: TypeAlias = str | int

_ROUNDING = 2e-3  # seconds, in the difference of two rounded times


@dataclass(frozen=True)
class Event:
    """Something that `watch` saw. It is given once when it begins, and again when it ends.

    Parameters
    ----------
    label : str or int
        The tag or the class, or "anomaly".
    start : float
        Seconds since the source's first frame.
    end : float or None
        Likewise. None when the event has only just begun.
    score : float
        The highest so far: from 0 to 1, or on an anomaly detector's own scale.
    box : (top, left, height, width) or None
        Where it was at that highest score, in the source's pixels. A classifier gives None.
    """

    label: Label
    start: float
    end: float | None
    score: float
    box: Box | None


class Moment(NamedTuple):
    """What a model makes of the latest frames."""

    time: float  # the middle of those frames, in seconds
    maps: Array  # (labels, rows, columns): scores on an even grid over `area`
    area: Box | None  # in the source's pixels; None if the model does not say where

    @property
    def scores(self) -> Array:
        return self.maps.max(axis=(1, 2))

    def box(self, label: int, threshold: float) -> Box | None:
        """Around the peak of a label's map, and the cells over the threshold that adjoin it."""
        if self.area is None:
            return None
        scores = self.maps[label]
        blobs = ndimage.label(scores >= min(threshold, scores.max()))[0]
        extents = ndimage.find_objects(blobs)[blobs.flat[scores.argmax()] - 1]
        corners = np.array([(each.start, each.stop) for each in extents]).T
        first, last = np.round(corners * self.area[2:] / scores.shape).astype(int)
        top, left = (first + self.area[:2]).tolist()
        height, width = np.maximum(last - first, 1).tolist()
        return top, left, height, width


class Tracker:
    """One label's events. A score must stay across the threshold for `hold` seconds to count."""

    def __init__(self, index: int, label: Label, threshold: float, hold: float) -> None:
        self.index, self.label, self.threshold, self._hold = index, label, threshold, hold
        self.is_open = False
        self._event: Event | None = None  # the open one, or one that may be about to begin
        self._quiet_since: float | None = None

    def update(self, moment: Moment, score: float) -> Sequence[Event]:
        """The events that begin or end with this moment."""
        if score < self.threshold * (SETTINGS.release if self.is_open else 1):
            if self._quiet_since is None:
                self._quiet_since = moment.time
            has_ended = not self.is_open or self._has_held(self._quiet_since, moment.time)
            return list(self.close(moment.time)) if has_ended else ()
        self._quiet_since = None
        if self._event is None or score > self._event.score:
            start = self._event.start if self._event else moment.time
            box = moment.box(self.index, self.threshold)
            self._event = Event(self.label, start, None, score, box)
        if self.is_open or not self._has_held(self._event.start, moment.time):
            return ()
        self.is_open = True
        return (self._event,)

    def close(self, time: float) -> Iterator[Event]:
        """Ends any open event: when its score fell, or else at `time`."""
        event, was_open, end = self._event, self.is_open, self._quiet_since
        self._event, self.is_open, self._quiet_since = None, False, None
        if event and was_open:
            yield replace(event, end=max(time if end is None else end, event.start))

    def _has_held(self, since: float, now: float) -> bool:
        return now - since + _ROUNDING >= self._hold
