"""A video in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dtcore.support.checks import Array, check_float, check_real_array


def default_white(dtype: DTypeLike) -> float:
    """The white level of pixels that come without one: the top of uint8 or uint16, else 1."""
    return {"u1": 255.0, "u2": 65535.0}.get(np.dtype(dtype).str[1:], 1.0)


def check_frames(frames: Any, name: str) -> Array:
    """`frames` as a finite, real array of shape (T, H, W) or (T, H, W, 3), without a copy."""
    if isinstance(frames, list | tuple) and len({np.shape(frame) for frame in frames}) > 1:
        raise ValueError(f"the frames of {name} differ in shape")
    array = check_real_array(frames, name)
    if array.ndim < 3 or array.shape[3:] not in ((), (3,)) or array.size == 0:
        raise ValueError(
            f"{name} must have shape (frames, height, width) or (frames, height, width, 3), "
            f"with none of them 0, not {array.shape}"
        )
    return array


@dataclass(frozen=True, eq=False, init=False)
class Video:
    """Frames with their rate and pixel scale. `np.asarray(video)` gives the frames.

    Attributes:
        frames: (T, H, W) if grey, (T, H, W, 3) if RGB.
        fps: Frames per second, or None if the frames are not timed.
        white: The value of a white pixel. By default the top of uint8 or uint16, else 1.
    """

    frames: Array
    fps: float | None
    white: float

    def __init__(self, frames: Any, fps: float | None = None, white: float | None = None) -> None:
        if isinstance(frames, Video):
            fps = frames.fps if fps is None else fps
            white = frames.white if white is None else white
        frames = check_frames(frames, "the video")
        white = default_white(frames.dtype) if white is None else white
        vars(self).update(
            frames=frames,
            fps=None if fps is None else check_float(fps, "fps", positive=True),
            white=check_float(white, "white", positive=True),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.frames.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.frames.dtype

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Any) -> Array:
        return self.frames[index]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.frames, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Video({self.shape} {self.dtype}, fps={self.fps}, white={self.white:g})"
