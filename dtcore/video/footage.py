"""What every kind of video looks like once it is open."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.clip import Video
from dtcore.video.pixels import Framing

Timed: TypeAlias = Iterator[tuple[float | None, Any]]  # seconds, if known, and a raw frame


@dataclass(frozen=True)
class Footage:
    """Raw frames, which become arrays only if they are kept.

    Attributes:
        shape: Of one upright frame: (H, W), or (H, W, 3) if it is stored in colour.
        n_frames: What the header claims, if anything. It serves for estimates only.
        frames: Given a frame number, yields the raw frames from there on. It is called once.
        converter: Given a framing, makes the function that turns a raw frame into an array.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    white: float
    fps: float | None
    n_frames: int | None
    frames: Callable[[int], Timed]
    converter: Callable[[Framing], Callable[[Any], Array]] = lambda framing: framing.apply

    @classmethod
    def of(cls, video: Video) -> "Footage":
        def frames(start: int) -> Timed:
            return ((None, frame) for frame in video.frames[start:])

        return cls(video.shape[1:], video.dtype, video.white, video.fps, len(video), frames)
