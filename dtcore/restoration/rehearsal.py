"""The rehearsal: learning a video's background from all over it, before any frame is judged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from dtcore.monitoring.background_model import as_planes
from dtcore.monitoring.background_regions import box_blur, grown
from dtcore.restoration.settings import OcclusionSettings
from dtcore.support.checks import Array


@dataclass
class Shrinker:
    """Makes the background model's planes of frames, on a scale that the first frame sets."""

    factor: int
    threads: int
    offset: float = 0
    unit: float = 0  # until a frame is not black, since black is the same in any unit

    def __call__(self, frame: Array) -> Array:
        if not self.unit:
            low, high = float(frame.min()), float(frame.max())
            # A large offset would take up all of float32's digits.
            self.offset = low if abs(low) > 100 * (high - low) > 0 else 0
            self.unit = max(high - self.offset, self.offset - low)
        pixels = frame - np.float64(self.offset) if self.offset else frame
        return as_planes(pixels, self.factor, self.unit, self.threads)


def first_look(
    frames: Iterator[Array], shrink: Shrinker, settings: OcclusionSettings
) -> tuple[list[Array], list[Array]]:
    """The planes of evenly spread frames, and of the first few."""
    samples: list[Array] = []
    opening, stride = [], 1
    for t, frame in enumerate(frames):
        if t % stride == 0:
            samples.append(shrink(frame))
        if t < settings.opening:
            opening.append(samples[-1])
        if len(samples) > settings.samples:
            samples, stride = samples[::2], 2 * stride
    return samples, opening


def without_visitors(samples: list[Array], settings: OcclusionSettings) -> Iterator[Array]:
    """The samples in random order, with each visitor painted over from the sample before.

    A visitor stands out from its place's median for one stretch of time, as a passing boat does.
    What stands out there again and again, such as a flame or a lamp, is kept.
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
