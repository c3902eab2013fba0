"""What a backend makes of any kind of video once it is open."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, Self, TypeAlias

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.clip import Video, check_frames
from dtcore.video.framing import Framing
from dtcore.video.look import Look

#: Pairs of a time stamp in seconds, if the frame has one, and a frame in the backend's own form.
RawFrames: TypeAlias = Iterator[tuple[float | None, Any]]
#: Given a raw frame and an array of the framing's size, fills the array.
Converter: TypeAlias = Callable[[Any, Array], None]


class UnreadableFrame(ValueError):
    """One frame is broken or missing. Those after it may be sound."""


def _array_converter(framing: Framing) -> Converter:
    return lambda frame, out: np.copyto(out, framing.apply(frame))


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
        Given a framing, makes the function that turns a raw frame into pixels.
    in_memory
        All the frames, if they are in memory already and so can be sliced.
    failures
        The exceptions that mean that it is unreadable. On a broken file, a parser may raise any.
    damage
        `frames` adds the first damage that it passes, in words that follow "is damaged".
    longest_pause
        A step between time stamps of more seconds than this is a clock that was reset.
    clock_may_jump
        Whether the format allows for such resets, as those for broadcasting do.
    scan_stamps
        Gives the frames' stamps, roughly and in any order, without decoding.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    white: float
    fps: float | None
    n_frames: int | None
    frames: Callable[[int], RawFrames]
    converter: Callable[[Framing], Converter] = _array_converter
    in_memory: Array | None = None
    failures: type[Exception] = Exception
    damage: list[str] = field(default_factory=list)
    longest_pause: float = np.inf
    clock_may_jump: bool = False
    scan_stamps: Callable[[], list[float]] | None = None
    look: Look = field(default_factory=Look)
    has_sound: bool = False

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
        *,
        stamps: list[float] | None = None,
        cut_off: bool = False,
    ) -> Self:
        """The recording whose frame i is `read(i)`, until that is None or `n_frames` is reached.

        Each frame is read once, in order, and is checked against the first. One for which `read`
        raises `UnreadableFrame` is left out. `cut_off` says that more should have followed.
        """
        faults: dict[int, str] = {}
        damage: list[str] = []

        def readable(start: int) -> Iterator[tuple[int, Array]]:
            numbers: Iterable[int] = count(start) if n_frames is None else range(start, n_frames)
            for i in numbers:
                try:
                    frame = read(i)
                except UnreadableFrame as error:
                    faults[i] = f"at {name(i)}, which is left out: {error}"
                    continue
                except ValueError as error:
                    raise ValueError(f"{name(i)}: {error}") from error
                if frame is None:
                    return
                yield i, check_frames(frame[None], name(i))[0]

        def note_damage(start: int) -> None:
            if faults and not damage:
                damage.extend([fault for i, fault in faults.items() if i >= start][:1])

        def frames(start: int) -> RawFrames:
            rest = readable(max(start, opening + 1))
            for i, frame in chain([(opening, first[0])] if start <= opening else [], rest):
                if frame.shape != first.shape[1:] or frame.dtype.name != first.dtype.name:
                    found, expected = _layout(frame), _layout(first[0])
                    raise ValueError(f"{name(i)} is {found}, but {name(opening)} is {expected}")
                note_damage(start)
                yield stamps[i] if stamps else i / first.fps if first.fps else None, frame
            note_damage(start)
            if cut_off:
                damage.append(f"at frame {n_frames}, where it is cut off")

        opening, frame = next(readable(0), (0, None))
        if frame is None:
            why = f"it is damaged {faults[0]}" if faults else "it is cut off" * cut_off
            raise ValueError(f"it has no usable frame; {why}" if why else "it has no frames")
        first = Video(frame[None], fps, white)
        facts = first.shape[1:], first.dtype, first.white, first.fps, n_frames
        return cls(*facts, frames, damage=damage)


def _layout(frame: Array) -> str:
    return f"{frame.shape[0]}x{frame.shape[1]} {frame.dtype.name}" + " colour" * (frame.ndim == 3)
