"""How rows of features become the points that heads compare by Euclidean distance."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from dtcore.features.encoder import Blocks
from dtcore.support.checks import Array


@dataclass(frozen=True)
class MetricPart:
    """The columns that one transformer gives, as blocks with these `widths` and `shares`.

    "histograms" are square-rooted, which gives Hellinger's distance. "unit" rows have length 1
    already, as those of `TextureFeatures` do. "plain" rows are any others. All are then multiplied
    by `scale`.
    """

    kind: Literal["histograms", "unit", "plain"]
    widths: tuple[int, ...]
    shares: tuple[float, ...] = (1.0,)
    scale: float = 1.0

    @classmethod
    def suiting(cls, rows: Array, blocks: Blocks, need_histograms: bool) -> Self:
        non_negative = rows.min() >= 0
        if need_histograms and not non_negative:
            raise ValueError("this method compares histograms, so features must not be negative")
        if np.allclose(np.vecdot(rows, rows), 1):
            return cls("unit", *blocks)
        if non_negative and (need_histograms or np.allclose(rows.sum(axis=1), 1)):
            return cls("histograms", *blocks)
        return cls("plain", *blocks)

    def points(self, rows: Array) -> Array:
        if self.kind == "histograms":
            rows = np.maximum(rows, 0)
            rows = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300))
        return rows if self.scale == 1 else self.scale * rows


@dataclass(frozen=True)
class Metric:
    """A part for each transformer. Several are scaled so that they count equally."""

    parts: tuple[MetricPart, ...]

    @classmethod
    def suiting(
        cls, rows: list[Array], blocks: list[Blocks], *, need_histograms: bool = False
    ) -> Self:
        """From each transformer's rows for the training clips, and its blocks."""
        parts = [
            MetricPart.suiting(*each, need_histograms) for each in zip(rows, blocks, strict=True)
        ]
        spreads = np.array(
            [p.points(r).var(axis=0).sum() for p, r in zip(parts, rows, strict=True)]
        )
        shares = 1 / np.where(spreads > 1e-20, spreads, spreads.max() or 1)
        scales = np.sqrt(shares / shares.sum())  # points of length 1 keep that length
        return cls(tuple(replace(p, scale=float(s)) for p, s in zip(parts, scales, strict=True)))

    @classmethod
    def plain(cls, n_features: int) -> Self:
        return cls((MetricPart("plain", (n_features,)),))

    @property
    def n_features(self) -> int:
        return sum(sum(part.widths) for part in self.parts)

    @property
    def blocks(self) -> Blocks:
        """Each transformer has an equal share, which its blocks divide."""
        widths = (width for part in self.parts for width in part.widths)
        shares = (share / sum(part.shares) for part in self.parts for share in part.shares)
        return Blocks(tuple(widths), tuple(shares))

    def points(self, rows: Array) -> Array:
        if rows.shape[1] != self.n_features:
            raise ValueError(f"the features have {rows.shape[1]} columns, not {self.n_features}")
        columns = np.split(rows, np.cumsum([sum(part.widths) for part in self.parts])[:-1], axis=1)
        return np.hstack(
            [part.points(each) for part, each in zip(self.parts, columns, strict=True)]
        )

    def distances(self, chords: Array) -> Array:
        """Euclidean distances as users see them: as angles, where points have length 1."""
        if any(part.kind == "plain" for part in self.parts):
            return chords
        return 2 * np.arcsin(np.minimum(chords / 2, 1))
