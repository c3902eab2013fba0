"""For a place that is never seen, another place of the picture to take its texture from."""

import numpy as np
from scipy import ndimage

from dtcore.restoration.settings import FillSettings
from dtcore.support.checks import Array

NO_DONOR = -1


def choose_donors(unseen: Array, frames: list[Array], settings: FillSettings) -> Array:
    """For each pixel in or beside an `unseen` place, the flat index of the pixel to copy.

    A thin place has no donor, since it is better interpolated, and a shallow one mirrors what lies
    around it. Any other is copied by as few shifts as will cover it. Each is the one whose
    surroundings match best in `frames`, (H, W, C), and whose inside is as rough as they are.
    """
    distances, nearest = ndimage.distance_transform_edt(unseen, return_indices=True)
    labels, count = ndimage.label(ndimage.maximum_filter(unseen, 3))
    depths = np.zeros(count + 1)
    np.maximum.at(depths, labels[unseen], distances[unseen])
    boxes = ndimage.find_objects(labels)
    lengths = np.array([0, *(max(side.stop - side.start for side in box) for box in boxes)])
    at_edge = np.isin(
        np.arange(count + 1), np.r_[labels[[0, -1]].ravel(), labels[:, [0, -1]].ravel()]
    )
    is_deep = depths > np.maximum(settings.shallow, settings.shallow_share * lengths * at_edge)

    some = frames[:: -(-len(frames) // settings.donor_frames)]
    search = _Search(unseen, np.concatenate(some, 2), settings)
    donors = np.full(unseen.shape, NO_DONOR)
    shallow = np.argwhere(((depths > settings.thin) & ~is_deep)[labels])
    mirrors = nearest[:, *shallow.T].T
    mirrored = _at(search.origins, 2 * mirrors - shallow)
    donors[*shallow.T] = np.where(mirrored == NO_DONOR, _at(search.origins, mirrors), mirrored)

    for label in np.flatnonzero(is_deep):
        box = tuple(
            slice(max(s.start - settings.reach, 0), s.stop + settings.reach)
            for s in boxes[label - 1]
        )
        wanted, corner = labels[box] == label, [side.start for side in box]
        around = ndimage.maximum_filter(wanted, settings.reach + 1) & ~unseen[box]
        places, ring = np.argwhere(wanted) + corner, np.argwhere(around) + corner
        while len(places):
            taken = _at(search.origins, places + search.best_shift(places, ring))
            is_done = taken != NO_DONOR
            done, places = tuple(places[is_done].T), places[~is_done]
            donors[done] = taken[is_done]
            search.origins[done] = np.where(unseen[done], donors[done], search.origins[done])
    return donors


class _Search:
    """Compares places of a picture, of which `values`, (H, W, n), holds a few frames and colours.

    Attributes
    ----------
    origins
        For each pixel, the flat index of the seen pixel that its texture comes from. A place that
        has been given donors can so serve as one in turn.
    """

    def __init__(self, unseen: Array, values: Array, settings: FillSettings) -> None:
        self._settings, self._rng = settings, np.random.default_rng(0)
        self._seen = self._rng.choice(np.argwhere(~unseen), settings.donors // 10)
        self.origins = np.where(unseen, NO_DONOR, np.arange(unseen.size).reshape(unseen.shape))
        sample = values[*self._seen.T].astype(float)
        self._values = np.empty(values.shape, np.float32)
        for row, pixels, is_unseen in zip(self._values, values, unseen, strict=True):
            row[...] = np.where(is_unseen[:, None], 0, pixels - sample.mean()) / (
                np.ptp(sample) or 1
            )
        self._roughness = np.zeros(unseen.shape, np.float32)
        self._roughness[1:] += np.abs(np.diff(self._values, axis=0)).mean(2) * ~unseen[:-1]
        self._roughness[:, 1:] += np.abs(np.diff(self._values, axis=1)).mean(2) * ~unseen[:, :-1]

    def best_shift(self, places: Array, ring: Array) -> Array:
        """The shift that fits best, of those that find a donor for all or else many `places`."""
        settings, rng, count = self._settings, self._rng, self._settings.donors
        reach = 3 * (np.ptp(places, axis=0) + settings.reach) * rng.random((count, 2)) ** 2
        # The last of these take one place to a donor for certain, so every round makes progress.
        shifts = np.vstack([rng.normal(0, reach).round().astype(int), self._seen - places[0]])
        outermost = places[np.r_[0, places.argmin(0), places.argmax(0)]]
        sample = np.vstack(
            [outermost, rng.choice(places, min(len(places), settings.donor_samples))]
        )
        inside = _at(self.origins, sample + shifts[:, None])
        coverage = np.mean(inside != NO_DONOR, axis=1) * shifts.any(1)
        is_enough = coverage >= (1 if coverage.max() == 1 else coverage.max() * 0.7)
        shifts, inside = shifts[is_enough], inside[is_enough]

        ring = rng.choice(ring, min(len(ring), settings.donor_samples))
        beside, own = _at(self.origins, ring + shifts[:, None]), self._values[*ring.T]
        errors = np.square(self._values.reshape(-1, own.shape[1])[beside] - own).mean(2)
        # A pixel without a donor counts as half of what two unrelated pixels would differ by.
        mismatch = np.where(beside != NO_DONOR, errors, own.var()).mean(1)
        theirs = np.mean(self._roughness.ravel()[inside], axis=1, where=inside != NO_DONOR)
        mismatch += settings.roughness_weight * (theirs - np.median(self._roughness[*ring.T])) ** 2
        return shifts[np.argmin(mismatch)]


def _at(origins: Array, places: Array) -> Array:
    """`origins` at `places`, (..., 2), with no donor outside the picture."""
    clipped = places.clip(0, np.subtract(origins.shape, 1))
    return np.where(
        (clipped == places).all(-1), origins[clipped[..., 0], clipped[..., 1]], NO_DONOR
    )
