"""Dividing a video into regions that move differently.

A region is rarely one texture, so the mixture has several components for each. Regions are then
found by k-means on how often each component occurs nearby. A short patch cannot tell slow beats
apart, so there is a mixture for each of several scales of time.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.cluster.vq import kmeans, vq

from dtcore.features.clip_models import ClipModelConfig, learn_clip
from dtcore.features.maps import PatchGrid
from dtcore.features.scoring import PatchScorer, scored_blocks
from dtcore.lds.mixture import Mixture
from dtcore.support.checks import Array, Seed, as_generator, check_int
from dtcore.support.progress import progress_bar
from dtcore.support.resources import require_memory, serial_blas
from dtcore.video.patches import PatchExtractor, patch_blocks
from dtcore.video.reader import VideoReader
from dtcore.video.source import VideoLike, open_video, rereadable
from dtcore.video.stream import FrameStream

PATCHES = PatchExtractor((8, 3, 3), (4, 1, 1), normalize="mean", max_side=128)


@dataclass(frozen=True)
class SegmentationSettings:
    """The constants of segmentation.

    Attributes
    ----------
    components_per_segment, most_spare_components
        The size of each mixture, and the most by which that exceeds the number of regions. Regions
        differ in their blend of components, so many regions can share them.
    most_windows
        Of each scale, if regions do not move. They are spread evenly over a long clip.
    time_factors
        For each scale of time, the frames that are averaged into one.
    longest_patch, longest_moving_patch
        A slow scale is used only if its patches last at most this share of the clip. The second is
        for regions that may move, which long patches would smear.
    inverse_temperature
        For a score per value.
    blur
        How far "nearby" reaches, as a share of the frame.
    n_clustered
        The places that k-means looks at.
    """

    components_per_segment: int = 4
    most_spare_components: int = 24
    most_windows: int = 48
    time_factors: tuple[int, ...] = (1, 3, 9, 27)
    longest_patch: float = 0.7
    longest_moving_patch: float = 0.2
    inverse_temperature: float = 7.0
    blur: float = 1 / 24
    n_clustered: int = 2000

    def n_components(self, n_segments: int) -> int:
        most = n_segments + self.most_spare_components
        return min(self.components_per_segment * n_segments, most)


SETTINGS = SegmentationSettings()


def segment(
    video: VideoLike,
    n_segments: int,
    per_frame: bool = False,
    *,
    patches: PatchExtractor = PATCHES,
    n_states: int = 5,
    reader: VideoReader | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool | None = None,
) -> Array:
    """Divide a video into regions that move differently. It needs no training.

    Parameters
    ----------
    video : path, Video, array or iterator of frames
        One clip.
    n_segments : int
        The number of regions.
    per_frame : bool, default=False
        Whether regions may move.
    patches : PatchExtractor, optional
        By default 8 frames of 3x3 pixels less their temporal mean, in frames of at most 128 pixels.
    n_states : int, default=5
        States of each texture.
    reader : VideoReader, optional
        How to read a path. By default in grey.
    n_jobs : int, optional
        Threads. By default every core that the process may use.
    random_state : int, Generator or RandomState, optional
        Makes the result repeatable.
    progress : bool, optional
        Whether to show a progress bar. By default, only on a terminal.

    Returns
    -------
    array of int, of shape (H, W), or (T, H, W) with `per_frame`
        Labels from 0, the largest region, to `n_segments - 1`, at the video's own size.

    Examples
    --------
    >>> clip, _ = dtcore.datasets.make_composite(["water", "rain"], size=(48, 64), random_state=0)
    >>> dtcore.segment(clip, 2).shape
    (48, 64)
    """
    n_segments, rng = check_int(n_segments, "n_segments"), as_generator(random_state)
    patches = replace(patches, min_motion=0)  # stillness is a region too
    source = open_video(rereadable(video), reader, n_jobs=n_jobs)
    n_components, seed = SETTINGS.n_components(n_segments), int(rng.integers(2**31))
    scales = [replace(patches, time_factor=k * patches.time_factor) for k in SETTINGS.time_factors]
    configs = [ClipModelConfig.of(each, n_components, n_states, seed) for each in scales]
    with serial_blas, progress_bar("Segmenting", None, progress) as advance:
        with source.open(max_side=patches.max_side) as stream:
            blocks = patch_blocks([config.scale for config in configs], stream)
            mixtures = learn_clip(configs, blocks, stream.threads).mixtures
        longest = SETTINGS.longest_moving_patch if per_frame else SETTINGS.longest_patch
        scorers = [
            PatchScorer(
                each if per_frame else _thinned(each, stream.n_read),
                Mixture.from_stack(*mixture),
                inverse_temperature=SETTINGS.inverse_temperature / (each.size[0] * mixture.stack.m),
            )
            for each, mixture in zip(scales, mixtures, strict=True)
            if mixture and (each is scales[0] or _span(each) <= longest * stream.n_read)
        ]
        grid = PatchGrid(patches, stream.frame_shape)
        if per_frame:
            each = 3.0 * np.prod(stream.full_size) + 2.0 * n_components * np.prod(grid.shape)
            require_memory(
                each * stream.n_read, f"Segmenting each frame of {source.name}", "read less of it"
            )

        with source.open(max_side=patches.max_side) as stream:
            usage = _usage(scorers, stream, grid, per_frame, advance)
        # Each window of the finest scale takes the nearest of every slower one.
        middles = np.arange(len(usage[0])) * _stride(patches) + (_span(patches) - 1) / 2
        nearest = [
            _nearest(middles, s.patches, len(u)) for u, s in zip(usage, scorers, strict=True)
        ]
        scores = _regions(usage, np.transpose(nearest), n_segments, rng)
        labels = np.array([_best(grid.to_pixels(s, stream.full_size)) for s in scores])
    return (
        labels[_nearest(np.arange(stream.n_read), patches, len(labels))] if per_frame else labels[0]
    )


def _thinned(patches: PatchExtractor, n_frames: int) -> PatchExtractor:
    """The patches at the longer step in time, if any, that leaves a clip few enough windows."""
    step = math.ceil(n_frames / patches.time_factor / SETTINGS.most_windows)
    return replace(patches, step=(max(step, patches.step[0]), *patches.step[1:]))


def _usage(
    scorers: list[PatchScorer],
    stream: FrameStream,
    grid: PatchGrid,
    per_window: bool,
    advance: Callable[[], None],
) -> list[list[Array]]:
    """For each scale and window, the root of each component's share nearby: (K, rows, columns).

    Without `per_window`, the whole clip counts as one window.
    """
    totals, moves = [list[Array]() for _ in scorers], False
    for blocks in scored_blocks(scorers, stream):
        for windows, block in zip(totals, blocks, strict=True):
            # Every patch is kept, so each window has one at every place, in order.
            shares = block.responsibilities.reshape(-1, *grid.shape, block.scores.shape[1])
            windows += list(shares)
            if not per_window and windows:
                windows[:] = [reduce(np.add, windows)]
        moves |= any(block.patches.motion.any() for block in blocks)
        advance()
    if not moves:
        raise ValueError(f"{stream.name} has no motion to segment")
    for windows in totals:
        for t, shares in enumerate(_smoothed(windows)):
            windows[t] = np.sqrt(grid.blur(np.moveaxis(shares, -1, 0), SETTINGS.blur))
    return totals


def _smoothed(windows: list[Array], reach: int = 3) -> Iterator[Array]:
    """Each window's shares under a Gaussian over time. Those given so far may be replaced."""
    before = deque[Array](maxlen=reach)
    for t, window in enumerate(windows):
        near = [*before, *windows[t : t + reach + 1]]
        weights = np.exp(-((np.arange(len(near), dtype="f4") - len(before)) ** 2) / 2)
        shares = np.tensordot(weights, near, 1)
        before.append(window)
        yield shares / np.einsum("...k->...", shares)[..., None]


def _regions(
    usage: list[list[Array]], windows: Array, n_segments: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Each region's score at each place and moment. `windows` is (moments, scales)."""

    def at(moment: int, *place: int) -> Array:
        return np.concatenate(
            [u[w][:, *place] for u, w in zip(usage, windows[moment], strict=True)]
        )

    sizes = len(windows), *usage[0][0].shape[1:]
    places = np.transpose([rng.integers(n, size=SETTINGS.n_clustered) for n in sizes])
    sample = np.array([at(*place) for place in places])
    centres, _ = kmeans(sample, min(n_segments, len(sample)), iter=10, rng=rng)
    centres = centres[np.argsort(-np.bincount(vq(sample, centres)[0]), kind="stable")]
    for moment in range(len(windows)):
        yield np.tensordot(centres, at(moment), 1) - np.sum(centres**2, axis=1)[:, None, None] / 2


def _best(scores: Array) -> Array:
    """`argmax` over the first axis, without the transposed copy that NumPy would make."""
    labels, top = np.zeros(scores.shape[1:], "i2"), scores.max(axis=0)
    for k in range(len(scores) - 1, -1, -1):
        labels[scores[k] == top] = k
    return labels


def _span(patches: PatchExtractor) -> int:
    return patches.size[0] * patches.time_factor


def _stride(patches: PatchExtractor) -> int:
    return patches.step[0] * patches.time_factor


def _nearest(frames: Array, patches: PatchExtractor, n_windows: int) -> Array:
    """The window whose middle is nearest to each of some frames."""
    windows = np.rint((frames - (_span(patches) - 1) / 2) / _stride(patches))
    return np.clip(windows, 0, n_windows - 1).astype(int)
