"""Sorting unlabelled videos into a tree."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.spatial.distance import squareform
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from dtcore.features.batch import ClipBatch
from dtcore.features.clip_models import learn_clips
from dtcore.features.codebook import CodebookFeatures
from dtcore.features.likelihoods import ClusterLikelihoods
from dtcore.features.texture_features import TextureFeatures
from dtcore.lds.hem import HEM_SETTINGS
from dtcore.lds.hierarchy import Hierarchy, build_hierarchy, checked_levels
from dtcore.lds.mixture import Mixture
from dtcore.recognition.base import FeatureEstimator, Features, desaturation_of
from dtcore.recognition.heads.color import train_by_color
from dtcore.recognition.heads.head import Identity, Trained
from dtcore.recognition.heads.kernels import squared_distance
from dtcore.recognition.heads.neighbours import Neighbours
from dtcore.recognition.metric import Metric
from dtcore.support.checks import Array, as_generator, check_choice
from dtcore.support.resources import require_memory, serial_blas
from dtcore.video.source import Videos


@dataclass(eq=False, repr=False)
class VideoClustering(ClusterMixin, FeatureEstimator):
    """Clusters videos at several levels, each of which merges whole clusters of the one before.

    Parameters
    ----------
    levels : sequence of int or None, default=(12, 6, 3)
        The falling numbers of clusters. None takes those of 12, 6 and 3 that are below the number
        of clips, or else 2.
    method : {"ward", "hem"}, default="ward"
        "ward" links the clips' features by Ward's rule, and HEM then gives each cluster its
        texture. "hem" is the paper's: a texture for each clip, and HEM level on level. It takes
        from `features` only how each clip is learned.
    features
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    labels_ : array of shape (n_videos,)
        Each clip's cluster at the finest level.
    hierarchy_ : Hierarchy
        All the levels, with the clips as its base components. It has no `mixtures` if the
        features have no codebook.
    features_, skipped_

    Examples
    --------
    >>> clips, _ = dtcore.datasets.make_clips(3, random_state=0)
    >>> dtcore.VideoClustering(levels=(4, 2)).fit(clips).hierarchy_.labels.shape
    (2, 12)
    """

    levels: Iterable[int] | int | None = (12, 6, 3)
    method: Literal["ward", "hem"] = "ward"
    features: Features = None
    methods: ClassVar[tuple[str, ...]] = ("ward", "hem")

    def fit(self, videos: Videos, y: object = None) -> Self:
        """Build the tree.

        Parameters
        ----------
        videos
        y : ignored
            Clustering needs no labels.

        Returns
        -------
        self
        """
        check_choice(self.method, "method", self.methods)
        batch = self._training_batch(videos)
        self._levels(batch)  # to refuse them before the work
        tree = self._by_ward(batch) if self.method == "ward" else self._by_hem(batch)
        self.hierarchy_ = replace(tree, labels=batch.aligned(tree.labels.T, -1).T)
        return self

    @property
    def labels_(self) -> Array:
        """Each clip's cluster at the finest level."""
        return self.hierarchy_.labels[0]

    def predict(self, videos: Videos) -> Array:
        """Give the finest cluster of each video. `hierarchy_.parents` gives the coarser ones.

        Parameters
        ----------
        videos

        Returns
        -------
        array of int, of shape (n_videos,)
        """
        check_is_fitted(self)
        batch, scores = self._scores(videos, n_outputs=1)
        return batch.aligned(scores.argmax(axis=1), -1)

    def _default_features(self) -> TextureFeatures:
        features = TextureFeatures()
        if self.method == "hem":  # a clip's only texture should not be spent on faint noise
            features.patches = replace(features.default_patches(), contrast_floor=1 / 64)
        return features

    def _levels(self, batch: ClipBatch) -> list[int]:
        batch.check(need_one=True)
        n_clips = len(batch.good)
        allowed = [K for K in (12, 6, 3) if n_clips > K] or [2]
        levels = allowed if self.levels is None else checked_levels(self.levels)
        if levels[0] > n_clips:
            raise ValueError(f"cannot make {levels[0]} clusters of {n_clips} videos; lower levels")
        return levels

    def _by_hem(self, batch: ClipBatch) -> Hierarchy:
        config = self._clip_config(batch, n_components=1)
        spec, (textures,) = learn_clips(batch, [config])
        levels = self._levels(batch)
        tree = build_hierarchy(
            Mixture.pool(textures.values()),
            levels,
            random_state=self.random_state,
            n_frames=config.patches.size[0],
            n_jobs=self.n_jobs,
            progress=False,
        )
        features = ClusterLikelihoods(
            spec, config, tree.mixtures[0], HEM_SETTINGS.virtual_per_texture
        )
        self._keep(batch, features, Metric.plain(levels[0]), Identity())
        return tree

    def _by_ward(self, batch: ClipBatch) -> Hierarchy:
        work = f"Linking {batch.n_clips:,} clips"
        require_memory(24.0 * batch.n_clips**2, work, "use the hem method")
        features, metric, points = self._fit_features(batch)
        levels = self._levels(batch)
        with serial_blas:
            distances = np.sqrt(squareform(squared_distance(points, points), checks=False))
        labels = np.tile(np.arange(len(points)), (len(levels), 1))
        if merged := [K for K in levels if len(points) > K]:
            labels[-len(merged) :] = cut_tree(ward(distances), merged).T

        parents = [up[np.unique(fine, return_index=True)[1]] for fine, up in pairwise(labels)]
        has_codebook = isinstance(features, CodebookFeatures)
        mixtures = self._cluster_textures(features, points, labels) if has_codebook else []

        def nearest_clip(examples: Array) -> Trained:
            return Trained(
                Neighbours("euclidean", 1, examples, labels[0]), np.empty(0), np.empty(0)
            )

        head = train_by_color(
            nearest_clip, points, np.eye(levels[0])[labels[0]], desaturation_of(features, metric)
        ).head
        self._keep(batch, features, metric, head)
        return Hierarchy(mixtures, labels, parents)

    def _cluster_textures(
        self, features: CodebookFeatures, points: Array, labels: Array
    ) -> list[Mixture]:
        """For each level, HEM's reduction of each cluster's codewords to one texture."""
        encoder, rng, mixtures = features.encoder_, as_generator(self.random_state), []
        usage, codewords = encoder.codeword_usage(points**2), features.codebook_.stack
        for level in labels:
            totals = (usage[level == k].sum(axis=0) for k in range(level.max() + 1))
            bases = (Mixture.from_stack(codewords, weights) for weights in totals)
            textures = [self._reduce(base, 1, encoder.scorers[0].patches, rng) for base in bases]
            mixtures.append(Mixture.pool(textures, np.bincount(level)))
        return mixtures

    def _facts(self) -> dict[str, Any]:
        return {"method": self.method} | self.hierarchy_.describe() | self.encoder_.describe()
