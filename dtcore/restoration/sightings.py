"""What the background model marks in each frame, with the measures that tell if it is an object."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dtcore.monitoring.background_model import BackgroundModel
from dtcore.monitoring.background_regions import bounds, closed, grown
from dtcore.monitoring.background_settings import BackgroundSettings
from dtcore.restoration.masks import Box
from dtcore.restoration.rehearsal import without_visitors
from dtcore.restoration.settings import OcclusionSettings
from dtcore.support.checks import Array


class Sighting(NamedTuple):
    """One region of one frame, on the grid of cells that the background model sees.

    A change is a distance in colour from the background, less that which is usual at its place.
    """

    box: Box
    mask: Array  # within the box, drawn as tightly as for a hard outline
    extent: Array  # that, and all that the model marks
    area: int
    centre: Array
    contrast: float  # the median change inside
    halo: float  # the mean change a few cells outside
    jump: float  # the same, but a cell that is nearer to its last clear view is measured from that
    rim: float  # the jump of the cells just outside
    usual_contrast: float  # the usual change at its place, which the contrast leaves out
    usual_jump: float
    unrest: float  # the median step inside, from the frame before
    at_edge: bool  # of the picture


class Lookout:
    """Runs the background model over a video, whose frames come as planes (3, h, w).

    A model that starts at the first frame would take a slow boat for part of the scene. So it
    first learns `samples` from all over the video, less what stands out in them. Then the `opening`
    frames, played backwards, show how much each place changes in one step.
    """

    def __init__(
        self, samples: list[Array], opening: list[Array], threads: int, settings: OcclusionSettings
    ) -> None:
        self._threads, self._settings = threads, settings
        self._last_seen = self._previous = opening[-1]
        self._model = self._new_model()
        for planes in without_visitors(samples, settings):
            self._step(planes)
        self._model.age = max(self._model.age, settings.least_age)

        self._usual = np.zeros((2, *opening[0].shape[1:]), np.float32)  # contrast and jump
        self._spreads, self._n_frames = np.zeros(3, np.float32), 0
        for planes in reversed(opening):
            self.sightings(planes)

    def sightings(self, planes: Array) -> list[Sighting]:
        """Learns the next frame, and gives the regions of it that are not background."""
        settings = self._settings
        marked, background = self._step(planes)
        self._n_frames += 1
        rate = np.float32(1 / min(self._n_frames, settings.memory))
        offsets = np.stack([planes - background, planes - self._last_seen, planes - self._previous])
        self._previous = planes
        # Waves change brightness far more than colour, so there a change of colour counts more.
        self._spreads += rate * (np.median(np.abs(offsets[0, :, ::4, ::4]), (1, 2)) - self._spreads)
        weights = np.clip(self._spreads[0] / (self._spreads + 1e-12), 1, settings.most_color_weight)
        changes = np.sqrt(np.einsum("c,kcyx->kyx", weights**2, np.square(offsets, out=offsets)))
        np.minimum(changes[0], changes[1], out=changes[1])
        found, covered = [], marked
        if marked.any():
            covered = grown(marked, settings.rim)
            found = list(self._measured(marked, covered, changes))
        self._usual += rate * ~covered * (changes[:2] - self._usual)
        self._last_seen = np.where(covered, self._last_seen, planes)
        return found

    def _new_model(self) -> BackgroundModel:
        height, width = self._last_seen.shape[1:]
        return replace(BackgroundModel.empty(height, width, BackgroundSettings()), scale=1.0)

    def _step(self, planes: Array) -> tuple[Array, Array]:
        """The cells that the model marks, and its background in the light of this frame."""
        if self._model.is_lost:
            self._model = self._new_model()
        model, settings = self._model, self._settings
        scale = np.float32(model.scale)
        marked, seen = model.step(
            planes / scale, settings.threshold, settings.history, self._threads
        )
        return marked, seen.usual[:3] * (scale * np.float32(seen.light))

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
            usual = self._usual[:, *box]
            excess = change[:2] - usual
            contrast, jump = np.median(excess[:, mask], axis=1)
            places = np.argwhere(mask) + [side.start for side in box]
            usual_contrast, usual_jump = usual[:, mask].mean(1)
            yield Sighting(
                box,
                mask,
                extent=mask | marked[box] & near,
                area=len(places),
                centre=places.mean(0),
                contrast=contrast,
                halo=excess[0, halo].mean() if halo.any() else contrast,
                jump=jump,
                rim=np.median(excess[1, rim]) if rim.any() else jump,
                usual_contrast=usual_contrast,
                usual_jump=usual_jump,
                unrest=np.median(change[2, mask]),
                at_edge=bool(np.any(places == 0) or np.any(places + 1 == marked.shape)),
            )


def _outlined(marked: Array, near: Array, change: Array, share: float) -> Array:
    """The cells near the model's blurred outline that changed much, without gaps or specks."""
    large = near & (change > share * np.quantile(change[marked], 0.7))
    solid = ndimage.binary_fill_holes(closed(large) & near)
    return grown(~grown(~solid, 1), 1)
