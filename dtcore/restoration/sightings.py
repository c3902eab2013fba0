"""What the background model marks in each frame, with the measures that tell if it is an object."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dtcore.monitoring.background_model import BackgroundModel
from dtcore.monitoring.background_regions import bounds, grown
from dtcore.monitoring.background_settings import BackgroundSettings
from dtcore.restoration.settings import OcclusionSettings
from dtcore.support.checks import Array

Box = tuple[slice, ...]


class Sighting(NamedTuple):
    """One region of one frame, on the grid of cells that the background model sees.

    A change is a distance in colour from the background, less that which is usual at its place.
    """

    box: Box
    mask: Array  # within the box, drawn as tightly as for a hard outline
    extent: Array  # that, and all that the model marks
    area: int
    centre: Array
    contrast: float  # the mean change inside
    halo: float  # the mean change a few cells outside
    jump: float  # the mean change inside from what was last seen there, if that is less
    rim: float  # the same, just outside
    usual_contrast: float  # what was taken from the contrast, and from the jump
    usual_jump: float
    at_edge: bool  # of the picture


class Lookout:
    """Runs the background model over frames that are shrunk by `factor`.

    Attributes
    ----------
    colors
        The brightness and two colours, (3, h, w), of the last frame.
    """

    def __init__(self, factor: int, threads: int, settings: OcclusionSettings) -> None:
        self._factor, self._threads, self._settings = factor, threads, settings
        self._model: BackgroundModel | None = None
        self._unit = 0.0

    def sightings(self, frame: Array) -> list[Sighting]:
        """Learns the next frame, and gives the regions of it that are not background."""
        settings = self._settings
        if self._model is None or self._model.is_lost:
            size = (-(-side // self._factor) for side in frame.shape[:2])
            self._model = BackgroundModel.empty(*size, BackgroundSettings())
        model = self._model
        marked, seen = model.step(
            frame, self._factor, settings.threshold, settings.history, self._threads
        )
        # The model divides by the light as it changes. These keep the unit of the first frame.
        self._unit = self._unit or model.scale
        light = np.float32(model.scale / (self._unit or 1))
        colors = self.colors = seen.looks[:3] * light
        if model.age == 1:
            self._last_seen, self._usual = colors, np.zeros((2, *marked.shape), np.float32)
            return []
        from_model = color_distance(seen.looks[:3], seen.usual[:3]) * light
        changes = np.stack(
            [from_model, np.minimum(from_model, color_distance(colors, self._last_seen))]
        )
        found, covered = [], marked
        if marked.any():
            covered = grown(marked, settings.rim)
            found = list(self._measured(marked, covered, changes))
        rate = np.float32(1 / min(model.age - 1, settings.memory))
        self._usual += rate * ~covered * (changes - self._usual)
        self._last_seen = np.where(covered, self._last_seen, colors)
        return found

    def _measured(self, marked: Array, covered: Array, changes: Array) -> Iterator[Sighting]:
        settings = self._settings
        labels, count = ndimage.label(covered)
        for label in range(1, count + 1):
            box = bounds(labels == label, settings.halo)
            near, change = labels[box] == label, changes[:, *box]
            mask = _outlined(marked[box] & near, near, change[1], settings.outline)
            if not mask.any():
                continue
            is_free = near | ~covered[box]
            rim = grown(mask, 1) & ~mask & is_free
            halo = grown(near, settings.halo) & ~near & is_free
            excess = change - self._usual[:, *box]
            contrast, jump = excess[:, mask].mean(1)
            places = np.argwhere(mask) + [side.start for side in box]
            yield Sighting(
                box,
                mask,
                mask | marked[box] & near,
                len(places),
                places.mean(0),
                contrast,
                excess[0, halo].mean() if halo.any() else contrast,
                jump,
                excess[1, rim].mean() if rim.any() else jump,
                *self._usual[:, *box][:, mask].mean(1),
                bool(np.any(places == 0) or np.any(places + 1 == marked.shape)),
            )


def _outlined(marked: Array, near: Array, change: Array, share: float) -> Array:
    """The cells near the model's blurred outline that changed much, without gaps or specks."""
    large = near & (change > share * np.quantile(change[marked], 0.7))
    solid = ndimage.binary_fill_holes(closed(large) & near)
    return grown(~grown(~solid, 1), 1)


def closed(mask: Array) -> Array:
    """`mask` without gaps of one or two cells."""
    return ~grown(~grown(np.pad(mask, 2), 1), 1)[2:-2, 2:-2]


def color_distance(planes: Array, others: Array) -> Array:
    return np.sqrt(np.square(planes - others).sum(0))
