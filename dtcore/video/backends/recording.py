"""What a backend makes of any kind of video once it is open."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.clip import Video, check_frames
from dtcore.video.framing import Framing

#: Pairs of a time stamp in seconds, if the frame has one, and a frame in the backend's own form.
RawFrames: TypeAlias = Iterator[tuple[float | None, Any]]


@dataclass(frozen=True)
class Recording:
    """Frames as they are stored. A raw frame becomes an array only if it is kept.

    Attributes
    ----------
    shape
        Of one upright frame: (H, W), or (H, W, 3) if it is stored in colour.
    n_frames
        What the header claims, if anything. It serves for estimates only.
    frames
        Given a frame number, yields the raw frames from there on. It is called once.
    converter
        Given a framing, makes the function that turns a raw frame into an array.
    in_memory
        All the frames, if they are in memory already and so can be sliced.
    failures
        The exceptions that mean that it is unreadable. On a broken file, a parser may raise any.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    white: float
    fps: float | None
    n_frames: int | None
    frames: Callable[[int], RawFrames]
    converter: Callable[[Framing], Callable[[Any], Array]] = lambda framing: framing.apply
    in_memory: Array | None = None
    failures: type[Exception] = Exception

    @classmethod
    def of_video(cls, video: Video) -> Self:
        def frames(start: int) -> RawFrames:
            return ((None, frame) for frame in video.frames[start:])

        facts = video.shape[1:], video.dtype, video.white, video.fps, len(video)
        return cls(*facts, frames, in_memory=video.frames)

    @classmethod
    def of_iterator(cls, frames: Iterator[Array]) -> Self:
        arrays = map(np.asanyarray, frames)
        return replace(cls.of_arrays(lambda _: next(arrays, None), None), failures=ValueError)

    @classmethod
    def of_arrays(
        cls,
        read: Callable[[int], Array | None],
        n_frames: int | None,
        name: Callable[[int], str] = "frame {}".format,
        fps: float | None = None,
        white: float | None = None,
    ) -> Self:
        """The recording whose frame i is `read(i)`, until that is None or `n_frames` is reached.

        Each frame is read once, in order, and is checked against the first.
        """

        def checked(i: int) -> Array | None:
            try:
                frame = None if n_frames is not None and i >= n_frames else read(i)
            except ValueError as error:
                raise ValueError(f"{name(i)}: {error}") from error
            return None if frame is None else check_frames(frame[None], name(i))[0]

        def layout(frame: Array) -> str:
            return f"{frame.shape[0]}x{frame.shape[1]} {frame.dtype.name}"

        def frames(i: int) -> RawFrames:
            while (frame := checked(i) if i else first[0]) is not None:
                if layout(frame) != (expected := layout(first[0])):
                    raise ValueError(f"{name(i)} is {layout(frame)}, but {name(0)} is {expected}")
                yield None, frame
                i += 1

        if (frame := checked(0)) is None:
            raise ValueError("it has no frames")
        first = Video(frame[None], fps, white)
        return cls(first.shape[1:], first.dtype, first.white, first.fps, n_frames, frames)
