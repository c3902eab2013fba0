"""When each frame of a file is shown, for writing other frames in their place."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from dtcore.video.source import VideoSource
from dtcore.video.timing import is_steady, mean_rate, timed


class Timeline:
    """The times of a source's frames, from the stamps that the passes over it have noted.

    A frame is read before anything is made from it, so the file is not decoded again.

    Attributes
    ----------
    fps
        The rate of the frames that the source gives, if they are timed.
    sound_file
        The file, if it has sound.
    """

    def __init__(self, source: VideoSource) -> None:
        self._source = source
        with source.recording() as (recording, self.reader):
            self._stored_fps, self.longest_pause = recording.fps, recording.longest_pause
            self._clock_may_jump = recording.clock_may_jump
            self.sound_file = Path(str(source.content)) if recording.has_sound else None
        self.fps = self.reader.fps or self._stored_fps

    def times(self) -> Iterator[float] | None:
        """The seconds from the first frame to each, without end. None if they are made even."""
        if self.reader.fps or not self.fps:
            return None
        stamps = zip(chain(self._stamps(), repeat(None)), repeat(None))
        return (time for time, _ in timed(stamps, self.fps, self.longest_pause))

    def mean_fps(self, n_frames: int) -> float | None:
        """The one rate at which the first `n_frames` frames last as long as their stamps say."""
        times = np.fromiter(islice(self.times() or (), n_frames), float)
        return self.fps if is_steady(times, self.fps or 1) else mean_rate(n_frames, *times[-2:])

    def origin(self) -> float:
        """The time of the first frame on the file's clock, with any jumps of that taken out."""
        if not (self._clock_may_jump and self.reader.start):
            return next(self._stamps(), None) or 0.0
        with self._source.recording() as (recording, _):
            stamps = [stamp for stamp, _ in islice(recording.frames(0), self.reader.start + 1)]
        *_, (seconds, _) = timed(zip(stamps, repeat(None)), self._stored_fps, self.longest_pause)
        return (stamps[0] or 0.0) + seconds

    def is_even(self) -> bool:
        """Whether all the frames keep to `fps`. Compressed video is judged without decoding it."""
        if self.reader.fps or not self.fps:
            return True
        with self._source.recording() as (recording, _):
            scan = recording.scan_stamps
            stamps = np.sort(scan() if scan else [s for s in self._stamps() if s is not None])
        return is_steady(stamps - stamps[:1], self.fps)

    def _stamps(self) -> Iterator[float | None]:
        log, n_given = self._source.stamps, 0
        while n_given < len(log):
            yield log[n_given]
            n_given += 1
        # Nothing has read this far through this source, so it takes a pass after all.
        with self._source.recording() as (recording, reader):
            n_wanted = reader.stop and reader.stop - reader.start
            for stamp, _ in islice(recording.frames(reader.start), n_given, n_wanted):
                yield stamp
