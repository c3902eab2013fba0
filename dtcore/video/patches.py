"""Cutting a video into spatiotemporal patches, each of which is a sequence.

The frames that patches share are a *window*. Everything about a patch depends on its own window
alone, so it makes no difference how a video is cut into blocks for reading.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dtcore._native._windows import pool, temporal_moments
from dtcore.lds.sequences import Sequences, readable
from dtcore.support.checks import Array, check_choice, check_float, check_int
from dtcore.support.resources import require_memory
from dtcore.video.scale import frame_peaks
from dtcore.video.source import VideoLike, open_video
from dtcore.video.stream import FrameBlock, FrameStream

# These bound the memory of a block, and change no result.
_BLOCK_PATCHES = 1 << 14
_BLOCK_FRAMES = 256


class PatchBlock(NamedTuple):
    """Patches that are still inside a stretch of their video. Values have white at 1."""

    sequences: Sequences
    positions: Array  # (N, 3): first frame, top row and left column
    times: Array  # (N,): the middle of the patch, in seconds
    # What normalisation removes from each patch:
    motion: Array  # (N,): the temporal variance of its pixels
    color: Array  # (N, 1), or (N, 3) in colour: its mean
    detail: Array  # (N,): the spatial variance of its mean frame
    # Of the whole stretch, still patches included:
    peak: float  # the largest magnitude
    last_time: float  # the middle of the last window

    def take(self, index: Array) -> "PatchBlock":
        each = (part[index] for part in self[1:-2])
        return PatchBlock._make((self.sequences.take(index), *each, self.peak, self.last_time))


@dataclass(frozen=True)
class PatchExtractor:
    """Takes overlapping patches from a video, with white at 1.

    Parameters
    ----------
    size : (frames, rows, columns), default=(20, 5, 5)
        The extent of a patch.
    step : (frames, rows, columns), default=(10, 3, 3)
        The distance between patches.
    min_motion : float, optional
        The least temporal variance of a patch that is kept, with white at 1. 0 keeps all, and the
        paper's "variance above 1" for 8-bit video is `1 / 255**2`. By default the limit follows
        the footage; see `relative_motion`.
    motion : {"mean", "min"}, default="mean"
        Whether that variance is the mean over the patch's pixels, or their least as in the paper's
        annotation.
    normalize : {None, "mean", "contrast"}, default=None
        "mean" removes each pixel's temporal mean, so that a patch shows only change. "contrast"
        also scales the patch to about unit variance.
    max_side : int or None, default=256
        Frames are first shrunk until their longer side is at most this many pixels.
    relative_motion : float, default=1e-4
        Without `min_motion`, a patch is kept if it moves more than this share of the average patch
        of the same frames.
    contrast_floor : float, default=1/128
        Contrast normalisation does not amplify changes below this share of the brightest value in
        the same frames, since they are noise.

    Examples
    --------
    >>> clip = dtcore.datasets.simulate("water", 40, (32, 32), random_state=0)
    >>> dtcore.PatchExtractor(size=(10, 4, 4), step=(10, 4, 4)).extract(clip).shape
    (256, 10, 16)
    """

    size: tuple[int, int, int] = (20, 5, 5)
    step: tuple[int, int, int] = (10, 3, 3)
    min_motion: float | None = None
    motion: Literal["mean", "min"] = "mean"
    normalize: Literal["mean", "contrast"] | None = None
    max_side: int | None = 256
    _: KW_ONLY
    relative_motion: float = 1e-4
    contrast_floor: float = 1 / 128

    def __post_init__(self) -> None:
        for name, value in (("size", self.size), ("step", self.step)):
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
        check_float(self.relative_motion, "relative_motion")
        check_float(self.contrast_floor, "contrast_floor", positive=True)

    def extract(
        self, video: VideoLike, return_positions: bool = False, *, n_jobs: int | None = None
    ) -> Array | tuple[Array, Array]:
        """Copy the patches out of a video.

        Parameters
        ----------
        video : path, Video, array or iterator of frames
            A path is read in grey.
        return_positions : bool, default=False
            Whether to return where each patch lies too.
        n_jobs : int, optional
            Threads. By default every core that the process may use.

        Returns
        -------
        patches : array of shape (N, frames, rows * columns)
            Three times as wide in colour. It is float32, or float64 if the video is.
        positions : array of shape (N, 3)
            Only with `return_positions`: the first frame, top row and left column of each patch,
            in the video as shrunk to `max_side`.
        """
        values, positions, n_bytes = [], [], 0
        with open_video(video, n_jobs=n_jobs).open(max_side=self.max_side) as stream:
            for block in patch_blocks(self, stream):
                Y = block.sequences
                n_bytes += 8 * len(Y) * self.size[0] * Y.m
                require_memory(n_bytes, f"Extracting the patches of {stream.name}", "raise step")
                frames = Y.frames(single=Y.buffer.dtype != np.float64, threads=stream.threads)
                values.append(frames.reshape(len(Y), self.size[0], Y.m))
                positions.append(block.positions)
        patches = values[0] if len(values) == 1 else np.concatenate(values)
        return (patches, np.concatenate(positions)) if return_positions else patches


def patch_blocks(patches: PatchExtractor, stream: FrameStream) -> Iterator[PatchBlock]:
    """A video's patches in order of time, in constant memory. A video that has none is refused."""
    (length, rows, columns), (stride, down, across) = patches.size, patches.step
    height, width = stream.frame_shape[:2]
    if height < rows or width < columns:
        raise ValueError(
            f"{stream.name} is {height}x{width} pixels, smaller than a {rows}x{columns} patch; "
            "use a smaller patch size, or shrink the frames less"
        )
    n_windows = _BLOCK_PATCHES // (height * width // (down * across) or 1) or 1
    held, start, end, found = None, 0, 0, 0  # `held` has frames `start` to `end`
    for more in stream.blocks(min(stride * n_windows, _BLOCK_FRAMES)):
        joined = more if held is None else map(np.concatenate, zip(held, more, strict=True))
        end += len(more.frames)
        held = FrameBlock(*(part[max(len(part) - (end - start), 0) :] for part in joined))
        if len(held.frames) >= length:
            block = _cut(patches, held, stream.white, start)
            start += ((len(held.frames) - length) // stride + 1) * stride
            found += len(block.positions)
            yield block
    if end < length:
        raise ValueError(
            f"{stream.name} has {end} frames, fewer than the {length} of a patch; "
            "use a shorter patch size"
        )
    if not found:
        raise ValueError(
            f"{stream.name} has no patch with enough motion; a min_motion of 0 keeps all"
        )


def _cut(patches: PatchExtractor, block: FrameBlock, white: float, start: int) -> PatchBlock:
    """The moving patches of every whole window of a block whose first frame is `start`."""
    video = np.ascontiguousarray(readable(block.frames))
    depth = video[0, 0, 0].size  # colour channels count as adjacent columns
    video = video.reshape(*video.shape[:2], -1)
    (length, rows, columns), (stride, down, across) = patches.size, patches.step
    area = (rows, columns * depth), (down, across * depth)

    mean, variance = temporal_moments(video, length, stride)
    motion = pool(variance, *area)
    measure = pool(variance, *area, True) if patches.motion == "min" else motion
    if patches.min_motion is None:
        moves = measure > patches.relative_motion * motion.mean(axis=(1, 2), keepdims=True)
    else:
        moves = measure >= patches.min_motion * white**2
    planes = [mean[..., channel::depth] for channel in range(depth)]
    color = np.stack([pool(p, (rows, columns), (down, across))[moves] for p in planes], axis=1)
    detail = np.maximum(pool(mean**2, *area)[moves] - np.mean(color**2, axis=1), 0)

    places = np.argwhere(moves)
    windows, corners = places[:, 0], places * patches.step
    peaks = sliding_window_view(frame_peaks(video, white), length)[::stride].max(axis=1)
    middles = sliding_window_view(block.times, length)[::stride].mean(axis=1)
    floors = patches.contrast_floor * np.where(peaks > 0, peaks, 1)

    frame_stride, row_stride = video.shape[1] * video.shape[2], video.shape[2]
    channels = np.arange(rows)[:, None] * row_stride + np.arange(columns * depth)
    sequences = Sequences(
        buffer=video,
        offsets=corners @ (frame_stride, row_stride, depth) * video.itemsize,
        lengths=np.full(len(corners), length),
        channels=channels.ravel() * video.itemsize,
        frame_stride=frame_stride * video.itemsize,
        scale=1 / white,
        center=patches.normalize is not None,
        contrast_floors=floors[windows] if patches.normalize == "contrast" else None,
    )
    corners[:, 0] += start
    return PatchBlock(
        sequences,
        corners,
        middles[windows],
        motion[moves] / white**2,
        color / white,
        detail / white**2,
        float(peaks.max()),
        float(middles[-1]),
    )
