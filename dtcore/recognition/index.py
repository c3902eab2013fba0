"""Searching a collection for clips that move like a query."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dtcore.recognition.bag_of_systems import UsesFeatures
from dtcore.storage import storable
from dtcore.support.checks import Array, check_int
from dtcore.support.resources import serial_blas
from dtcore.video.source import VideoLike, video_list


@storable
@dataclass(eq=False, repr=False)
class VideoIndex(UsesFeatures):
    """Ranks clips by the square-root distance between the histograms of `VideoClassifier`.

    Attributes:
        features: A `BagOfSystems`, as for `VideoClassifier`.
        ids_: For each clip, its path as it was given, or an array's position in the index.

    The other options are those of `VideoEstimator`.
    """

    features: Any = None

    def fit(self, videos: Any, y: Any = None) -> Self:
        """Learns the codebook from `videos`, and indexes them."""
        videos = video_list(videos)
        self.features_, X = self._fit_features(videos, by_context=True)
        self.ids_: list[str | int] = []
        self.roots_ = np.empty((0, X.shape[1]))
        return self._insert(videos, X)

    def add(self, videos: Any) -> Self:
        """Indexes more clips with the same codebook. A path that is indexed already is updated."""
        videos = video_list(videos)
        return self._insert(videos, self._histograms(videos, by_context=True))

    def _insert(self, videos: list[VideoLike], X: Array) -> Self:
        row_of, rows = {name: row for row, name in enumerate(self.ids_)}, []
        for video in videos:
            name = os.fspath(video) if isinstance(video, str | os.PathLike) else len(row_of)
            rows.append(row_of.setdefault(name, len(row_of)))
        roots = np.pad(self.roots_, ((0, len(row_of) - len(self.roots_)), (0, 0)))
        roots[rows] = np.sqrt(X)
        self.ids_, self.roots_ = list(row_of), roots
        return self

    def search(self, videos: Any, k: int = 5) -> tuple[Array, Array]:
        """The ids of the k nearest clips, and their distances from 0 to pi / 2, nearest first.

        Both are (n_videos, k), or narrower if the index holds fewer than k clips.
        """
        k = check_int(k, "k")
        X = self._histograms(videos, by_context=True)
        nearest, distances = [], []
        with serial_blas:
            for root in np.sqrt(X):
                nearest.append(np.argsort(-(self.roots_ @ root), kind="stable")[:k])
                chords = np.linalg.norm(self.roots_[nearest[-1]] - root, axis=1)
                distances.append(np.maximum.accumulate(2 * np.arcsin(chords / 2)))
        ids = np.array(self.ids_, object if str in map(type, self.ids_) else int)
        return ids[np.array(nearest)], np.array(distances)
