"""Answering a grey clip with a model of colour, and the reverse.

To a head that has learned colours, a grey clip would look like whichever class is the palest. So
a second head is trained on the same clips with their colour taken out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dtcore.recognition.heads.head import Head, Trained
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class Desaturation:
    """For each column of a square-rooted histogram, the one that its count would be in if grey.

    A clip is grey if its coloured columns hold at most `tolerance` of the columns that can change.
    """

    targets: Array
    tolerance: float = 1e-3

    def apply(self, points: Array) -> Array:
        moved, grey = self._moved, points.copy()
        grey[:, moved] = 0
        counts = np.zeros(points.shape[::-1])
        np.add.at(counts, self.targets[moved], points.T[moved] ** 2)
        return np.where(counts.T > 0, np.sqrt(counts.T + grey**2), grey)

    def is_grey(self, points: Array) -> Array:
        colored, neutral = points[:, self._moved], points[:, self._neutral]
        return np.vecdot(colored, colored) <= self.tolerance * np.vecdot(neutral, neutral)

    @lazy
    def _neutral(self) -> Array:
        return np.unique(self.targets[self._moved])

    @lazy
    def _moved(self) -> Array:
        return np.flatnonzero(self.targets != np.arange(len(self.targets)))


@dataclass(frozen=True, eq=False)
class ByColor:
    """`color` answers the clips that have any, unless it is None because no training clip had."""

    desaturation: Desaturation
    color: Head | None
    grey: Head

    def scores(self, points: Array) -> Array:
        if self.color is None:
            return self.grey.scores(self.desaturation.apply(points))
        scores, is_grey = self.color.scores(points), self.desaturation.is_grey(points)
        if is_grey.any():
            scores[is_grey] = self.grey.scores(points[is_grey])
        return scores

    def head_for(self, point: Array) -> Head:
        is_grey = self.desaturation.is_grey(point[None])[0]
        return self.grey if self.color is None or is_grey else self.color


def train_by_color(
    train: Callable[[Array], Trained],
    points: Array,
    targets: Array,
    desaturation: Desaturation | None,
) -> Trained:
    """`train(points)`, and the same without colour unless every output has some grey clips.

    `targets` is 0/1, (clips, outputs).
    """
    if desaturation is None:
        return train(points)
    if (is_grey := desaturation.is_grey(points)).all():
        grey = train(desaturation.apply(points))
        return grey._replace(head=ByColor(desaturation, None, grey.head))
    color = train(points)
    if targets[is_grey].any(axis=0).all():
        return color
    grey = train(desaturation.apply(points))
    return color._replace(head=ByColor(desaturation, color.head, grey.head))
