"""Any stream of a scene, brought to the size and rate at which that scene was learned."""

import math
import warnings
from collections.abc import Iterator
from itertools import islice

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.framing import Framing
from dtcore.video.stream import FrameBlock, FrameStream
from dtcore.video.timing import is_same_rate, resampled

_SAME_ASPECT = 0.03  # allows for sides that were rounded, or padded to suit a codec


class SceneFrames(FrameStream):
    """Another stream's frames in grey, at `size` and `fps`, and handed on `step` at a time.

    Short blocks let each window be scored as soon as its frames have arrived.

    Attributes
    ----------
    latest
        The time of the last frame that was handed on, and its index in the other stream.
    """

    def __init__(
        self, stream: FrameStream, size: tuple[int, int], fps: float | None, step: int
    ) -> None:
        (height, width), (rows, columns) = stream.full_size, size
        if abs(math.log(height * columns / (width * rows))) > _SAME_ASPECT + 0.5 / min(size):
            raise ValueError(
                f"{stream.name} is {height}x{width} pixels, but the scene is learned at "
                f"{rows}x{columns}, which is another shape; use the same camera and crop"
            )
        if fps and stream.fps and stream.fps < fps and not is_same_rate(stream.fps, fps):
            warnings.warn(
                f"{stream.name} has {stream.fps:g} frames a second, and the scene is learned at "
                f"{fps:g}. Its frames are repeated, which may look anomalous; learn the scene at "
                "the lower rate",
                stacklevel=2,
            )
        vars(self).update(vars(stream), frame_shape=size, fps=fps or stream.fps)
        self._stream, self._step, self.latest = stream, step, (0.0, 0)
        whole = 0, 0, stream.frame_shape[0], stream.frame_shape[1]
        self._to_scene = Framing(whole, size, color=False)

    def timed_frames(self) -> Iterator[tuple[float, Array]]:
        old, new = self._stream.fps, self.fps
        numbered = (
            (i / new if new and not old else time, (i, frame))
            for i, (time, frame) in enumerate(self._stream.timed_frames())
        )
        retimed = (
            resampled(numbered, old, new) if old and new and not is_same_rate(old, new) else None
        )
        for time, (i, frame) in retimed or numbered:
            self.latest, self.n_read = (time, i), self.n_read + 1
            yield time, frame if frame.shape == self.frame_shape else self._to_scene.apply(frame)

    def blocks(self, n_frames: int) -> Iterator[FrameBlock]:
        pairs = self.timed_frames()
        while block := list(islice(pairs, self._step)):
            times, frames = zip(*block, strict=True)
            yield FrameBlock(np.array(frames), np.array(times))
