"""Finding what does not belong to a dynamic texture.

A learned model is a poor judge of that: it learns an occluder that it is trained on, and it
rejects a rare flame or a passing lorry that it is not. So candidates are regions that depart from
their pixels' other values by more than is usual there, and each is then judged as a whole. What
belongs to the scene grows out of its surroundings. An occluder has an outline, and comes or goes
at once, so just outside it, in space and in time, almost nothing is left of the departure.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dtcore.support.checks import Array

_SQUARE = np.ones((3, 3, 1), bool)
_CROSS = ndimage.generate_binary_structure(2, 1)[..., None]
# Multiples of a pixel's usual departure at which regions are drawn, and how much each may leak.
_LEVELS = (1, 0.6), (1.7, 1), (3, 1)
_RIM = 0.3  # of an occluder's typical departure, at which its outline is drawn

_Box = tuple[slice, ...]


def _size(differences: Array) -> Array:
    """(channels, ...) to the length of each difference in colour."""
    return np.sqrt(np.einsum("c...,c...->...", differences, differences))


def _from_neighbours(volumes: Array, box: _Box) -> Array:
    """Departures from the median of five frames, which ignores what stays for one or two."""
    first = max(box[2].start - 2, 0)
    part = volumes[:, box[0], box[1], first : box[2].stop + 2]
    departure = _size(part - ndimage.median_filter(part, 5, mode="mirror", axes=[3]))
    return departure[..., box[2].start - first : box[2].stop - first]


def _from_history(volumes: Array, box: _Box) -> Array:
    """Distances to the nearest colour that each pixel has for a fifth of the clip."""
    part, n_frames = volumes[:, box[0], box[1]], volumes.shape[3]
    history = part[..., None, np.linspace(0, n_frames - 1, min(n_frames, 32)).astype(int)]
    rank = history.shape[-1] // 5
    rows = (_size(part[:, row, :, box[2], None] - history[:, row]) for row in range(part.shape[1]))
    return np.stack([np.sort(distances)[..., rank].copy() for distances in rows])


class _Search(NamedTuple):
    departure: Callable[[Array, _Box], Array]
    lasting: bool  # whether a region extends through time
    leak: float  # the most that may be left outside it


_SEARCHES = _Search(_from_neighbours, False, 0.22), _Search(_from_history, True, 0.5)


def find_occlusions(volumes: Array, cell: int) -> Array:
    """The mask, (H, W, T), of occluders at least three cells of `cell` pixels across."""
    coarse = volumes
    for axis in (1, 2):
        starts = np.arange(0, volumes.shape[axis], cell)
        widths = np.diff(starts, append=volumes.shape[axis]).reshape(-1, *[1] * (3 - axis))
        coarse = np.add.reduceat(coarse, starts, axis) / widths.astype(np.float32)
    mask = np.zeros(volumes.shape[1:], bool)
    for search in _SEARCHES:
        for box, region in _regions(coarse, search):
            box = (*(slice(side.start * cell, side.stop * cell) for side in box[:2]), box[2])
            mask[box] |= (
                region if cell == 1 else _outline(search.departure(volumes, box), region, cell)
            )
    return mask


def _regions(volumes: Array, search: _Search) -> Iterator[tuple[_Box, Array]]:
    """Each occluder, as a box with a margin and a mask within it."""
    departure = search.departure(volumes, tuple(slice(0, n) for n in volumes.shape[1:]))
    usual = _usual(departure if search.lasting else _size(np.diff(volumes)))
    for level, tolerance in _LEVELS:
        judged, natural = [], np.zeros(usual.shape)
        for box, region in _candidates(departure / (level * usual), search.lasting):
            leak = _leak(departure[box], region) / (tolerance * search.leak)
            natural[box[:2]] += np.sign(leak - 1) * region.any(2, keepdims=True)
            judged.append((box, region, leak))
        # Where the scene itself keeps making such regions, only the plainest cases count.
        for box, region, leak in judged:
            if leak < (1 / 3 if natural[box[:2]][region.any(2)].mean() > 0 else 1):
                yield box, region


def _usual(sizes: Array) -> Array:
    """A size that each pixel seldom exceeds, (H, W, 1).

    It is raised where a pixel is much stiller than the rest, and where most pixels see rare, large
    events, as in rain.
    """
    often, rarely = np.quantile(sizes, (0.85, 0.98), 2, keepdims=True)
    least = max(np.sqrt(np.mean(often**2)) / 2, np.quantile(rarely, 0.25) / 1.6, 1e-3)
    return np.maximum(often, least)


def _candidates(score: Array, lasting: bool) -> Iterator[tuple[_Box, Array]]:
    """Compact regions where the score is above 1."""
    share = ndimage.uniform_filter((score > 1).astype(np.float32), (3, 3, 1))
    mask = ndimage.binary_opening(share > 0.7, _SQUARE[1:, 1:])
    mask = _closed(ndimage.binary_dilation(mask, _SQUARE, 2, mask=score > 2 / 3))
    labels, _ = ndimage.label(mask, None if lasting else np.pad(_SQUARE, ((0, 0), (0, 0), (1, 1))))
    for label, tight in enumerate(ndimage.find_objects(labels), 1):
        if lasting == (tight[2].stop - tight[2].start > 2):
            box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in tight)
            yield box, labels[box] == label


def _leak(departure: Array, region: Array) -> float:
    """The share of a region's departure left around it, plus the share that came or went slowly."""
    ring = ndimage.binary_dilation(region, _CROSS) & ~region
    around = departure[ring].mean() / departure[region].mean() if ring.any() else 0
    totals = departure.sum((0, 1), where=region)
    times = np.flatnonzero(region.any((0, 1)))
    jumps = [
        totals[t] - departure[region[..., t], beyond].sum()
        for t, beyond in ((times[0], times[0] - 1), (times[-1], times[-1] + 1))
        if 0 <= beyond < len(totals)
    ]
    return around + max(0, 1 - max(jumps, default=0) / np.quantile(totals[times], 0.75))


def _outline(departure: Array, region: Array, cell: int) -> Array:
    """A region of cells in pixels: its core, and what departs like it within a cell of its edge."""

    def pixels(cells: Array) -> Array:
        return cells.repeat(cell, 0).repeat(cell, 1)[: departure.shape[0], : departure.shape[1]]

    departs = departure > _RIM * np.median(departure[pixels(region)])
    departs = ndimage.binary_opening(_closed(departs), _SQUARE)
    core = pixels(ndimage.binary_erosion(region, _SQUARE, border_value=1))
    reach = pixels(ndimage.binary_dilation(region, _SQUARE))
    joined = ndimage.binary_propagation(departs & pixels(region), _CROSS, mask=departs & reach)
    return ndimage.binary_dilation(core | joined, _SQUARE)


def _closed(mask: Array) -> Array:
    """`mask` without gaps of one or two pixels."""
    grown = ndimage.binary_dilation(np.pad(mask, ((1, 1), (1, 1), (0, 0))), _SQUARE)
    return ndimage.binary_erosion(grown, _SQUARE)[1:-1, 1:-1]
