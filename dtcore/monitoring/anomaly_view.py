"""Any stream of a scene, cut into patches at the size and rate at which that scene was learned."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.lds.sequences import readable
from dtcore.support.checks import Array
from dtcore.video.framing import Framing
from dtcore.video.patch_block import PatchBlock
from dtcore.video.patches import PatchExtractor, Scale, cut_patches
from dtcore.video.stream import FrameStream
from dtcore.video.timing import is_same_rate, resampled
from dtcore.video.windows import Windows

_SAME_ASPECT = 0.03  # allows for sides that were rounded, or padded to suit a codec


class Window(NamedTuple):
    """The patches that share a few frames."""

    time: float  # of the last frame, in seconds; NaN if neither the stream nor the view has a rate
    frame: int  # the index of that frame in the stream
    patches: PatchBlock
    motion: Array  # each patch's temporal variance over the picture's squared brightness


@dataclass(frozen=True)
class SceneView:
    """How a scene is seen: in grey, at one size and rate, and in these patches."""

    patches: PatchExtractor
    size: tuple[int, int]
    fps: float | None

    def n_frames(self, n_windows: int) -> int:
        """The frames that so many consecutive windows cover."""
        return self.patches.size[0] + self.patches.step[0] * (n_windows - 1)

    def windows(self, stream: FrameStream) -> Iterator[Window]:
        """Each window, as soon as its frames have arrived."""
        self._check(stream)
        length, step = self.patches.size[0], self.patches.step[0]
        height, width = stream.frame_shape[:2]
        framing = Framing((0, 0, height, width), self.size, color=False)
        recent: deque[Array] = deque(maxlen=length)
        for i, (time, (index, frame)) in enumerate(self._retimed(stream)):
            recent.append(frame if frame.shape == self.size else framing.apply(frame))
            number, rest = divmod(i + 1 - length, step)
            if number >= 0 and not rest:
                frames = readable(np.array(recent)[..., None])
                windows = Windows(frames, stream.white, number, np.array([time]))
                patches = cut_patches(Scale(self.patches), windows)
                # A mean follows the gain, and a stuck pixel hardly moves it.
                brightness = np.abs(frames[-1] / stream.white).mean() or 1
                motion = (patches.motion / brightness**2).astype(np.float32)
                yield Window(time, index, patches, motion)
        if len(recent) < length:
            raise ValueError(
                f"{stream.name} has {len(recent)} frames at the scene's rate, and it takes "
                f"{length} to see motion"
            )

    def _retimed(self, stream: FrameStream) -> Iterator[tuple[float, tuple[int, Array]]]:
        """The time of each frame at this rate, with its index in the stream and its pixels."""
        old, new = stream.fps, self.fps
        frames = (
            (i / new if new and not old else time, (i, frame))
            for i, (time, frame) in enumerate(stream.timed_frames())
        )
        return resampled(frames, old, new) if old and new and not is_same_rate(old, new) else frames

    def _check(self, stream: FrameStream) -> None:
        (height, width), (rows, columns) = stream.full_size, self.size
        if abs(math.log(height * columns / (width * rows))) > _SAME_ASPECT + 0.5 / min(self.size):
            raise ValueError(
                f"{stream.name} is {height}x{width} pixels, but the scene is learned at "
                f"{rows}x{columns}, which is another shape; use the same camera and crop"
            )
        # Repeated frames would look like motion that stutters, and unrepeated ones like haste.
        fps = stream.slowest_fps
        if fps and self.fps and fps < self.fps and not is_same_rate(fps, self.fps):
            raise ValueError(
                f"{stream.name} has {fps:g} frames a second, too few for a scene that is learned "
                f"at {self.fps:g}; learn the scene at the lower rate"
            )
