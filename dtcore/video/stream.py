"""The one frame iterator: footage in; selected, retimed and framed arrays out."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.support.resources import require_memory
from dtcore.support.threads import check_cancelled
from dtcore.video import stacks
from dtcore.video.clip import Video
from dtcore.video.files import TIFF_SUFFIXES
from dtcore.video.footage import Footage, Timed
from dtcore.video.pixels import Framing

if TYPE_CHECKING:
    from dtcore.video.reader import VideoReader

_SAME_RATE = 0.02  # rates this close, such as 29.97 and 30, are not worth a dropped frame
_LONGEST_PAUSE = 60.0  # seconds; a larger step between time stamps is a clock that was reset


@contextmanager
def open_file(path: Path, name: str, n_jobs: int | None = None) -> Iterator[Footage]:
    """Opens a file or a folder of frames. Any failure inside the block is reported under `name`."""
    if not path.exists():
        raise FileNotFoundError(f"cannot read {name}: there is no such file or folder")
    try:
        with _open_by_kind(path.absolute(), n_jobs) as footage:
            yield footage
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # on a broken file, a parser may raise anything at all
        raise ValueError(f"cannot read {name}: {error}") from error


def _open_by_kind(path: Path, n_jobs: int | None) -> AbstractContextManager[Footage]:
    if path.is_dir():
        return nullcontext(stacks.open_folder(path))
    if not path.is_file():
        raise ValueError("it is not a regular file")
    with path.open("rb") as file:
        if not file.read(1):
            raise ValueError("it is empty")
    suffix = path.suffix.lower()
    if suffix in TIFF_SUFFIXES:
        return stacks.open_tiff(path)
    if suffix in (".mat", ".npy"):
        return nullcontext(stacks.open_mat(path) if suffix == ".mat" else stacks.open_npy(path))
    from dtcore.video.ffmpeg import open_movie

    return open_movie(path, n_jobs)


class Stream:
    """One pass over footage, under a reader's options and then those of `open_video`."""

    def __init__(
        self,
        footage: Footage,
        reader: "VideoReader",
        gray: bool | None = None,
        max_side: int | None = None,
        fps: float | None = None,
    ) -> None:
        self._footage, self._start, self._stop = footage, reader.start, reader.stop
        self.white = reader.white or footage.white
        self.dtype = footage.dtype.newbyteorder("=")

        # The rate of the footage, then each rate that it is brought to.
        self._rates = [rate for rate in (footage.fps, reader.fps) if rate]
        if fps and self._rates and abs(self._rates[-1] / fps - 1) > _SAME_RATE:
            self._rates.append(fps)
        self.fps = self._rates[-1] if self._rates else None

        self.n_frames = None
        if footage.n_frames:
            kept = len(range(footage.n_frames)[reader.start : reader.stop])
            self.n_frames = round(kept * self.fps / self._rates[0]) if self.fps else kept

        height, width = footage.shape[:2]
        crop = reader.crop or (0, 0, height, width)
        if crop[0] + crop[2] > height or crop[1] + crop[3] > width:
            raise ValueError(
                f"crop={crop}, as (top, left, height, width), reaches outside its "
                f"{height}x{width} frames"
            )
        size = reader.size or crop[2:]
        if max_side and max(size) > max_side:
            rows, columns = (max(1, round(side * max_side / max(size))) for side in size)
            size = rows, columns
        in_color = len(footage.shape) == 3
        self._framing = Framing(crop, size, in_color and not reader.gray and not gray)
        last_word = reader.gray if gray is None else gray
        three_channels = in_color if last_word is None else not last_word
        self.frame_shape: tuple[int, ...] = (*size, 3) if three_channels else size

    @property
    def changes_nothing(self) -> bool:
        """For footage read whole: whether every frame comes out as it went in."""
        return self.frame_shape == self._footage.shape and len(self._rates) < 2

    def __iter__(self) -> Iterator[Array]:
        self._require_memory(1)
        frames = self._footage.frames(self._start)
        if self._stop is not None:
            frames = islice(frames, self._stop - self._start)
        for old, new in zip(self._rates, self._rates[1:], strict=False):
            frames = _resample(frames, old, new)
        convert, frame = self._footage.converter(self._framing), None
        for _, raw in frames:
            check_cancelled()
            frame = convert(raw)
            yield frame if frame.ndim == len(self.frame_shape) else np.dstack([frame] * 3)
        if frame is None:
            raise ValueError(f"it has no frames from start={self._start} on")

    def read(self, name: str) -> Video:
        def while_they_fit() -> Iterator[Array]:
            for count, frame in enumerate(self):
                self._require_memory(count, name)  # the header may not have told
                yield frame

        self._require_memory(self.n_frames or 1, name)
        frames = np.fromiter(while_they_fit(), np.dtype((self.dtype, self.frame_shape)))
        return Video(frames, self.fps, self.white)

    def _require_memory(self, n_frames: float, name: str = "one frame") -> None:
        n_bytes = n_frames * math.prod(self.frame_shape) * self.dtype.itemsize
        require_memory(n_bytes, f"reading {name}", "pass a smaller size=, or stop=")


def _resample(frames: Timed, old: float, new: float) -> Timed:
    """The frame on show at each tick of the new rate, by time stamps where there are any."""
    slack = 0.45 / max(old, new)  # short of a half, so that rounded time stamps decide no ties
    ticks, clock = 0, 0.0
    held: Any = None
    last_time = None
    for time, frame in frames:
        if held is not None:
            step = math.nan if time is None or last_time is None else time - last_time
            clock += step if step and -1 < step < _LONGEST_PAUSE else 1 / old
            while ticks / new + slack < clock:
                yield None, held
                ticks += 1
        held, last_time = frame, time
    while held is not None and ticks / new + slack < clock + 1 / old:
        yield None, held
        ticks += 1
