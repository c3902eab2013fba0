"""Cutting a video into spatiotemporal patches, each of which is a sequence.

The frames that patches share are a *window*. Everything about a patch depends on its own window
alone, so it makes no difference how a video is cut into blocks for reading.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import numpy as np

from dtcore._native import patches_core
from dtcore.support.checks import Array, check_choice, check_float, check_int
from dtcore.support.resources import require_memory
from dtcore.video.patch_block import Cut, PatchBlock, Pixels
from dtcore.video.source import VideoLike, open_video
from dtcore.video.stream import FrameStream
from dtcore.video.windows import Windower, Windows

# These bound the memory of a block, and change no result.
_BLOCK_PATCHES = 1 << 14
_BLOCK_FRAMES = 256
_BLOCK_VALUES = 1 << 23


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
        Contrast normalisation does not amplify changes below this share of the level, since they
        are noise.
    level : {"robust", "peak"}, default="robust"
        What counts as full brightness in the patch's frames. "peak" is their brightest value.
        "robust" is the brightest 2x2 square over time, which a stuck pixel cannot raise.
    gray : bool, default=False
        Whether colour frames are made grey.
    time_factor : int, default=1
        Each run of this many frames is first averaged into one, which suits slow motion.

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
    level: Literal["robust", "peak"] = "robust"
    gray: bool = False
    time_factor: int = 1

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
        check_choice(self.level, "level", ("robust", "peak"))
        check_int(self.time_factor, "time_factor")
        check_choice(self.gray, "gray", (True, False))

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
            in the video as shrunk to `max_side` and by `time_factor`.
        """
        patches, positions = np.empty(0), list[Array]()
        with open_video(video, n_jobs=n_jobs).open(max_side=self.max_side) as stream:
            for (block,) in patch_blocks([Scale(self)], stream):
                Y, n_old = block.sequences, len(patches)
                shape = n_old + len(Y), self.size[0], Y.m
                work = f"Extracting the patches of {stream.name}"
                require_memory(8.0 * math.prod(shape), work, "raise step")
                frames = Y.frames(single=Y.buffer.dtype != np.float64, threads=stream.threads)
                # It grows in place, since joining the blocks at the end would hold them twice.
                patches = patches.astype(frames.dtype, copy=False)
                patches.resize(shape, refcheck=False)
                patches[n_old:] = frames.reshape(len(Y), *shape[1:])
                positions.append(block.positions)
        return (patches, np.concatenate(positions)) if return_positions else patches


@dataclass(frozen=True)
class PatchBudget:
    """About how many patches are drawn from each window, and which.

    Window w gets `first * half_life / (half_life + w)`, or `least` if that is more. A short clip is
    thus sampled well, and a long one costs little more than decoding it. The budget does not depend
    on the clip's length, which a live stream does not know.

    A patch counts, and is drawn, in proportion to its temporal variance to `motion_power`.
    """

    first: float
    half_life: float
    least: float
    motion_power: float = 0.0


class Scale(NamedTuple):
    """One way to take patches from a stream. Without a budget, every moving patch is taken.

    Frames that are larger than the patches' `max_side` are shrunk by the nearest whole factor.
    """

    patches: PatchExtractor
    budget: PatchBudget | None = None

    def factor(self, frame_shape: tuple[int, ...]) -> int:
        (height, width), (_, rows, columns) = frame_shape[:2], self.patches.size
        wanted = round(max(height, width) / (self.patches.max_side or np.inf))
        return max(min(wanted, height // rows, width // columns), 1)


def patch_blocks(
    scales: Sequence[Scale], stream: FrameStream, n_frames: int | None = None
) -> Iterator[list[PatchBlock]]:
    """A block for each scale, in order of time and in constant memory.

    A block may be empty. A video that has no patch at the first scale is refused. `n_frames` are
    read at a time: by default many, which is quickest, but keeps a live stream's answers waiting.
    """
    (length, rows, columns), (stride, down, across) = scales[0].patches.size, scales[0].patches.step
    height, width = stream.frame_shape[:2]
    if height < rows or width < columns:
        raise ValueError(
            f"{stream.name} is {height}x{width} pixels, smaller than a {rows}x{columns} patch; "
            "use a smaller patch size, or shrink the frames less"
        )
    per_window = min(height * width / (down * across), (scales[0].budget or _EVERY_PATCH).first)
    many = min(stride * (_BLOCK_PATCHES // per_window or 1), _BLOCK_FRAMES)
    many = min(many, _BLOCK_VALUES // math.prod(stream.frame_shape) or 1)
    timings = [(p.size[0], p.step[0], p.time_factor) for p, _ in scales]
    windowers, found = {timing: Windower(*timing, stream.white) for timing in timings}, False
    for frames in stream.blocks(n_frames or int(many)):
        windows = {timing: windower.feed(frames) for timing, windower in windowers.items()}
        if any(len(each.times) for each in windows.values()):
            blocks = list(map(cut_patches, scales, map(windows.__getitem__, timings)))
            found |= len(blocks[0]) > 0
            yield blocks
    if stream.n_read < (needed := length * scales[0].patches.time_factor):
        raise ValueError(
            f"{stream.name} has {stream.n_read} frames, fewer than the {needed} of a patch; "
            "use a shorter patch size"
        )
    if not found:
        raise ValueError(
            f"{stream.name} has no patch with enough motion; a min_motion of 0 keeps all"
        )


_EVERY_PATCH = PatchBudget(first=np.inf, half_life=1, least=np.inf)


def cut_patches(scale: Scale, windows: Windows) -> PatchBlock:
    """The patches of some windows, at one scale."""
    patches, budget = scale.patches, scale.budget or _EVERY_PATCH
    frames = windows.grey if patches.gray else windows.frames
    if (factor := scale.factor(frames.shape[1:])) > 1:
        frames = patches_core.shrink_frames(frames, factor, False)
    floor = patches.contrast_floor if patches.normalize == "contrast" else None
    corners, middles, *measures = patches_core.select_patches(
        frames,
        factor,
        patches.size,
        patches.step,
        windows.white,
        -1 if patches.min_motion is None else patches.min_motion,
        patches.relative_motion,
        patches.motion == "min",
        patches.level == "robust",
        floor,
        (budget.first, budget.half_life, budget.least, budget.motion_power),
        windows.first,
        patches.max_side or 0,  # so that scales that see the same frames draw apart
    )
    return PatchBlock(
        windows,
        Cut(patches.size, patches.step[0], factor, patches.normalize is not None, floor),
        Pixels(frames, corners, patches.size),
        Pixels(windows.frames, middles, (patches.size[0], 1, 1)),
        corners,
        *measures,
    )
