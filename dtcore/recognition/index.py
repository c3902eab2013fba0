"""Searching a collection for clips that move like a query."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.recognition.base import FeatureEstimator, Features, desaturation_of
from dtcore.recognition.heads.neighbours import Gallery
from dtcore.support.checks import Array, check_int
from dtcore.support.resources import serial_blas
from dtcore.video.source import Videos


@dataclass(eq=False, repr=False)
class VideoIndex(FeatureEstimator):
    """Ranks the clips of a collection by how near their features are to a query's.

    Parameters
    ----------
    features
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    ids_ : list of str or int
        For each clip, its path as it was given. An array's id is its position among all the clips
        that the index was given, so skipping one changes no other's.
    skipped_ : array of int
        The clips of the last `fit` or `add` that were left out under `on_error="skip"`.
    features_

    Examples
    --------
    >>> clips, _ = dtcore.datasets.make_clips(3, random_state=0)
    >>> ids, distances = dtcore.VideoIndex().fit(clips).search(clips[5:6], k=1)
    >>> ids.tolist()
    [[5]]
    """

    features: Features = None

    def fit(self, videos: Videos, y: object = None) -> Self:
        """Learn the features from some clips, and index them.

        Parameters
        ----------
        videos
        y : ignored
            Searching needs no labels.

        Returns
        -------
        self
        """
        batch = self._training_batch(videos)
        features, metric, points = self._fit_features(batch)
        self._keep(batch, features, metric, Gallery(np.empty((0, metric.n_features))))
        self.ids_: list[str | int] = []
        self.n_given_ = 0
        return self._insert(batch, points)

    def add(self, videos: Videos) -> Self:
        """Index more clips with the same features. A path that is indexed already is updated.

        Parameters
        ----------
        videos

        Returns
        -------
        self
        """
        return self._insert(*self._points(videos))

    def search(self, videos: Videos, k: int = 5) -> tuple[Array, Array]:
        """Find the indexed clips that are nearest to each query, nearest first.

        Parameters
        ----------
        videos
        k : int, default=5
            How many to find. There are fewer if the index holds fewer clips.

        Returns
        -------
        ids : array of shape (n_videos, k)
            Entries of `ids_`.
        distances : array of shape (n_videos, k)
            For histograms, the angle between their square roots, from 0 to pi / 2. For features
            that are neither histograms nor unit vectors, the Euclidean distance.
        """
        k = check_int(k, "k")
        batch, points = self._points(videos)
        with serial_blas:
            nearest, chords = self._gallery.nearest(points, k)
            # A grey query is compared with the clips as they would be in grey.
            desaturation = desaturation_of(self.features_, self.metric_)
            if desaturation and (grey := desaturation.is_grey(points)).any():
                gallery = self._gallery.in_grey(desaturation)
                nearest[grey], chords[grey] = gallery.nearest(desaturation.apply(points[grey]), k)
        ids = np.array(self.ids_, object if str in map(type, self.ids_) else int)
        distances = self.metric_.distances(chords)
        return batch.aligned(ids[nearest], None), batch.aligned(distances, np.nan)

    @property
    def _gallery(self) -> Gallery:
        assert isinstance(self.head_, Gallery)
        return self.head_

    def _insert(self, batch: ClipBatch, points: Array) -> Self:
        row_of, rows = {name: row for row, name in enumerate(self.ids_)}, []
        for i, video in enumerate(batch.videos):
            name = os.fspath(video) if isinstance(video, str | os.PathLike) else self.n_given_
            self.n_given_ += name not in row_of
            if i not in batch.faults:
                rows.append(row_of.setdefault(name, len(row_of)))
        indexed = np.pad(self._gallery.points, ((0, len(row_of) - len(self.ids_)), (0, 0)))
        indexed[rows] = points
        self.ids_, self.head_ = list(row_of), Gallery(indexed)
        self._note_skipped(batch)
        return self

    def _facts(self) -> dict[str, Any]:
        return {"indexed": len(self.ids_)} | self.encoder_.describe()
