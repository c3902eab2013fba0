"""A video in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from dtcore.support.checks import Array, check_float, check_real_array
from dtcore.video.scale import default_white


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

    Parameters
    ----------
    frames : array of shape (T, H, W) or (T, H, W, 3)
        Grey or RGB frames of any real dtype. They are not copied.
    fps : float, optional
        Frames per second. By default the frames are not timed.
    white : float, optional
        The value of a white pixel. By default the top of uint8 or uint16, and otherwise 1.

    Examples
    --------
    >>> dtcore.Video(np.zeros((50, 48, 64), np.uint16), fps=25, white=4095)
    Video((50, 48, 64) uint16, fps=25.0, white=4095)
    """

    frames: Array
    fps: float | None
    white: float

    def __init__(
        self, frames: ArrayLike, fps: float | None = None, white: float | None = None
    ) -> None:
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
        """The shape of `frames`."""
        return self.frames.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of `frames`."""
        return self.frames.dtype

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Any) -> Array:
        return self.frames[index]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.frames, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Video({self.shape} {self.dtype}, fps={self.fps}, white={self.white:g})"
