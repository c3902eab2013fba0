"""Sorting unlabelled videos into a tree."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.spatial.distance import squareform
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from dtcore.lds.hem import assign_textures, reduce_mixture
from dtcore.lds.hierarchy import Hierarchy, build_hierarchy, checked_levels
from dtcore.lds.mixture import Mixture
from dtcore.recognition.bag_of_systems import UsesFeatures
from dtcore.storage import storable
from dtcore.support.checks import Array, as_generator, check_choice
from dtcore.support.resources import require_memory, serial_blas, thread_count
from dtcore.video.source import video_list

METHODS = ("ward", "hem")


@storable
@dataclass(eq=False, repr=False)
class VideoClustering(ClusterMixin, UsesFeatures):
    """Clusters videos at several levels, each of which merges whole clusters of the one before.

    Attributes:
        levels: The falling numbers of clusters.
        method: "ward" links the clips' histograms by Ward's rule, and HEM then gives each cluster
            its texture. "hem" is the paper's: a texture for each clip, and HEM level on level.
        features: A `BagOfSystems`. "hem" takes from it only how each video is learned.
        labels_: Each clip's cluster at the finest level.
        hierarchy_: A `Hierarchy` whose base components are the clips.

    The other options are those of `VideoEstimator`.
    """

    levels: Any = (12, 6, 3)
    method: str = "ward"
    features: Any = None

    def fit(self, videos: Any, y: Any = None) -> Self:
        check_choice(self.method, "method", METHODS)
        videos, levels = video_list(videos), checked_levels(self.levels)
        if levels[0] > len(videos):
            raise ValueError(
                f"cannot make {levels[0]} clusters of {len(videos)} videos; lower levels"
            )
        self.hierarchy_ = (self._by_ward if self.method == "ward" else self._by_hem)(videos, levels)
        self.labels_ = self.hierarchy_.labels[0]
        return self

    def _by_hem(self, videos: list[Any], levels: list[int]) -> Hierarchy:
        self.intake_, self.recipe_, textures = self._learn_mixtures(videos, 1)
        self.roots_: Array | None = None
        options = self._hem_options(self.recipe_.patches)
        return build_hierarchy(
            Mixture.pool(textures), levels, random_state=self.random_state, **options
        )

    def _by_ward(self, videos: list[Any], levels: list[int]) -> Hierarchy:
        require_memory(
            24.0 * len(videos) ** 2, f"Linking {len(videos):,} clips", 'use method="hem"'
        )
        self.features_, X = self._fit_features(videos, by_context=True)
        self.roots_ = roots = np.sqrt(X)
        with serial_blas:
            chords = np.sqrt(np.maximum(2 - 2 * squareform(roots @ roots.T, checks=False), 0))
        labels = np.tile(np.arange(len(X)), (len(levels), 1))
        if merged := [K for K in levels if len(X) > K]:
            labels[-len(merged) :] = cut_tree(ward(chords), merged).T

        codebook, rng = self.features_.codebook_, as_generator(self.random_state)
        usage = X.reshape(len(X), len(codebook), -1).sum(axis=2)
        options = self._hem_options(self.features_.intake_.patches)
        options["random_state"] = rng

        def summarise(level: Array) -> Mixture:
            shares = (usage[level == k].sum(axis=0) for k in range(level.max() + 1))
            bases = (Mixture.from_stack(codebook.stack, weights) for weights in shares)
            textures = [reduce_mixture(base, 1, **options).mixture for base in bases]
            return Mixture.pool(textures, np.bincount(level))

        parents = [up[np.unique(fine, return_index=True)[1]] for fine, up in pairwise(labels)]
        return Hierarchy([summarise(level) for level in labels], labels, parents)

    def predict(self, videos: Any) -> Array:
        """The finest cluster of each video; `hierarchy_.parents` gives the coarser ones."""
        check_is_fitted(self)
        if self.roots_ is not None:
            X = self._histograms(videos, by_context=True)
            with serial_blas:
                return self.labels_[np.argmax(np.sqrt(X) @ self.roots_.T, axis=1)]
        textures = Mixture.pool(self._learn_each(videos, self.recipe_, self.intake_)[1])
        finest, n_frames = self.hierarchy_.mixtures[0], self.recipe_.patches.size[0]
        return assign_textures(finest, textures, n_frames, thread_count(self.n_jobs))
