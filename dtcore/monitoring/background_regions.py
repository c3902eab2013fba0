"""From the surprise of each pixel to the outlines of objects."""

from functools import cache

import numpy as np
from scipy import ndimage

from dtcore._native import background_core as core
from dtcore.monitoring.background_settings import BackgroundSettings
from dtcore.support.checks import Array


def box_blur(plane: Array, radius: int) -> Array:
    return core.blur(plane, np.full(2 * radius + 1, 1 / (2 * radius + 1)))


def gaussian_blur(plane: Array, sigma: float) -> Array:
    return core.blur(plane, _gaussian_taps(sigma))


@cache
def _gaussian_taps(sigma: float) -> Array:
    radius = round(2.5 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return taps / taps.sum()


def grown(mask: Array, radius: int) -> Array:
    return box_blur(mask, radius) > 0


def closed(mask: Array) -> Array:
    """`mask` without gaps of one or two pixels."""
    return ~grown(~grown(np.pad(mask, 2), 1), 1)[2:-2, 2:-2]


def find_regions(
    surprise: Array,
    excused: Array,
    looks: Array,
    usual: Array,
    threshold: float,
    settings: BackgroundSettings,
) -> tuple[Array, Array]:
    """Masks of the objects, and of the ghosts: places that an object has left.

    A region is a connected set of surprising pixels. It is kept whole if some part of it is
    surprising beyond `threshold`, even after its strays are excused.
    """
    objects, ghosts = np.zeros((2, *surprise.shape), bool)
    votes = surprise.clip(-settings.vote, settings.loudest)
    votes -= excused * votes.clip(0, settings.loudest)
    certain = gaussian_blur(votes, settings.judging_blur) > threshold
    if not certain.any():
        return objects, ghosts

    votes = (surprise - settings.excuse * excused).clip(-settings.vote, settings.vote)
    likely = (gaussian_blur(votes, settings.outline_blur) > 0) & grown(certain, settings.reach)
    labels, _ = ndimage.label(likely, output=np.intp)
    for label in np.flatnonzero(np.bincount(labels[certain])[1:]) + 1:
        whole = labels == label
        box = bounds(whole, 2 * settings.ghost_reach)
        region = _without_holes(whole[box], settings.hole * labels.size)
        is_ghost = _is_ghost(region, looks[:3, *box], usual[:3, *box], settings)
        (ghosts if is_ghost else objects)[box] |= region
    return objects, ghosts


def bounds(mask: Array, margin: int) -> tuple[slice, ...]:
    """The rows and columns within `margin` of a mask that is not empty."""
    spans = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
    return tuple(slice(max(span[0] - margin, 0), span[-1] + 1 + margin) for span in spans)


def _without_holes(region: Array, largest: float) -> Array:
    gaps, count = ndimage.label(~region, output=np.intp)
    if count < 2:
        return region
    is_filled = np.bincount(gaps.ravel()) < largest
    is_filled[gaps[[0, -1]]] = is_filled[gaps[:, [0, -1]]] = False
    return region | is_filled[gaps]


def _is_ghost(region: Array, looks: Array, usual: Array, settings: BackgroundSettings) -> bool:
    """An object's outline is an edge in the frame. A ghost's is one only in the background."""
    reach, steps = settings.ghost_reach, np.zeros(2)
    for down, across in ((1, 0), (0, 1)):
        height, width = region.shape
        outline = region[down:, across:] != region[: height - down, : width - across]
        y, x = np.divmod(np.flatnonzero(outline), width - across)
        before = np.maximum(y - down * (reach - 1), 0), np.maximum(x - across * (reach - 1), 0)
        after = np.minimum(y + down * reach, height - 1), np.minimum(x + across * reach, width - 1)
        steps += [np.abs(each[:, *before] - each[:, *after]).sum() for each in (looks, usual)]
    return bool(steps[0] < settings.ghost_step * steps[1])


def trimmed(objects: Array, looks: Array, usual: Array, settings: BackgroundSettings) -> Array:
    """A plane that is positive on the objects, less the halo that blur and codecs give them."""
    plane = np.full(objects.shape, -settings.majority, np.float32)
    box = bounds(objects, len(_gaussian_taps(settings.final_blur)))
    inside, change = objects[box], looks[:3, *box] - usual[:3, *box]
    change = np.sqrt(change[0] ** 2 + settings.rim_color * (change[1] ** 2 + change[2] ** 2))
    change *= inside
    reach = settings.rim_reach
    is_clear = change * box_blur(inside, reach) > settings.rim_share * box_blur(change, reach)
    plane[box] += gaussian_blur(is_clear | ~grown(~inside, settings.rim), settings.final_blur)
    return plane
