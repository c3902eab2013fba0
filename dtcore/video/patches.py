"""Cutting a video into spatiotemporal patches, each of which is a sequence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dtcore._native._windows import pool, temporal_moments
from dtcore.lds.sequences import Sequences, readable
from dtcore.storage import storable
from dtcore.support.checks import Array, check_choice, check_float, check_int
from dtcore.support.resources import require_memory, thread_count
from dtcore.support.threads import check_cancelled
from dtcore.video.source import Source, VideoLike, open_video

_BLOCK_PATCHES = 1 << 14  # about as many are taken from a stream at a time
_BLOCK_FRAMES = 256
_STILL = 1e-4  # of the mean motion in the same frames
_NOISE = 1 / 128  # of the brightest value: contrast normalisation does not amplify less


class PatchBlock(NamedTuple):
    """Patches that are still inside a stretch of their video. Values have white at 1."""

    sequences: Sequences
    positions: Array  # (N, 3): first frame, top row and left column
    # What normalisation removes from each patch:
    motion: Array  # (N,): the temporal variance of its pixels
    level: Array  # (N, 1), or (N, 3) in colour: its mean
    detail: Array  # (N,): the spatial variance of its mean frame
    peak: float  # the largest magnitude in the stretch
    end: int  # the number of frames read so far

    def take(self, index: Array | slice) -> "PatchBlock":
        each = (part[index] for part in (self.positions, self.motion, self.level, self.detail))
        return PatchBlock._make((self.sequences.take(index), *each, self.peak, self.end))


@storable
@dataclass(frozen=True)
class PatchExtractor:
    """Takes overlapping patches from a video, with white at 1.

    Attributes:
        size, step: (frames, rows, columns).
        min_motion: The least temporal variance of a patch that is kept. 0 keeps all; the paper's
            "variance above 1" for 8-bit video is `1 / 255**2`. By default, patches are dropped if
            they move ten thousand times less than the average patch of the same frames.
        motion: Whether that variance is the "mean" over the patch's pixels or their "min".
        normalize: "mean" removes each pixel's temporal mean, so that a patch shows only change.
            "contrast" also scales the patch to about unit variance. None leaves the values.
        max_side: Frames are first shrunk until their longer side is at most this.
    """

    size: tuple[int, int, int] = (20, 5, 5)
    step: tuple[int, int, int] = (10, 3, 3)
    min_motion: float | None = None
    motion: str = "mean"
    normalize: str | None = None
    max_side: int | None = 256

    def __post_init__(self) -> None:
        for name in ("size", "step"):
            value = getattr(self, name)
            if np.shape(value) != (3,):
                raise ValueError(f"{name} must be (frames, rows, columns), not {value!r}")
            vars(self)[name] = tuple(check_int(each, f"each part of {name}") for each in value)
        if self.min_motion is not None:
            check_float(self.min_motion, "min_motion")
        if self.max_side is not None:
            check_int(self.max_side, "max_side")
        check_choice(self.motion, "motion", ("mean", "min"))
        vars(self)["normalize"] = self.normalize or None
        check_choice(self.normalize, "normalize", (None, "mean", "contrast"))

    def extract(
        self, video: VideoLike, return_positions: bool = False, *, n_jobs: int | None = None
    ) -> Any:
        """The patches, (N, frames, rows * columns), three times as wide if in colour.

        They are float32, or float64 if the video is. With `return_positions`, also their first
        frame, top row and left column, (N, 3), in the video as shrunk to `max_side`.
        """
        source = open_video(video, max_side=self.max_side, n_jobs=n_jobs)
        values, positions, size = [], [], 0
        for block in self.blocks(source):
            Y = block.sequences
            size += 8 * len(Y) * self.size[0] * Y.m
            require_memory(size, f"Extracting the patches of {source.name}", "raise step")
            frames = Y.frames(single=Y.buffer.dtype != np.float64, threads=thread_count(n_jobs))
            values.append(frames.reshape(len(Y), self.size[0], Y.m))
            positions.append(block.positions)
        patches = values[0] if len(values) == 1 else np.concatenate(values)
        return (patches, np.concatenate(positions)) if return_positions else patches

    def blocks(self, source: Source) -> Iterator[PatchBlock]:
        """The patches in order of time, in constant memory. A video that has none is refused."""
        frames, (_, rows, columns), stride = self.size[0], self.size, self.step[0]
        height, width = source.frame_shape[:2]
        if height < rows or width < columns:
            raise ValueError(
                f"{source.name} is {height}x{width} pixels, smaller than a {rows}x{columns} "
                "patch; lower PatchExtractor's size (--patch-size), or raise its max_side"
            )
        per_window = height * width // (self.step[1] * self.step[2]) or 1
        length = min(stride * (_BLOCK_PATCHES // per_window or 1), _BLOCK_FRAMES)
        held, end, start, found = None, 0, 0, 0  # `held` is what the next patches need so far
        for more in source.blocks(length):
            check_cancelled()
            held = more if held is None else np.concatenate([held, more])
            end += len(more)
            held = held[max(len(held) - (end - start), 0) :]
            if len(held) >= frames:
                block = self._cut(held, source.white, start, end)
                start += ((len(held) - frames) // stride + 1) * stride
                found += len(block.positions)
                yield block
        if end < frames:
            raise ValueError(
                f"{source.name} has {end} frames, fewer than the {frames} of a patch; "
                "lower the first number of PatchExtractor's size (--patch-size)"
            )
        if not found:
            raise ValueError(
                f"{source.name} has no patch with enough motion; "
                "lower PatchExtractor's min_motion (--min-motion), or set it to 0 to keep all"
            )

    def _cut(self, frames: Array, white: float, start: int, end: int) -> PatchBlock:
        video = np.ascontiguousarray(readable(frames))
        depth = video[0, 0, 0].size  # colour channels count as adjacent columns
        video = video.reshape(*video.shape[:2], -1)
        (length, rows, columns), (later, down, across) = self.size, self.step
        window = (rows, columns * depth), (down, across * depth)
        mean, variance = temporal_moments(video, length, later)
        motion = pool(variance, *window)
        measure = pool(variance, *window, True) if self.motion == "min" else motion
        if self.min_motion is None:
            moves = measure > _STILL * motion.mean(axis=(1, 2), keepdims=True)
        else:
            moves = measure >= self.min_motion * white**2
        planes = [mean[..., channel::depth] for channel in range(depth)]
        level = np.stack([pool(p, self.size[1:], self.step[1:])[moves] for p in planes], axis=1)
        detail = np.maximum(pool(mean**2, *window)[moves] - np.mean(level**2, axis=1), 0)

        corners, peak = np.argwhere(moves) * self.step, _peak(video) / white
        frame_stride, row_stride, item = (
            video.shape[1] * video.shape[2],
            video.shape[2],
            video.itemsize,
        )
        channels = np.arange(rows)[:, None] * row_stride + np.arange(columns * depth)
        sequences = Sequences(
            buffer=video,
            offsets=corners @ (frame_stride, row_stride, depth) * item,
            lengths=np.full(len(corners), length),
            channels=channels.ravel() * item,
            frame_stride=frame_stride * item,
            scale=1 / white,
            center=self.normalize is not None,
            contrast_floors=np.full(len(corners), _NOISE * (peak or 1))
            if self.normalize == "contrast"
            else None,
        )
        corners[:, 0] += start
        motion, level, detail = motion[moves] / white**2, level / white, detail / white**2
        return PatchBlock(sequences, corners, motion, level, detail, peak, end)


def _peak(values: Array) -> float:
    return max(float(values.max()), -float(values.min()))
