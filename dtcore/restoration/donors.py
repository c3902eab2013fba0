"""For a place that is never seen, another place of the picture to take its texture from."""

import numpy as np
from scipy import ndimage

from dtcore.monitoring.background_regions import bounds
from dtcore.restoration.settings import FillSettings
from dtcore.support.checks import Array

NO_DONOR = -1


def choose_donors(unseen: Array, frames: list[Array], settings: FillSettings) -> Array:
    """For each pixel in or beside an `unseen` place, the flat index of the pixel to copy.

    A place is copied by as few shifts as will cover it. Each is the one whose surroundings match
    best in `frames`, (H, W, C), and whose inside is as rough as they are. A thin place has no
    donor, since it is better interpolated.
    """
    rng, width = np.random.default_rng(0), unseen.shape[1]
    some = frames[:: -(-len(frames) // settings.donor_frames)]
    values = np.concatenate(some, 2).astype(np.result_type(some[0], np.float32))
    roughness = sum(np.abs(np.diff(values, axis=a, prepend=values.take([0], a))) for a in (0, 1))
    roughness = np.mean(roughness, axis=2)
    # Where each pixel's texture comes from in the end. A filled place can serve as a donor in turn.
    origins = np.where(unseen, NO_DONOR, np.arange(unseen.size).reshape(unseen.shape))
    donors = np.full(unseen.shape, NO_DONOR)
    labels, _ = ndimage.label(ndimage.maximum_filter(unseen, 3))
    deep = ndimage.minimum_filter(unseen, 2 * settings.thin + 1)
    for label in np.unique(labels[deep]):
        wanted = labels == label
        box = bounds(wanted, settings.reach)
        around = ndimage.maximum_filter(wanted[box], settings.reach + 1) & ~unseen[box]
        ring = np.argwhere(around) + [side.start for side in box]
        while len(places := np.argwhere(wanted)):
            shift = _best_shift(places, ring, origins, values, roughness, rng, settings)
            taken = _at(origins, places + shift)
            rows, columns = places[taken != NO_DONOR].T
            donors[rows, columns], wanted[rows, columns] = taken[taken != NO_DONOR], False
            origins[rows, columns] = np.where(
                unseen[rows, columns], donors[rows, columns], rows * width + columns
            )
    return donors


def _best_shift(
    places: Array,
    ring: Array,
    origins: Array,
    values: Array,
    roughness: Array,
    rng: np.random.Generator,
    settings: FillSettings,
) -> Array:
    """Of the shifts that find a donor for about the most `places`, that which fits best."""
    count, extent = settings.donors, np.ptp(places, axis=0) + 1
    near = rng.normal(0, 1, (count, 2)) * (extent + settings.reach) * rng.random((count, 2)) * 3
    # These take one of the places to a donor for certain, so every round makes progress.
    sure = rng.choice(np.argwhere(origins != NO_DONOR), count // 10) - places[0]
    shifts = np.vstack([near.round().astype(int), sure])
    outermost = places[np.r_[0, places.argmin(0), places.argmax(0)]]
    sample = np.vstack([outermost, rng.choice(places, settings.donor_samples)])
    inside = _at(origins, sample + shifts[:, None])
    coverage = np.sum(inside != NO_DONOR, axis=1) * shifts.any(1)
    shifts, inside = (each[coverage >= 0.999 * coverage.max()] for each in (shifts, inside))

    ring = rng.choice(ring, settings.donor_samples)
    beside = _at(origins, ring + shifts[:, None])
    own = values[*ring.T]
    # A pixel without a donor counts as much as two unrelated pixels would differ.
    errors = np.square(values.reshape(-1, values.shape[2])[beside] - own).mean(2)
    mismatch = np.where(beside != NO_DONOR, errors, 2 * own.var()).mean(1)
    theirs = np.mean(roughness.ravel()[inside], axis=1, where=inside != NO_DONOR)
    mismatch += settings.roughness_weight * (theirs - np.median(roughness[*ring.T])) ** 2
    return shifts[np.argmin(mismatch)]


def _at(origins: Array, places: Array) -> Array:
    """`origins` at `places`, (..., 2), with no donor outside the picture."""
    clipped = places.clip(0, np.subtract(origins.shape, 1))
    return np.where(
        (clipped == places).all(-1), origins[clipped[..., 0], clipped[..., 1]], NO_DONOR
    )
