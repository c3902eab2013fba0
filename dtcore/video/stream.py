"""One pass over a video: a recording in; selected, retimed and framed arrays out."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from dtcore.support.checks import Array
from dtcore.support.parallel import check_cancelled
from dtcore.support.progress import with_progress
from dtcore.support.resources import require_memory
from dtcore.video.backends.recording import RawFrames, Recording
from dtcore.video.bars import Box, find_picture, rescaled
from dtcore.video.clip import Video
from dtcore.video.framing import Framing
from dtcore.video.options import ReadOptions
from dtcore.video.timing import TimedFrames, is_same_rate, mean_rate, resampled, timed

_GROWTH_BYTES = 2**26  # an array of frames of unknown number grows by at most this at a time
_FRAMES_OF_JITTER = 1.5  # stamps that end within this of the header's rate bear it out


class FrameBlock(NamedTuple):
    """Consecutive frames, with the seconds since the first frame of the pass."""

    frames: Array
    times: Array  # NaN if the video has no rate


class FrameStream:
    """The frames of an open video, which can be gone through once.

    Parameters
    ----------
    on_damage
        Is told, at most once, where the recording is damaged.
    color
        After the reader, False makes colour frames grey and True gives grey ones three channels.
    max_side
        Shrinks frames whose longer side is above this, keeping their aspect.
    fps
        Brings a timed video to this rate, unless it is near it. An untimed one is taken to have it.
    trim_bars
        Crops black bars, as the first few frames show them, before `max_side` applies.
    quick_color
        As in `Framing`.

    Attributes
    ----------
    fps, white, dtype, frame_shape
        Of the frames that this yields.
    slowest_fps
        The rate of new pictures. Where it is below `fps`, frames are repeated.
    full_size
        The height and width that frames have before `trim_bars` and `max_side`.
    picture
        The top, left, height and width of the part of `full_size` that is kept.
    n_frames
        An estimate from the file's header, if it has one.
    n_read
        The frames that have been given so far.
    has_ended
        Whether the recording has been read to its end.
    """

    def __init__(
        self,
        name: str,
        recording: Recording,
        reader: ReadOptions,
        threads: int,
        on_damage: Callable[[str], None],
        color: bool | None = None,
        max_side: int | None = None,
        fps: float | None = None,
        trim_bars: bool = False,
        quick_color: bool = False,
    ) -> None:
        self.name, self.threads = name, threads
        self._recording, self._reader, self._on_damage = recording, reader, on_damage
        self.white = reader.white or recording.white
        self.dtype = recording.dtype.newbyteorder("=")

        # The rate of the recording, then each rate that it is brought to.
        self._rates = [rate for rate in (recording.fps, reader.fps) if rate]
        if fps and not (self._rates and is_same_rate(self._rates[-1], fps)):
            self._rates.append(fps)
        self.fps = self._rates[-1] if self._rates else None
        self.slowest_fps = min(self._rates, default=None)

        n_wanted = None if reader.stop is None else reader.stop - reader.start
        self._stored: RawFrames = islice(recording.frames(reader.start), n_wanted)
        self._latest_times = 0.0, 0.0
        self.n_read, self.n_frames, self.has_ended = 0, None, False
        if recording.n_frames:
            kept = len(range(recording.n_frames)[reader.start : reader.stop])
            self.n_frames = round(kept * self.fps / self._rates[0]) if self.fps else kept

        height, width = recording.shape[:2]
        crop = reader.crop or (0, 0, height, width)
        if crop[0] + crop[2] > height or crop[1] + crop[3] > width:
            raise ValueError(
                f"cannot read {name}: crop={crop}, as (top, left, height, width), reaches "
                f"outside its {height}x{width} frames"
            )
        self.full_size = size = reader.size or crop[2:]
        self.picture: Box = (0, 0, *size)
        if trim_bars and (box := self._find_picture(crop, quick_color)):
            self.picture = rescaled(box, crop[2:], size)
            crop, size = (crop[0] + box[0], crop[1] + box[1], *box[2:]), self.picture[2:]
        if max_side and max(size) > max_side:
            rows, columns = (max(1, round(side * max_side / max(size))) for side in size)
            size = rows, columns

        stored_in_color = len(recording.shape) == 3
        if color is None:
            color = stored_in_color if reader.gray is None else not reader.gray
        self._framing = Framing(crop, size, color and stored_in_color, quick_color)
        self._converter = recording.converter(self._framing)
        self.frame_shape: tuple[int, ...] = (*size, 3) if color else size

    def __iter__(self) -> Iterator[Array]:
        """The frames, each (H, W) or (H, W, 3), in constant memory."""
        return (frame for _, frame in self.timed_frames())

    def known_fps(self) -> float:
        """The rate, for jobs that cannot do without one."""
        if self.fps is None:
            raise ValueError(f"{self.name} has no frame rate; give its fps")
        return self.fps

    def timed_frames(self) -> Iterator[tuple[float, Array]]:
        """Each frame with its time, as in `FrameBlock`."""
        self._require_memory(1, "one frame")
        for time, raw in self._raw_frames():
            self._convert(raw, frame := np.empty(self.frame_shape, self.dtype))
            yield time, frame

    def times(self) -> Iterator[float]:
        """The time of each frame, without the work of making its pixels."""
        return (time for time, _ in self._raw_frames())

    def blocks(self, n_frames: int) -> Iterator[FrameBlock]:
        """Blocks of `n_frames` frames, of which the last may be shorter."""
        if (frames := self._unchanged_frames()) is not None:
            times = np.arange(len(frames)) / (self.fps or np.nan)
            for t in range(0, len(frames), n_frames):
                check_cancelled()
                self.n_read = min(t + n_frames, len(frames))
                yield FrameBlock(frames[t : t + n_frames], times[t : t + n_frames])
            return
        raw_frames = self._raw_frames()
        while True:
            # An array that is far too large gets fresh pages from the system, which is slow.
            left = (self.n_frames or 0) - self.n_read
            expected = min(n_frames, left + 2) if left >= 0 and self.n_frames else n_frames
            if not len((block := self._gather(islice(raw_frames, n_frames), expected)).times):
                return
            yield block

    def read(self, progress: bool | None = False) -> Video:
        """All the frames, in memory. Frames that came unevenly get their mean rate."""
        if (frames := self._unchanged_frames()) is None:
            raw_frames = with_progress(self._raw_frames(), "Reading", self.n_frames, progress)
            with closing(raw_frames):
                frames = self._gather(raw_frames, self.n_frames or 1).frames
        return Video(frames, self.mean_fps, self.white)

    def check_fits(self, n_frames: float) -> None:
        """Raises `MemoryError` unless this many frames fit in memory."""
        self._require_memory(n_frames, self.name)

    @property
    def seconds_read(self) -> float:
        """How long the frames that have been decoded so far last."""
        return self.n_read and self._latest_times[1] + 1 / self.known_fps()

    @property
    def mean_fps(self) -> float | None:
        """The rate at which the frames given so far would last as long as their stamps say."""
        if not self.fps or self.n_read < 2 or self._recording.damage:
            return self.fps
        mean = mean_rate(self.n_read, *self._latest_times)
        return mean if self.n_read * abs(self.fps / mean - 1) > _FRAMES_OF_JITTER else self.fps

    def _find_picture(self, crop: Box, quick_color: bool) -> Box | None:
        """Looks for bars within `crop`. The frames that this takes are put back."""
        convert, seen = self._recording.converter(Framing(crop, crop[2:], False, quick_color)), []

        def grey_frames() -> Iterator[Array]:
            for stamp, raw in self._stored:
                # An iterator may reuse its buffer.
                seen.append((stamp, raw.copy() if isinstance(raw, np.ndarray) else raw))
                convert(raw, grey := np.empty(crop[2:], self.dtype))
                yield grey

        with errors_naming(self.name, self._recording.failures):
            box = find_picture(grey_frames())
        self._stored = chain(seen, self._stored)
        return box

    def _raw_frames(self) -> TimedFrames:
        """The frames that are kept, as the backend gives them. Damage among them is reported."""
        recording, is_reported = self._recording, False
        with errors_naming(self.name, recording.failures):
            rate = self._rates[0] if self._rates else None
            frames = timed(self._stored, rate, recording.longest_pause)
            for old, new in pairwise(self._rates):
                frames = resampled(frames, old, new)
            for time, raw in frames:
                check_cancelled()
                if recording.damage and not is_reported:
                    is_reported = True
                    self._report_damage()
                self.n_read += 1
                self._latest_times = self._latest_times[1], time
                yield time, raw
            self.has_ended = True
            if not self.n_read:
                raise ValueError(f"it has no frames from start={self._reader.start} on")
            if recording.damage and not is_reported:
                self._report_damage()

    def _report_damage(self) -> None:
        self._on_damage(f"{self.name} is damaged {self._recording.damage[0]}")

    def _convert(self, raw: Any, out: Array) -> None:
        try:
            if out.ndim == 3 and not self._framing.color:
                self._converter(raw, grey := np.empty(out.shape[:2], out.dtype))
                out[...] = grey[..., None]
            else:
                self._converter(raw, out)
        except Exception:  # entered only now, since this runs for every frame
            with errors_naming(self.name, self._recording.failures):
                raise

    def _gather(self, raw_frames: TimedFrames, expected: int) -> FrameBlock:
        """Converts frames straight into one array. `expected` is a hint, and may be far out."""
        self._require_memory(1, "one frame")
        step = max(1, _GROWTH_BYTES // (math.prod(self.frame_shape) * self.dtype.itemsize))
        frames = np.empty((min(expected, 16 * step), *self.frame_shape), self.dtype)
        times: list[float] = []
        for i, (time, raw) in enumerate(raw_frames):
            if i == len(frames):
                self.check_fits(i + 1)
                frames.resize((i + min(i, step), *self.frame_shape), refcheck=False)
            self._convert(raw, frames[i])
            times.append(time)
        frames.resize((len(times), *self.frame_shape), refcheck=False)
        return FrameBlock(frames, np.array(times))

    def _unchanged_frames(self) -> Array | None:
        """The frames of a video in memory, if each would come out as it went in."""
        reader = self._reader
        whole = (reader.start, reader.stop, reader.crop) == (0, None, None) and len(self._rates) < 2
        same_shape = self.frame_shape == self._recording.shape
        return self._recording.in_memory if whole and same_shape else None

    def _require_memory(self, n_frames: float, what: str) -> None:
        n_bytes = n_frames * math.prod(self.frame_shape) * self.dtype.itemsize
        require_memory(n_bytes, f"reading {what}", "pass a smaller size=, or stop=")


@contextmanager
def errors_naming(name: str, failures: type[Exception]) -> Iterator[None]:
    """Reports `failures` inside the block as a `ValueError` that names the video."""
    try:
        yield
    except (CancelledError, MemoryError, PermissionError, Warning):
        raise
    except failures as error:
        raise ValueError(f"cannot read {name}: {error}") from error
