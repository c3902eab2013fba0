"""From scored patches to a short description of what each cell of a grid has just shown."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtcore._native import lds_core
from dtcore.features.maps import PatchGrid
from dtcore.lds.mixture import Mixture
from dtcore.monitoring.anomaly_view import SceneView, Window
from dtcore.support.checks import Array
from dtcore.video.stream import FrameStream


class Cells(NamedTuple):
    """The average of a few consecutive windows."""

    time: float  # in seconds; NaN if neither the stream nor the scene has a rate
    frame: float  # the same moment, in frames of the stream that was given
    values: Array  # (rows, columns, 1 + K): the misfit, then the roots of the K shares


def strength(motion: Array, level: float) -> Array:
    """Rises steeply from 0 to 1 as `motion` passes `level`."""
    return motion**2 / (motion**2 + level**2)


@dataclass(frozen=True)
class CellDescriber:
    """Says how much of each texture each cell shows, and how badly the textures fit there.

    Attributes
    ----------
    textures
        Each counts twice: as it is, and then run backwards.
    faint, strong
        The motion from which a patch counts towards the shares, and towards the misfit.
    usual_fit
        The mean log-likelihood of normal moving patches.
    cell, blur, n_pooled, look_ahead
        As in `AnomalySettings`.
    """

    view: SceneView
    textures: Mixture
    faint: float
    strong: float
    usual_fit: float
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
        recent: deque[Array] = deque(maxlen=self.n_pooled)
        for window in self.view.windows(stream):
            recent.append(self._of_window(window, stream.threads))
            if len(recent) == self.n_pooled:
                yield self._pooled(recent, window, stream.fps)
        if len(recent) < self.n_pooled:
            yield self._pooled(recent, window, stream.fps)

    def _of_window(self, window: Window, threads: int) -> Array:
        """The misfit and the shares in each cell, (rows, columns, 1 + K)."""
        forwards, motion = window.patches.sequences, window.motion
        # The buffer holds this window alone, so reversing it reverses every patch.
        backwards = replace(forwards, buffer=forwards.buffer[::-1].copy())
        fits = [
            self.textures.scores(Y, threads, contenders_only=True) for Y in (forwards, backwards)
        ]
        shares = lds_core.softmax(np.hstack(fits), 1.0)
        best = fits[0][np.arange(len(motion)), fits[0].argmax(axis=1)]  # quicker than max
        values = np.empty((len(motion), 1 + shares.shape[1]), np.float32)
        values[:, 0] = strength(motion, self.strong) * (self.usual_fit - best)
        np.multiply(shares, (motion / (motion + self.faint))[:, None], out=values[:, 1:])
        # Products of numbers near underflow are very slow, and this keeps clear of it.
        values += 1e-12
        down, across = self._averages
        rows = down @ values.reshape(down.shape[1], -1)
        return across @ rows.reshape(len(down), across.shape[1], -1)

    def _pooled(self, windows: deque[Array], last: Window, given_fps: float | None) -> Cells:
        values = np.mean(windows, axis=0)
        np.sqrt(values[..., 1:], out=values[..., 1:])
        # The average stands for its middle frame, unless that would look too far ahead.
        fps = self.view.fps or given_fps
        n_frames = self.view.n_frames(len(windows))
        back = min((n_frames - 1) / 2, self.look_ahead * (fps or math.inf))
        seconds = back / (fps or math.nan)
        frame = last.frame - (seconds * given_fps if given_fps else back)
        return Cells(last.time - seconds, frame, values)

    @cached_property
    def _averages(self) -> list[Array]:
        """For rows and for columns, the weight of each patch in each cell, (cells, patches)."""
        averages = []
        for n_patches in PatchGrid(self.view.patches, self.view.size).shape:
            n_cells = max(round(n_patches / self.cell), 1)
            centres = (np.arange(n_patches) + 0.5) * n_cells / n_patches - 0.5
            distances = np.abs(centres - np.arange(n_cells)[:, None]) / self.blur
            weights = np.exp(-0.5 * distances**2) * (distances < 4)
            averages.append((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
        return averages
