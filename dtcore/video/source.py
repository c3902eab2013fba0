"""The one way to read video: a lazy source for a file, an array or an iterator of frames."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from dtcore.support.resources import thread_count
from dtcore.video.backends.formats import open_recording
from dtcore.video.backends.images import frame_files
from dtcore.video.backends.recording import RawFrames, Recording
from dtcore.video.backends.selection import Option, Selection
from dtcore.video.clip import Video, check_frames
from dtcore.video.damage import DamageWarner
from dtcore.video.look import Look
from dtcore.video.options import ReadOptions
from dtcore.video.stream import FrameStream, errors_naming
from dtcore.video.timing import StampLog

#: A path, a `Video`, an array (T, H, W) or (T, H, W, 3), or an iterator of frames.
VideoLike: TypeAlias = str | os.PathLike[str] | Video | np.ndarray | Iterator[np.ndarray]
#: A list of videos, or one stacked array.
Videos: TypeAlias = Iterable[VideoLike]

AS_STORED = ReadOptions(gray=None)


@dataclass(frozen=True, eq=False, repr=False)
class VideoSource:
    """A video that has not been opened yet. A file pickles as its path.

    Attributes
    ----------
    name
        For messages: the path as it was given, or what the caller calls the array.
    content
        A path is absolute, since a worker may be in another folder.
    reader
        Applies to a path only. The default reads grey; `AS_STORED` keeps colour too.
    threads
        For the decoder, and for the work on its frames.
    on_damage
        Is told of damage by each pass that meets it. By default it warns, the first time.
    stamps
        Of the frames that passes over a file have read, so that a writer can keep them.
    """

    name: str
    content: VideoLike
    reader: ReadOptions | None
    threads: int
    on_damage: Callable[[str], None] = field(default_factory=DamageWarner)
    stamps: StampLog = field(default_factory=StampLog, init=False)

    @contextmanager
    def open(
        self,
        *,
        color: bool | None = None,
        max_side: int | None = None,
        fps: float | None = None,
        trim_bars: bool = False,
        quick_color: bool = False,
    ) -> Iterator[FrameStream]:
        """One pass over the frames. The options apply after the reader's; see `FrameStream`."""
        with self.recording() as (recording, reader):
            yield FrameStream(
                self.name,
                recording,
                reader,
                self.threads,
                self.on_damage,
                color,
                max_side,
                fps,
                trim_bars,
                quick_color,
            )

    @contextmanager
    def recording(self) -> Iterator[tuple[Recording, ReadOptions]]:
        """The frames as they are stored, and the reader that applies to them."""
        with ExitStack() as files:
            yield self._recording(files, self._selection())

    def read(self, progress: bool | None = False) -> Video:
        """The whole video. One that is in memory already is not copied, and shows no progress."""
        with self.open() as stream:
            if self.is_file:
                self.check_length(stream, stream.check_fits)
            return stream.read(progress)

    def check_length(self, stream: FrameStream, check: Callable[[int], None]) -> None:
        """Runs a check of memory, which takes a number of frames, before the work on `stream`.

        A header's word alone refuses nothing: the frames are then counted, without being kept.
        """
        try:
            check(stream.n_frames or 0)
        except MemoryError:
            with self.open() as rehearsal:
                for _ in rehearsal.times():
                    check(rehearsal.n_read)

    def look(self) -> Look:
        """The pixel aspect, colour tags and depth of the frames that the reader gives."""
        if not self.is_file:
            return Look()
        with self.recording() as (recording, reader):
            kept = reader.crop[2:] if reader.crop else recording.shape[:2]
            return recording.look.resized(kept, reader.size or kept)

    def choices(self) -> dict[Option, list[str]]:
        """The names of the channels and of the series, where a file has several."""
        selection = replace(self._selection(), or_first=True)
        with ExitStack() as files:
            self._recording(files, selection)
        return {option: names for option, names in selection.offered.items() if len(names) > 1}

    @property
    def is_file(self) -> bool:
        return isinstance(self.content, Path)

    def digest(self) -> str:
        """A hash of the content. It depends on no file name, reader or option."""
        digest = hashlib.sha256()
        if isinstance(self.content, Path):
            for path in self.files():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            video = self.read()
            digest.update(f"{video.shape}{video.dtype}{video.fps} {video.white}".encode())
            for frame in video.frames:
                digest.update(frame.tobytes())
        return digest.hexdigest()

    def files(self) -> list[Path]:
        """The files that hold the frames, if any do."""
        if not isinstance(self.content, Path):
            return []
        return frame_files(self.content) if self.content.is_dir() else [self.content]

    def _selection(self) -> Selection:
        return Selection(self.reader.channel, self.reader.series) if self.reader else Selection()

    def _recording(self, files: ExitStack, selection: Selection) -> tuple[Recording, ReadOptions]:
        content = self.content
        if isinstance(content, Path):
            if not content.exists():
                raise FileNotFoundError(f"cannot read {self.name}: there is no such file or folder")
            with errors_naming(self.name, Exception):
                recording = files.enter_context(open_recording(content, self.threads, selection))
                selection.check_used()
            return self._observed(recording), self.reader or ReadOptions()
        if isinstance(content, Iterator):
            with errors_naming(self.name, ValueError):
                return Recording.of_iterator(content), AS_STORED
        video = content if isinstance(content, Video) else Video(check_frames(content, self.name))
        return Recording.of_video(video), AS_STORED

    def _observed(self, recording: Recording) -> Recording:
        def frames(start: int) -> RawFrames:
            raw = recording.frames(start)
            is_as_read = start == (self.reader.start if self.reader else 0)
            return self.stamps.noting(raw, recording.fps) if recording.fps and is_as_read else raw

        return replace(recording, frames=frames)


def open_video(
    video: VideoLike,
    reader: ReadOptions | None = None,
    *,
    name: str | None = None,
    n_jobs: int | None = None,
) -> VideoSource:
    """Any video as a source. Nothing is read yet. `name` is what messages call an array."""
    if not isinstance(reader, ReadOptions | None):
        raise ValueError(f"reader must be a VideoReader or None, not {reader!r}")
    if isinstance(video, str | os.PathLike):
        name, video = os.fspath(video), Path(video).absolute()
    return VideoSource(name or "the video", video, reader, thread_count(n_jobs))


def rereadable(video: VideoLike) -> VideoLike:
    """For jobs that make several passes: an iterator is read into memory."""
    return open_video(video).read() if isinstance(video, Iterator) else video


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
        shape = (len(items), *np.asarray(items[0]).shape)
        raise ValueError(
            f"videos must be a list of videos, but shape {shape} is one video; pass [video]"
        )
    return items


def _is_frame(item: VideoLike) -> bool:
    return isinstance(item, np.ndarray) and item.ndim >= 2 and item.shape[2:] in ((), (3,))
