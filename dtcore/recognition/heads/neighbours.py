"""Nearest neighbours."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dtcore.recognition.heads import kernels
from dtcore.recognition.heads.color import Desaturation
from dtcore.recognition.heads.head import Examples, Trained, untuned
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy

DISTANCES = {
    "euclidean": kernels.squared_distance,
    "square root": kernels.square_root_distance,
    "chi square": kernels.chi_square_distance,
}


@dataclass(frozen=True, eq=False)
class Neighbours:
    distance: str
    k: int
    points: Array
    labels: Array

    def scores(self, points: Array) -> Array:
        """Votes, with ties going to the class that has the nearest clip."""
        distances = DISTANCES[self.distance](points, self.points)
        of_class = self.labels == np.unique(self.labels)[:, None]
        nearest = np.stack([distances[:, rows].min(axis=1) for rows in of_class], axis=1)
        if self.k == 1:
            return -nearest
        votes = of_class.T[np.argsort(distances, axis=1, kind="stable")[:, : self.k]].sum(axis=1)
        return 2 * votes - nearest


@dataclass(frozen=True, eq=False)
class Gallery:
    """Points to search among. Each is an output of its own."""

    points: Array

    def scores(self, points: Array) -> Array:
        return -kernels.squared_distance(points, self.points, self._squares)

    @lazy
    def _squares(self) -> Array:
        return np.vecdot(self.points, self.points)

    def in_grey(self, desaturation: Desaturation) -> "Gallery":
        """The same without colour. It is kept, since points have only one `desaturation`."""
        if "_grey" not in vars(self):
            vars(self)["_grey"] = Gallery(desaturation.apply(self.points))
        return vars(self)["_grey"]

    def nearest(self, points: Array, k: int) -> tuple[Array, Array]:
        """The k nearest to each point, and their Euclidean distances; both are (points, k)."""
        rows = np.empty((len(points), min(k, len(self.points))), int)
        for start in range(0, len(points), 64):  # to bound the memory of the scores
            scores = self.scores(points[start : start + 64])
            rows[start : start + 64] = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        # Differences are exact for equal points, where the scores are only near zero.
        pairs = zip(points, rows, strict=True)
        distances = [np.linalg.norm(self.points[near] - point, axis=1) for point, near in pairs]
        return rows, np.maximum.accumulate(np.reshape(distances, rows.shape), axis=1)


def train_neighbours(distance: str, k: int, examples: Examples) -> Trained:
    return untuned(partial(Neighbours, distance, k), examples)
