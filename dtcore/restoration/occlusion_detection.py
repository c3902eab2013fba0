"""Occlusion detection: finding what does not belong to a dynamic texture.

A learned model is a poor judge of that: it learns an occluder that it is trained on, and it rejects
a rare flame or a passing lorry that it is not. So the test uses a pixel's *residual*, its distance
from that pixel's values at other times. Candidates are regions whose residual is larger than is
usual there, and each is then judged as a whole.

What belongs to the scene fades into its surroundings, whereas an occluder has a sharp outline and
appears or vanishes at once. A region's *leakage* is the fraction of its residual that remains just
outside it, in space and in time. An occluder has almost none.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dtcore.restoration.settings import OCCLUSION_SETTINGS
from dtcore.support.checks import Array

_SQUARE = np.ones((3, 3, 1), bool)
_CROSS = ndimage.generate_binary_structure(2, 1)[..., None]

_Box = tuple[slice, ...]


def _color_norm(differences: Array) -> Array:
    """(channels, ...) to the length of each difference in colour."""
    return np.sqrt(np.einsum("c...,c...->...", differences, differences))


def _median_residual(volumes: Array, box: _Box) -> Array:
    """Residuals from the median of five frames, which ignores what stays for one or two."""
    first = max(box[2].start - 2, 0)
    part = volumes[:, box[0], box[1], first : box[2].stop + 2]
    residual = _color_norm(part - ndimage.median_filter(part, 5, mode="mirror", axes=[3]))
    return residual[..., box[2].start - first : box[2].stop - first]


def _background_residual(volumes: Array, box: _Box) -> Array:
    """Distances to the nearest colour that each pixel has for a fifth of the clip."""
    part, n_frames = volumes[:, box[0], box[1]], volumes.shape[3]
    history = part[..., None, np.linspace(0, n_frames - 1, min(n_frames, 32)).astype(int)]
    rank = history.shape[-1] // 5
    rows = (
        _color_norm(part[:, row, :, box[2], None] - history[:, row]) for row in range(part.shape[1])
    )
    return np.stack([np.sort(distances)[..., rank].copy() for distances in rows])


class _Detector(NamedTuple):
    residual: Callable[[Array, _Box], Array]
    lasting: bool  # whether a region extends through time
    max_leakage: float


_DETECTORS = (
    _Detector(_median_residual, False, OCCLUSION_SETTINGS.max_brief_leakage),
    _Detector(_background_residual, True, OCCLUSION_SETTINGS.max_lasting_leakage),
)


def find_occlusions(volumes: Array, cell: int) -> Array:
    """The mask, (H, W, T), of occluders at least three cells of `cell` pixels across."""
    coarse = volumes
    for axis in (1, 2):
        starts = np.arange(0, volumes.shape[axis], cell)
        widths = np.diff(starts, append=volumes.shape[axis]).reshape(-1, *[1] * (3 - axis))
        coarse = np.add.reduceat(coarse, starts, axis) / widths.astype(np.float32)
    mask = np.zeros(volumes.shape[1:], bool)
    for detector in _DETECTORS:
        for box, region in _regions(coarse, detector):
            box = (*(slice(side.start * cell, side.stop * cell) for side in box[:2]), box[2])
            mask[box] |= (
                region if cell == 1 else _outline(detector.residual(volumes, box), region, cell)
            )
    return mask


def _regions(volumes: Array, detector: _Detector) -> Iterator[tuple[_Box, Array]]:
    """Each occluder, as a box with a margin and a mask within it."""
    residual = detector.residual(volumes, tuple(slice(0, n) for n in volumes.shape[1:]))
    usual = _usual_residual(residual if detector.lasting else _color_norm(np.diff(volumes)))
    for level, tolerance in OCCLUSION_SETTINGS.thresholds:
        judged, rejections = [], np.zeros(usual.shape)
        for box, region in _candidates(residual / (level * usual), detector.lasting):
            leakage = _leakage(residual[box], region) / (tolerance * detector.max_leakage)
            rejections[box[:2]] += np.sign(leakage - 1) * region.any(2, keepdims=True)
            judged.append((box, region, leakage))
        # Where most candidates were rejected, the scene itself makes such regions, so the test is
        # stricter there.
        for box, region, leakage in judged:
            busy = rejections[box[:2]][region.any(2)].mean() > 0
            if leakage < (OCCLUSION_SETTINGS.busy_scene_factor if busy else 1):
                yield box, region


def _usual_residual(sizes: Array) -> Array:
    """A residual that each pixel seldom exceeds, (H, W, 1).

    It is raised where a pixel is much stiller than the rest, and where most pixels see rare, large
    events, as in rain.
    """
    often, rarely = np.quantile(sizes, (0.85, 0.98), 2, keepdims=True)
    least = max(np.sqrt(np.mean(often**2)) / 2, np.quantile(rarely, 0.25) / 1.6, 1e-3)
    return np.maximum(often, least)


def _candidates(score: Array, lasting: bool) -> Iterator[tuple[_Box, Array]]:
    """Compact regions where the score is above 1."""
    density = ndimage.uniform_filter((score > 1).astype(np.float32), (3, 3, 1))
    mask = ndimage.binary_opening(density > 0.7, _SQUARE[1:, 1:])
    mask = _closed(ndimage.binary_dilation(mask, _SQUARE, 2, mask=score > 2 / 3))
    labels, _ = ndimage.label(mask, None if lasting else np.pad(_SQUARE, ((0, 0), (0, 0), (1, 1))))
    for label, tight in enumerate(ndimage.find_objects(labels), 1):
        if lasting == (tight[2].stop - tight[2].start > 2):
            box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in tight)
            yield box, labels[box] == label


def _leakage(residual: Array, region: Array) -> float:
    """The fraction of a region's residual left around it, plus that which came or went slowly."""
    ring = ndimage.binary_dilation(region, _CROSS) & ~region
    around = residual[ring].mean() / residual[region].mean() if ring.any() else 0
    totals = residual.sum((0, 1), where=region)
    times = np.flatnonzero(region.any((0, 1)))
    jumps = [
        totals[t] - residual[region[..., t], beyond].sum()
        for t, beyond in ((times[0], times[0] - 1), (times[-1], times[-1] + 1))
        if 0 <= beyond < len(totals)
    ]
    return around + max(0, 1 - max(jumps, default=0) / np.quantile(totals[times], 0.75))


def _outline(residual: Array, region: Array, cell: int) -> Array:
    """Refines a region from cells to pixels: its core, plus large residuals near its edge."""

    def pixels(cells: Array) -> Array:
        return cells.repeat(cell, 0).repeat(cell, 1)[: residual.shape[0], : residual.shape[1]]

    large = residual > OCCLUSION_SETTINGS.outline_fraction * np.median(residual[pixels(region)])
    large = ndimage.binary_opening(_closed(large), _SQUARE)
    core = pixels(ndimage.binary_erosion(region, _SQUARE, border_value=1))
    reach = pixels(ndimage.binary_dilation(region, _SQUARE))
    joined = ndimage.binary_propagation(large & pixels(region), _CROSS, mask=large & reach)
    return ndimage.binary_dilation(core | joined, _SQUARE)


def _closed(mask: Array) -> Array:
    """`mask` without gaps of one or two pixels."""
    grown = ndimage.binary_dilation(np.pad(mask, ((1, 1), (1, 1), (0, 0))), _SQUARE)
    return ndimage.binary_erosion(grown, _SQUARE)[1:-1, 1:-1]
