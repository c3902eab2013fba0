"""Dividing a video into regions that move differently.

A region is rarely one texture, so the mixture has several components for each. Regions are then
found by k-means on how often each component occurs nearby.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.ndimage import gaussian_filter1d

from dtcore.features.clip_models import ClipModelConfig
from dtcore.features.maps import PatchGrid
from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.support.checks import Array, Seed, as_generator, check_int
from dtcore.support.progress import progress_bar
from dtcore.support.resources import require_memory, serial_blas
from dtcore.video.patches import PatchExtractor
from dtcore.video.reader import VideoReader
from dtcore.video.source import VideoLike, open_video, rereadable

PATCHES = PatchExtractor((8, 3, 3), (4, 1, 1), normalize="mean", max_side=128)
_COMPONENTS_PER_SEGMENT = 4
_INVERSE_TEMPERATURE = 7.0  # for a score per value
_BLUR = 1 / 18  # of the frame
_CLUSTERED = 2000  # places that k-means looks at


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
    n_components = _COMPONENTS_PER_SEGMENT * n_segments
    config = ClipModelConfig.of(patches, n_components, n_states, int(rng.integers(2**31)))
    with serial_blas, progress_bar("Segmenting", None, progress) as advance:
        with source.open(max_side=patches.max_side) as stream:
            grid = PatchGrid(patches, stream.frame_shape)
            if per_frame:
                each = 3.0 * np.prod(stream.full_size) + 4.0 * n_components * np.prod(grid.shape)
                work = f"Segmenting each frame of {source.name}"
                source.check_length(
                    stream, lambda n: require_memory(each * n, work, "read less of it")
                )
            mixture = config.learn(stream).mixture

        n_values = patches.size[0] * mixture.stack.m
        scorer = PatchScorer(patches, mixture, inverse_temperature=_INVERSE_TEMPERATURE / n_values)
        windows, moves = list[Array](), False
        with source.open(max_side=patches.max_side) as stream:
            for block in scorer.blocks(stream):
                windows += _usage(block, grid)
                windows = windows if per_frame else [np.sum(windows, axis=0)]
                moves |= bool(block.patches.motion.any())
                advance()
        if not moves:
            raise ValueError(f"{source.name} has no motion to segment")
        scores = _regions(gaussian_filter1d(np.array(windows), 1.0, axis=0), grid, n_segments, rng)
        labels = np.array(
            [grid.to_pixels(s, stream.full_size).argmax(axis=0) for s in scores], "i2"
        )
    if not per_frame:
        return labels[0]
    nearest = np.rint((np.arange(stream.n_read) - (patches.size[0] - 1) / 2) / patches.step[0])
    return labels[np.clip(nearest, 0, len(labels) - 1).astype(int)]


def _usage(block: ScoredPatches, grid: PatchGrid) -> Iterator[Array]:
    """For each window of time, each component's responsibility for each place."""
    positions = block.patches.positions
    cuts = np.flatnonzero(np.diff(positions[:, 0])) + 1
    for window in zip(
        np.split(positions, cuts), np.split(block.responsibilities, cuts), strict=True
    ):
        yield grid.total(*window).astype(np.float32)


def _regions(usage: Array, grid: PatchGrid, n_segments: int, rng: np.random.Generator) -> Array:
    """From usage (windows, components, rows, columns), each region's score at each place."""
    nearby = np.moveaxis(np.sqrt(grid.blur(usage / usage.sum(axis=1, keepdims=True), _BLUR)), 1, -1)
    sample = nearby[tuple(rng.integers(length, size=_CLUSTERED) for length in nearby.shape[:3])]
    centres, _ = kmeans(sample, min(n_segments, len(sample)), iter=10, rng=rng)
    centres = centres[np.argsort(-np.bincount(vq(sample, centres)[0]), kind="stable")]
    return np.moveaxis(nearby @ centres.T - np.sum(centres**2, axis=1) / 2, -1, 1)
