"""Any kind of video behind one lazy interface, for the jobs that take paths and arrays alike."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dtcore.support.checks import Array, check_choice, check_float, check_int
from dtcore.support.resources import thread_count
from dtcore.video.clip import Video, check_frames
from dtcore.video.files import frame_files
from dtcore.video.footage import Footage
from dtcore.video.reader import VideoReader
from dtcore.video.stream import Stream, open_file

VideoLike: TypeAlias = str | os.PathLike[str] | Video | np.ndarray
AS_STORED = VideoReader(gray=None)
_DEFAULT_READER = VideoReader()


class _Facts(NamedTuple):
    fps: float | None
    white: float
    frame_shape: tuple[int, ...]
    n_frames: int | None


@dataclass(eq=False, repr=False)
class Source:
    """One video, from `open_video`. A file is open only while it is read, and pickles as a path.

    Attributes:
        name: For messages: the path, or what the caller calls the array.
        path: As it was given; None for a video in memory.
        n_jobs: Threads for the decoder.
    """

    name: str
    path: Path | None
    _content: Path | Video  # an absolute path, since a worker may be in another folder
    _reader: VideoReader
    _options: dict[str, Any]
    n_jobs: int | None

    @property
    def fps(self) -> float | None:
        """The rate of the frames that this yields."""
        return self._facts.fps

    @property
    def white(self) -> float:
        return self._facts.white

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self._facts.frame_shape

    @property
    def n_frames(self) -> int | None:
        """An estimate from the file's header, if it has one. Exact for an array not retimed."""
        return self._facts.n_frames

    def __iter__(self) -> Iterator[Array]:
        """The frames, each (H, W) or (H, W, 3), in constant memory."""
        if self._unchanged is not None:
            yield from self._unchanged.frames
            return
        with self._open() as stream:
            yield from stream

    def read(self) -> Video:
        """The whole video. One that is in memory and needs no change is not copied."""
        if self._unchanged is not None:
            return self._unchanged
        with self._open() as stream:
            return stream.read(self.name)

    def blocks(self, n_frames: int) -> Iterator[Array]:
        """Consecutive stacks of `n_frames` frames, of which the last may be shorter."""
        n_frames = check_int(n_frames, "n_frames")
        if (video := self._unchanged) is not None:
            yield from (video[t : t + n_frames] for t in range(0, len(video), n_frames))
            return
        frames = iter(self)
        while block := list(islice(frames, n_frames)):
            yield np.stack(block)

    def digest(self) -> str:
        """A hash of the content. It depends on no file name, reader or option."""
        content, digest = self._content, hashlib.sha256()
        if isinstance(content, Video):
            digest.update(f"{content.shape}{content.dtype}{content.fps} {content.white}".encode())
            for frame in content.frames:
                digest.update(frame.tobytes())
        else:
            for path in frame_files(content) if content.is_dir() else [content]:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    @cached_property
    def _facts(self) -> _Facts:
        with self._open():  # every opening notes the facts, so a pass costs no second one
            return vars(self)["_facts"]

    @property
    def _unchanged(self) -> Video | None:
        if isinstance(self._content, Video):
            with self._open() as stream:
                return self._content if stream.changes_nothing else None
        return None

    @contextmanager
    def _open(self) -> Iterator[Stream]:
        if isinstance(self._content, Video):
            yield self._start(Footage.of(self._content))
        else:
            with open_file(self._content, self.name, self.n_jobs) as footage:
                yield self._start(footage)

    def _start(self, footage: Footage) -> Stream:
        stream = Stream(footage, self._reader, **self._options)
        vars(self)["_facts"] = _Facts(stream.fps, stream.white, stream.frame_shape, stream.n_frames)
        return stream


def open_video(
    video: VideoLike,
    reader: VideoReader | None = None,
    *,
    gray: bool | None = None,
    max_side: int | None = None,
    fps: float | None = None,
    name: str | None = None,
    n_jobs: int | None = None,
) -> Source:
    """A path, a `Video` or an array as a `Source`. An array is checked now, a file when it is read.

    Args:
        reader: Applies to a path only. The default reads grey; `AS_STORED` keeps colour too.
        gray: After the reader, True makes colour frames grey and False gives grey ones 3 channels.
        max_side: Shrinks frames whose longer side is above this, keeping their aspect.
        fps: Brings a timed video to this rate, unless it is within 2% of it.
        name: What messages call an array.
        n_jobs: Threads for the decoder.
    """
    if not isinstance(reader, VideoReader | None):
        raise ValueError(f"reader must be a VideoReader or None, not {reader!r}")
    check_choice(gray, "gray", (True, False, None))
    options = {
        "gray": gray,
        "max_side": None if max_side is None else check_int(max_side, "max_side"),
        "fps": None if fps is None else check_float(fps, "fps", positive=True),
    }
    if isinstance(video, str | os.PathLike):
        thread_count(n_jobs)  # a bad value is the caller's fault, not the file's
        path, reader = Path(video), reader or _DEFAULT_READER
        return Source(os.fspath(video), path, path.absolute(), reader, options, n_jobs)
    name = name or "the video"
    if not isinstance(video, Video):
        video = Video(check_frames(video, name))
    return Source(name, None, video, AS_STORED, options, n_jobs)


def video_list(videos: Any) -> list[VideoLike]:
    """A collection of videos as a list. One bare clip is refused, rather than taken for many."""
    if isinstance(videos, str | os.PathLike | Video):
        raise ValueError("videos must be a list of videos, not one video; pass [video]")
    if isinstance(videos, Mapping | Set | bytes) or not isinstance(videos, Iterable):
        raise ValueError(f"videos must be a list of paths or arrays, not {type(videos).__name__}")
    if hasattr(videos, "columns"):
        raise ValueError("videos must be a list of paths or arrays; pass one column of the table")
    items = [str(video) if isinstance(video, str) else video for video in videos]
    if not items:
        raise ValueError("videos is empty; at least one video is needed")
    if all(map(_is_frame, items)):
        shape = (len(items), *np.shape(items[0]))
        raise ValueError(
            f"videos must be a list of videos, but shape {shape} is one video; pass [video]"
        )
    return items


def _is_frame(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.ndim >= 2 and item.shape[2:] in ((), (3,))
