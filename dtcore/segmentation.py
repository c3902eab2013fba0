"""Dividing a video into regions that move differently.

A region is rarely one texture, so the mixture has several components for each. Regions are then
found by k-means on how often each component occurs nearby.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from dtcore.lds.mixture import Mixture
from dtcore.recognition.maps import PatchGrid
from dtcore.recognition.video_mixtures import Recipe
from dtcore.support.checks import Array, Seed, as_generator, check_int
from dtcore.support.progress import progress_bar
from dtcore.support.resources import require_memory, serial_blas, thread_count
from dtcore.video.patches import PatchBlock, PatchExtractor
from dtcore.video.reader import VideoReader
from dtcore.video.source import VideoLike, open_video

PATCHES = PatchExtractor((8, 3, 3), (4, 1, 1), normalize="mean", max_side=128)
_COMPONENTS_PER_SEGMENT = 4
_SHARPNESS = 7.0  # times a score per value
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
    """Labels (H, W) from 0, the largest region, to `n_segments - 1`; (T, H, W) with `per_frame`."""
    n_segments, threads = check_int(n_segments, "n_segments"), thread_count(n_jobs)
    patches = replace(patches, min_motion=0)  # stillness is a region too
    shape, rng = open_video(video, reader).frame_shape[:2], as_generator(random_state)
    source = open_video(video, reader, max_side=patches.max_side, n_jobs=threads)
    grid, n_components = (
        PatchGrid(patches, source.frame_shape),
        _COMPONENTS_PER_SEGMENT * n_segments,
    )
    recipe = Recipe(patches, n_components, n_states, int(rng.integers(2**31)))
    if per_frame:
        each = 3.0 * np.prod(shape) + 4.0 * n_components * np.prod(grid.shape)
        work = f"Segmenting each frame of {source.name}"
        require_memory(each * (source.n_frames or 0), work, "read less of it, with stop or size")
    with serial_blas, progress_bar("Segmenting", None, progress) as advance:
        mixture = recipe.learn(source, threads).mixture
        windows: list[Array] = []
        moves = False
        for block in patches.blocks(source):
            windows += _usage(block, patches, grid, mixture, threads)
            windows = windows if per_frame else [np.sum(windows, axis=0)]
            moves |= bool(block.motion.any())
            advance()
        if not moves:
            raise ValueError(f"{source.name} has no motion to segment")
        votes = _regions(gaussian_filter1d(np.array(windows), 1.0, axis=0), grid, n_segments, rng)
        labels = np.array([grid.to_pixels(each, shape).argmax(axis=0) for each in votes], np.int16)
    if not per_frame:
        return labels[0]
    nearest = np.rint(
        (np.arange(sum(map(len, source.blocks(64)))) - (patches.size[0] - 1) / 2) / patches.step[0]
    )
    return labels[np.clip(nearest, 0, len(labels) - 1).astype(int)]


def _usage(
    block: PatchBlock, patches: PatchExtractor, grid: PatchGrid, mixture: Mixture, threads: int
) -> Iterator[Array]:
    """For each window of time, each component's share of each place."""
    Y = block.sequences
    scores = mixture.scores(Y, threads, contenders_only=True)
    shares = softmax(scores * (_SHARPNESS / (patches.size[0] * Y.m)), axis=1)
    cuts = np.flatnonzero(np.diff(block.positions[:, 0])) + 1
    for positions, part in zip(
        np.split(block.positions, cuts), np.split(shares, cuts), strict=True
    ):
        yield grid.total(positions, part).astype(np.float32)


def _regions(usage: Array, grid: PatchGrid, n_segments: int, rng: np.random.Generator) -> Array:
    """From usage (windows, components, rows, columns), each region's score at each place."""
    nearby = np.moveaxis(np.sqrt(grid.blur(usage / usage.sum(axis=1, keepdims=True), _BLUR)), 1, -1)
    sample = nearby[tuple(rng.integers(length, size=_CLUSTERED) for length in nearby.shape[:3])]
    centres, _ = kmeans(sample, min(n_segments, len(sample)), iter=10, rng=rng)
    centres = centres[np.argsort(-np.bincount(vq(sample, centres)[0]), kind="stable")]
    return np.moveaxis(nearby @ centres.T - np.sum(centres**2, axis=1) / 2, -1, 1)
