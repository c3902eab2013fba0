"""Finding what covers a place for only a frame or two: dirt, a dropout, a bird near the lens.

The background model knows how a place usually looks, but the frames just before and after know how
it looked at that moment. So a cell's *residual* is its distance from its median over five frames.
Compact regions of large residuals are candidates. A flame or a splash fades into its surroundings,
whereas an occluder has a hard outline and comes or goes at once. A candidate's *leak* is the share
of its residual that remains just outside it, in space and in time. An occluder has almost none.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dtcore.monitoring.background_regions import box_blur, closed, grown
from dtcore.restoration.lamps import is_blinking
from dtcore.restoration.masks import Box
from dtcore.restoration.settings import FlashSettings
from dtcore.support.checks import Array

_REACH = 2  # frames to each side, in the median


class Flash(NamedTuple):
    time: int
    box: Box
    mask: Array  # within the box
    leak: float  # over the most that is allowed


class FlashFinder:
    """Takes a video's frames as planes (3, h, w), and judges them a window at a time."""

    def __init__(self, width: int, settings: FlashSettings) -> None:
        self._width, self._settings = width, settings
        self._planes: list[Array] = []
        self._start = self._n_judged = 0  # the number of the first of the planes, and of the next

    def add(self, planes: Array) -> list[Flash]:
        self._planes.append(planes)
        if len(self._planes) < self._settings.window * 3 // 2:
            return []
        # Half a window stays, so that the last one is long enough to show what is usual.
        flashes = self._judge(self._start + len(self._planes) - _REACH)
        del self._planes[: self._settings.window]
        self._start += self._settings.window
        return flashes

    def finish(self) -> list[Flash]:
        return self._judge(self._start + len(self._planes))

    def _judge(self, stop: int) -> list[Flash]:
        start, self._n_judged = self._n_judged, stop
        found = _flashes(self._planes, self._width, self._settings)
        timed = (flash._replace(time=flash.time + self._start) for flash in found)
        return [flash for flash in timed if start <= flash.time < stop]


def _flashes(planes: list[Array], width: int, settings: FlashSettings) -> Iterator[Flash]:
    padded = [*planes[_REACH:0:-1], *planes, *planes[-2 : -2 - _REACH : -1]]
    residuals = np.array(
        [_distance(now, _median(*padded[t : t + 5])) for t, now in enumerate(planes)]
    )
    usual = _usual_step(planes, settings)
    for multiple, most_leak in settings.thresholds:
        candidates = [
            Flash(t, box, mask, _leak(residuals, t, box, mask) / most_leak)
            for t, residual in enumerate(residuals)
            for box, mask in _regions(residual / (multiple * usual), width)
        ]
        # Where most candidates leak, the scene itself makes such regions, so the test is stricter.
        rejections = np.zeros(usual.shape)
        for _, box, mask, leak in candidates:
            rejections[box] += np.sign(leak - 1) * mask
        found = [
            flash
            for flash in candidates
            if flash.leak < (settings.busy if rejections[flash.box][flash.mask].mean() > 0 else 1)
        ]
        centres = [np.argwhere(f.mask).mean(0) + [side.start for side in f.box] for f in found]
        is_lamp = is_blinking([flash.time for flash in found], centres)
        yield from (flash for flash, blinks in zip(found, is_lamp, strict=True) if not blinks)


def _distance(planes: Array, others: Array) -> Array:
    return np.sqrt(np.square(planes - others).sum(0))


def _median(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    """Of five arrays. The least and the greatest of the first four cannot be it."""
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), e))


def _usual_step(planes: list[Array], settings: FlashSettings) -> Array:
    """A step between frames that each cell seldom exceeds.

    It is raised where a cell is much stiller than the rest, and where most cells see rare, large
    events, as in rain. In a still scene it is kept above the flicker of a codec.
    """
    steps = np.stack(list(map(_distance, planes[1:], planes[:-1])), -1)
    ranks = np.round(np.multiply([settings.often, settings.rarely], len(planes) - 2)).astype(int)
    often, rarely = np.sort(steps)[..., ranks].transpose(2, 0, 1)
    least = max(np.sqrt(np.mean(often**2)) / 2, np.quantile(rarely, 0.25) / 1.6)
    contrast = np.median([each[0].std() for each in planes[::8]])
    return np.maximum(often, max(least, settings.least_step * contrast) or steps.max() / 100 or 1)


def _regions(score: Array, width: int) -> Iterator[tuple[Box, Array]]:
    """Regions of at least this `width` where the score is above 1, each in a box with a margin."""
    if np.count_nonzero(score > 1) < width**2 / 2:
        return
    seeds = box_blur(score > 1, 1) > 0.7
    if np.count_nonzero(seeds) < width**2 / 4:
        return
    mask = ndimage.binary_opening(seeds, np.ones((2, 2)))
    for _ in range(2):
        mask |= grown(mask, 1) & (score > 2 / 3)
    labels, _ = ndimage.label(closed(mask), np.ones((3, 3)))
    wide = set(labels[ndimage.minimum_filter(labels, width) > 0].tolist())
    for label, tight in enumerate(ndimage.find_objects(labels), 1):
        if label in wide:
            box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in tight)
            yield box, labels[box] == label


def _leak(residuals: Array, t: int, box: Box, mask: Array) -> float:
    inside = residuals[t][box][mask].mean()
    ring = ndimage.binary_dilation(mask) & ~mask
    around = residuals[t][box][ring].mean() if ring.any() else inside
    beside = [residuals[u][box][mask].mean() for u in (t - 1, t + 1) if 0 <= u < len(residuals)]
    return float((around + min(beside)) / inside)
