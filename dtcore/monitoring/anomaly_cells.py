"""From scored patches to a short description of what each cell of a grid has just shown."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtcore.features.maps import PatchGrid
from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.monitoring.anomaly_frames import SceneFrames
from dtcore.support.checks import Array
from dtcore.video.patch_block import PatchBlock
from dtcore.video.stream import FrameStream


class Cells(NamedTuple):
    """The average of a few consecutive windows."""

    time: float  # in seconds; NaN if neither the stream nor the scene has a rate
    frame: float  # the same moment, in frames of the stream that was given
    values: Array  # (rows, columns, 1 + K): the misfit, then the root of each texture's share


def relative_motion(window: PatchBlock) -> Array:
    """Each patch's temporal variance over the picture's mean square, which no gain changes."""
    brightness = np.mean(window.appearance.color**2) + np.mean(window.motion)
    return (window.motion / (brightness or 1)).astype(np.float32)


def strength(motion: Array, level: float) -> Array:
    """Rises steeply from 0 to 1 as `motion` passes `level`."""
    return motion**2 / (motion**2 + level**2)


@dataclass(frozen=True)
class CellDescriber:
    """Says how much of each texture each cell shows, and how badly the textures fit there.

    Attributes
    ----------
    scorer
        It keeps every patch. The second half of its textures are the first half run backwards.
    size, fps
        At which the scene is seen.
    faint, strong
        The relative motion from which a patch counts towards the shares, and towards the misfit.
    usual_fit, fit_spread
        The mean and the deviation of the log-likelihoods of normal moving patches.
    cell, blur, n_pooled, look_ahead
        As in `AnomalySettings`.
    """

    scorer: PatchScorer
    size: tuple[int, int]
    fps: float | None
    faint: float
    strong: float
    usual_fit: float
    fit_spread: float
    cell: int
    blur: float
    n_pooled: int
    look_ahead: float

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of cells."""
        down, across = self._averages
        return len(down), len(across)

    def describe(self, stream: FrameStream) -> Iterator[Cells]:
        """One average for each window from the `n_pooled`th on, or one of all a shorter clip."""
        length, step = self.scorer.patches.size[0], self.scorer.patches.step[0]
        frames = SceneFrames(stream, self.size, self.fps, step)
        recent: deque[Array] = deque(maxlen=self.n_pooled)
        for window in self.scorer.blocks(frames):
            recent.append(self._of_window(window))
            if len(recent) == self.n_pooled:
                yield self._pooled(recent, length + step * (len(recent) - 1), frames, stream.fps)
        if len(recent) < self.n_pooled:
            yield self._pooled(recent, length + step * (len(recent) - 1), frames, stream.fps)

    def _of_window(self, window: ScoredPatches) -> Array:
        motion, shares = relative_motion(window.patches), window.responsibilities
        best = np.take_along_axis(window.scores, shares.argmax(axis=1)[:, None], axis=1)[:, 0]
        values = np.empty((len(motion), 1 + shares.shape[1]), np.float32)
        values[:, 0] = strength(motion, self.strong) * (self.usual_fit - best) / self.fit_spread
        np.multiply(shares, (motion / (motion + self.faint))[:, None], out=values[:, 1:])
        # Products of numbers near underflow are very slow, and this keeps clear of it.
        values += 1e-12
        down, across = self._averages
        rows = down @ values.reshape(down.shape[1], -1)
        return across @ rows.reshape(len(down), across.shape[1], -1)

    def _pooled(
        self, windows: deque[Array], n_frames: int, frames: SceneFrames, given_fps: float | None
    ) -> Cells:
        values = np.mean(windows, axis=0)
        np.sqrt(values[..., 1:], out=values[..., 1:])
        # The average stands for its middle frame, unless that would look too far ahead.
        (time, frame), fps = frames.latest, frames.fps
        back = min((n_frames - 1) / 2, self.look_ahead * fps if fps else math.inf)
        seconds = back / (fps or math.nan)
        return Cells(time - seconds, frame - (seconds * given_fps if given_fps else back), values)

    @cached_property
    def _averages(self) -> list[Array]:
        """For rows and for columns, the weight of each patch in each cell, (cells, patches)."""
        averages = []
        for n_patches in PatchGrid(self.scorer.patches, self.size).shape:
            n_cells = max(round(n_patches / self.cell), 1)
            centres = (np.arange(n_patches) + 0.5) * n_cells / n_patches - 0.5
            distances = np.abs(centres - np.arange(n_cells)[:, None]) / self.blur
            weights = np.exp(-0.5 * distances**2) * (distances < 4)
            averages.append((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
        return averages
