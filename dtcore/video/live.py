"""Anything that can be watched, as runs of consecutive frames. Nothing else opens a URL."""

import os
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from dtcore.video.addresses import ffmpeg_request, public_name, scheme_of
from dtcore.video.backends.decoding import format_name
from dtcore.video.backends.ffmpeg import DEMUXERS, recording_of
from dtcore.video.backends.recording import RawFrames, Recording
from dtcore.video.clip import Video
from dtcore.video.damage import DamageWarner
from dtcore.video.feed import LIVE, Feed
from dtcore.video.options import ReadOptions
from dtcore.video.source import VideoLike, VideoSource, open_video

#: A video, any iterable of frames, "-" for standard input, the path of a FIFO, or a URL.
LiveLike: TypeAlias = VideoLike | Iterable[np.ndarray]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(VideoSource):
    """Frames among which none was dropped. It must be read before the next is asked for."""

    opened: Recording
    start: float  # seconds since the source's first frame
    is_streamed: bool = True  # if so, it may be only a few frames between two gaps

    @contextmanager
    def recording(self) -> Iterator[tuple[Recording, ReadOptions]]:
        yield self.opened, self.reader or ReadOptions()


@dataclass(frozen=True, repr=False)
class LiveSource:
    """A source that has not been opened yet.

    Attributes
    ----------
    reader
        Applies to all but frames in memory.
    fps
        Replaces the source's own clock.
    stopped
        Is asked often. Once it is true, the source ends.
    """

    content: LiveLike
    reader: ReadOptions | None
    fps: float | None
    threads: int
    stopped: Callable[[], bool]
    on_damage: DamageWarner = field(default_factory=DamageWarner)

    @property
    def name(self) -> str:
        """For messages. It holds no secret."""
        if not isinstance(self.content, str | os.PathLike):
            return "the video"
        if scheme_of(self.content):
            return public_name(str(self.content))
        return "standard input" if self.content == "-" else os.fspath(self.content)

    def runs(self) -> Generator[Run | None, None, None]:
        """Each run in turn, and None wherever a connection breaks."""
        content: Any = self.content
        if scheme_of(content):
            yield from self._of_server(str(content))
        elif isinstance(content, str) and content == "-":
            yield from self._of_pipe("pipe:0")
        elif isinstance(content, str | os.PathLike) and Path(content).is_fifo():
            yield from self._of_pipe(f"file:{Path(content).absolute()}")
        else:
            is_video = isinstance(content, str | os.PathLike | Video | np.ndarray)
            if not (is_video or isinstance(content, Iterable)):
                raise ValueError(
                    "source must be a video, an iterable of frames or a URL, "
                    f"not {type(content).__name__}"
                )
            video = content if is_video else iter(content)
            source = open_video(video, self.reader, n_jobs=self.threads)
            with source.recording() as (recording, reader):
                run = self._run(recording, recording.frames(0), 0.0, self.fps)
                yield replace(run, reader=reader, is_streamed=False)

    def _of_pipe(self, address: str) -> Iterator[Run]:
        options = {"protocol_whitelist": "file,pipe", "format_whitelist": DEMUXERS}
        with closing(Feed(address, options, None, self.fps, self.stopped)) as feed:
            if recording := self._recording(feed):
                yield from self._between_drops(feed, recording, 0.0)
            self._warn_if_cut_short(feed)

    def _of_server(self, url: str) -> Iterator[Run | None]:
        request, wait = ffmpeg_request(url), LIVE.first_retry
        broke_at: float | None = None  # on the wall's clock
        reached = 0.0  # on the stream's
        while not self.stopped():
            with closing(Feed(*request, LIVE.timeout, self.fps, self.stopped)) as feed:
                try:
                    recording = self._recording(feed)
                except (OSError, ValueError):
                    if broke_at is None:
                        raise
                    recording = None
                if recording:
                    start = 0.0 if broke_at is None else reached + feed.began - broke_at
                    yield from self._between_drops(feed, recording, start)
                    is_camera = broke_at is not None or format_name(feed) == "rtsp"
                    is_file = feed.is_finite or (feed.came_at_once and not is_camera)
                    if feed.is_finite:  # FFmpeg takes any other end for a failure
                        self._warn_if_cut_short(feed)
                    if self.stopped() or is_file:
                        return
                    broke_at, reached, wait = feed.latest, start + feed.clock, LIVE.first_retry
                    yield None
                    warnings.warn(
                        f"{self.name} broke off at {reached:.1f} s; connecting again", stacklevel=2
                    )
            retry_at, wait = time.monotonic() + wait, min(2 * wait, LIVE.last_retry)
            while time.monotonic() < retry_at and not self.stopped():
                time.sleep(LIVE.poll)

    def _recording(self, feed: Feed) -> Recording | None:
        """None if it was stopped before its first frame."""
        try:
            if not feed.wait_until_open():
                return None
            # A web camera's MJPEG states no rate, and FFmpeg makes one up.
            if format_name(feed) == "mpjpeg" and not feed.fps:
                feed.measure_rate()
            return recording_of(feed, self.threads)
        except (OSError, ValueError) as error:
            if self.stopped():
                return None
            kind = type(error) if error is feed.failure else ValueError
            raise kind(f"cannot read {self.name}: {error}") from None

    def _between_drops(self, feed: Feed, recording: Recording, start: float) -> Iterator[Run]:
        frames = recording.frames(0)
        following: list[tuple[float, Any]] = []

        def until_drop() -> RawFrames:
            for stamp, frame in frames:
                # The decoder still holds a few frames from before the drop.
                if feed.resumed and (frame.key_frame or frame.pts == feed.resumed[0].packet.pts):
                    following.append((start + feed.resumed.popleft().clock, (stamp, frame)))
                    return
                yield stamp, frame

        yield self._run(recording, until_drop(), start, feed.fps)
        while following:
            later, first = following.pop()
            warnings.warn(
                f"{self.name} comes faster than it can be watched, so frames are dropped",
                stacklevel=2,
            )
            yield self._run(recording, chain([first], until_drop()), later, feed.fps)

    def _run(self, recording: Recording, frames: RawFrames, start: float, fps: float | None) -> Run:
        """These frames of the recording, at `fps` if that is given, until it is stopped."""

        def given(_: int) -> RawFrames:
            for stamp, frame in frames:
                yield None if fps else stamp, frame
                if self.stopped():
                    return

        opened = replace(recording, frames=given, fps=fps or recording.fps, in_memory=None)
        return Run(
            self.name,
            self.name,
            self.reader,
            self.threads,
            self.on_damage,
            opened=opened,
            start=start,
        )

    def _warn_if_cut_short(self, feed: Feed) -> None:
        if feed.failure and not self.stopped():
            warnings.warn(
                f"{self.name} is cut off at {feed.clock:.1f} s: {feed.failure}", stacklevel=2
            )
