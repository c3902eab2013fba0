"""Frames from all over a video, from which its background is learned before any is judged."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from dtcore.monitoring.background_model import as_planes, peak
from dtcore.monitoring.background_regions import box_blur, grown
from dtcore.restoration.settings import OcclusionSettings
from dtcore.support.checks import Array


def first_look(
    frames: Iterator[Array], factor: int, threads: int, settings: OcclusionSettings
) -> tuple[list[Array], list[Array], float]:
    """The planes of evenly spread frames and of the first few, and the unit that they are in."""
    samples: list[Array] = []
    opening, stride, unit = [], 1, 0.0
    for t, frame in enumerate(frames):
        if t % stride and t >= settings.opening:
            continue
        unit = unit or peak(frame)  # black frames are the same in any unit
        planes = as_planes(frame, factor, unit, threads)
        if t < settings.opening:
            opening.append(planes)
        samples.append(planes)
        if len(samples) > settings.samples:
            samples, stride = samples[::2], 2 * stride
    return samples, opening, unit


def without_visitors(samples: list[Array], settings: OcclusionSettings) -> Iterator[Array]:
    """The samples in random order, with what stands out in them taken from the one before.

    What stands out in one place again and again, such as a flame or a lamp, is kept.
    """
    deviations = np.array([[box_blur(plane, 1) for plane in planes] for planes in samples])
    deviations = np.abs(deviations - np.median(deviations, axis=0))
    cleaned = np.median(samples, axis=0)
    spread = np.median(deviations, axis=0) + (settings.least_spread * cleaned[0].std() or 1e-6)
    is_far = np.array(
        [box_blur(np.any(each > settings.outlier * spread, axis=0), 1) > 0.7 for each in deviations]
    )
    in_time = np.pad(np.ones((3, 1, 1)), ((0, 0), (1, 1), (1, 1)))
    visits, _ = ndimage.label(is_far, in_time)
    is_visitor = is_far & (np.bincount(visits.ravel())[visits] > settings.visit * is_far.sum(0))
    for i in np.random.default_rng(0).permutation(len(samples)):
        cleaned = np.where(grown(is_visitor[i], settings.rim), cleaned, samples[i])
        yield cleaned
