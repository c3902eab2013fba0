"""How rows of features become the points that heads compare by Euclidean distance."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from dtcore.support.checks import Array


@dataclass(frozen=True)
class Metric:
    """What kind of rows the features give.

    "histograms" are square-rooted, which gives Hellinger's distance. "unit" rows have length 1
    already, as those of `TextureFeatures` do. "plain" rows are any others.
    """

    kind: Literal["histograms", "unit", "plain"]
    n_features: int

    @classmethod
    def suiting(cls, rows: Array, *, need_histograms: bool = False) -> Self:
        non_negative = rows.min() >= 0
        if need_histograms and not non_negative:
            raise ValueError("this method compares histograms, so features must not be negative")
        if np.allclose(np.vecdot(rows, rows), 1):
            return cls("unit", rows.shape[1])
        if non_negative and (need_histograms or np.allclose(rows.sum(axis=1), 1)):
            return cls("histograms", rows.shape[1])
        return cls("plain", rows.shape[1])

    def points(self, rows: Array) -> Array:
        if rows.shape[1] != self.n_features:
            raise ValueError(f"the features have {rows.shape[1]} columns, not {self.n_features}")
        if self.kind != "histograms":
            return rows
        rows = np.maximum(rows, 0)
        return np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300))

    def distances(self, chords: Array) -> Array:
        """Euclidean distances as users see them: as angles, where points have length 1."""
        return chords if self.kind == "plain" else 2 * np.arcsin(np.minimum(chords / 2, 1))
