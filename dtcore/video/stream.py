"""One pass over a video: a recording in; selected, retimed and framed arrays out."""

import math
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from dtcore.support.checks import Array
from dtcore.support.parallel import check_cancelled
from dtcore.support.resources import require_memory
from dtcore.video.backends.recording import Recording
from dtcore.video.clip import Video
from dtcore.video.framing import Framing
from dtcore.video.options import ReadOptions
from dtcore.video.timing import is_same_rate, resampled, timed


class FrameBlock(NamedTuple):
    """Consecutive frames, with the seconds since the first frame of the pass."""

    frames: Array
    times: Array  # NaN if the video has no rate


class FrameStream:
    """The frames of an open video, which can be gone through once.

    Parameters
    ----------
    color
        After the reader, False makes colour frames grey and True gives grey ones three channels.
    max_side
        Shrinks frames whose longer side is above this, keeping their aspect.
    fps
        Brings a timed video to this rate, unless it is near it. An untimed one is taken to have it.

    Attributes
    ----------
    fps, white, dtype, frame_shape
        Of the frames that this yields.
    full_size
        The height and width that frames have before `max_side`.
    n_frames
        An estimate from the file's header, if it has one.
    n_read
        The frames that have been given so far.
    """

    def __init__(
        self,
        name: str,
        recording: Recording,
        reader: ReadOptions,
        threads: int,
        color: bool | None = None,
        max_side: int | None = None,
        fps: float | None = None,
    ) -> None:
        self.name, self.threads = name, threads
        self._recording, self._reader = recording, reader
        self.white = reader.white or recording.white
        self.dtype = recording.dtype.newbyteorder("=")

        # The rate of the recording, then each rate that it is brought to.
        self._rates = [rate for rate in (recording.fps, reader.fps) if rate]
        if fps and not (self._rates and is_same_rate(self._rates[-1], fps)):
            self._rates.append(fps)
        self.fps = self._rates[-1] if self._rates else None

        self.n_read, self.n_frames = 0, None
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
        if max_side and max(size) > max_side:
            rows, columns = (max(1, round(side * max_side / max(size))) for side in size)
            size = rows, columns

        stored_in_color = len(recording.shape) == 3
        if color is None:
            color = stored_in_color if reader.gray is None else not reader.gray
        self._framing = Framing(crop, size, color and stored_in_color)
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
        start, stop = self._reader.start, self._reader.stop
        with errors_naming(self.name, self._recording.failures):
            stored = islice(self._recording.frames(start), None if stop is None else stop - start)
            frames = timed(stored, self._rates[0] if self._rates else None)
            for old, new in pairwise(self._rates):
                frames = resampled(frames, old, new)
            convert = self._recording.converter(self._framing)
            for time, raw in frames:
                check_cancelled()
                frame = convert(raw)
                self.n_read += 1
                yield time, frame if frame.ndim == len(self.frame_shape) else np.dstack([frame] * 3)
            if not self.n_read:
                raise ValueError(f"it has no frames from start={start} on")

    def blocks(self, n_frames: int) -> Iterator[FrameBlock]:
        """Blocks of `n_frames` frames, of which the last may be shorter."""
        if (frames := self._unchanged_frames()) is not None:
            times = np.arange(len(frames)) / (self.fps or np.nan)
            for t in range(0, len(frames), n_frames):
                check_cancelled()
                self.n_read = min(t + n_frames, len(frames))
                yield FrameBlock(frames[t : t + n_frames], times[t : t + n_frames])
            return
        pairs = self.timed_frames()
        while block := list(islice(pairs, n_frames)):
            yield FrameBlock(np.stack([f for _, f in block]), np.array([t for t, _ in block]))

    def read(self) -> Video:
        """All the frames, in memory."""

        def while_they_fit() -> Iterator[Array]:
            self._require_memory(self.n_frames or 1, self.name)
            for frame in self:
                self._require_memory(self.n_read, self.name)  # the header may not have told
                yield frame

        if (frames := self._unchanged_frames()) is None:
            frames = np.fromiter(while_they_fit(), np.dtype((self.dtype, self.frame_shape)))
        return Video(frames, self.fps, self.white)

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
    except (CancelledError, MemoryError, PermissionError):
        raise
    except failures as error:
        raise ValueError(f"cannot read {name}: {error}") from error
