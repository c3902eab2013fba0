"""Gathering blocks of frames into windows: runs of consecutive frames that patches share."""

from dataclasses import dataclass

import numpy as np

from dtcore._native import patches_core
from dtcore.lds.sequences import readable
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy
from dtcore.video.stream import FrameBlock


@dataclass(frozen=True, eq=False)
class Windows:
    """A stretch of a video that holds some whole windows, or none."""

    frames: Array  # (T, H, W, 1 or 3), in a dtype that the core reads
    white: float
    first: int  # the number of the first window within the video
    times: Array  # the middle of each window, in seconds

    @lazy
    def grey(self) -> Array:
        """`frames` with one channel. Every scale shrinks these."""
        is_grey = self.frames.shape[3] == 1
        return self.frames if is_grey else patches_core.shrink_frames(self.frames, 1, True)

    @lazy
    def emptied(self) -> "Windows":
        """The same without its frames, which it does not keep alive."""
        return Windows(self.frames[:0].copy(), self.white, self.first, self.times)


class Windower:
    """Makes windows of `length` frames, `stride` apart, after averaging runs of `time_factor`."""

    def __init__(self, length: int, stride: int, time_factor: int, white: float) -> None:
        self._length, self._stride, self._factor, self._white = length, stride, time_factor, white
        self._unaveraged: FrameBlock | None = None
        self._held: FrameBlock | None = None
        self._n_frames = self._n_windows = 0

    def feed(self, block: FrameBlock) -> Windows:
        """The windows that these further frames complete."""
        block = self._averaged(block) if self._factor > 1 else block
        self._n_frames += len(block.times)
        n_needed = self._n_frames - self._n_windows * self._stride  # from the next window's start
        self._held = frames, times = _last(_joined(self._held, block), n_needed)
        starts = np.arange(0, len(times) - self._length + 1, self._stride)
        first, self._n_windows = self._n_windows, self._n_windows + len(starts)
        frames = np.ascontiguousarray(readable(frames if frames.ndim == 4 else frames[..., None]))
        middles = (times[starts] + times[starts + self._length - 1]) / 2
        return Windows(frames, self._white, first, middles)

    def _averaged(self, block: FrameBlock) -> FrameBlock:
        block = _joined(self._unaveraged, block)
        n_runs, n_left = divmod(len(block.times), self._factor)
        self._unaveraged = _last(block, n_left)
        runs = (
            p[: n_runs * self._factor].reshape(n_runs, self._factor, *p.shape[1:]) for p in block
        )
        return FrameBlock(*(each.mean(axis=1, dtype=np.result_type(each, "f4")) for each in runs))


def _joined(held: FrameBlock | None, block: FrameBlock) -> FrameBlock:
    return FrameBlock(*map(np.concatenate, zip(held, block, strict=True))) if held else block


def _last(block: FrameBlock, count: int) -> FrameBlock:
    return FrameBlock(*(part[max(len(part) - count, 0) :] for part in block))
