"""The HEM paper's own features for tags and clusters: log-likelihoods under their textures."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logsumexp

from dtcore.features.batch import ClipBatch
from dtcore.features.clip_models import ClipModelConfig, learn_clips
from dtcore.features.encoder import Encoder, Explainer, PatchEncoder, Shares
from dtcore.features.maps import PatchMaps, average_over_time
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.lds.distances import expected_log_likelihood
from dtcore.lds.mixture import Mixture
from dtcore.support.checks import Array
from dtcore.video.patches import Scale
from dtcore.video.source import VideoSource


@dataclass(frozen=True, eq=False)
class TagLikelihoods(PatchEncoder):
    """The mean log-likelihood of a clip's patches under each tag, which ranks tags as eq. 39.

    The scorer holds the components of all the tags' mixtures, and `weights` (tags, components)
    gives each tag its own.
    """

    spec: ReadSpec
    scorer: PatchScorer
    weights: Array

    @classmethod
    def of(cls, spec: ReadSpec, scale: Scale, mixtures: list[Mixture | None]) -> Self:
        """A tag that no clip had has no mixture."""
        scorer = PatchScorer(
            scale.patches, Mixture.pool(filter(None, mixtures)), scale.budget, exact=True
        )
        return cls(spec, scorer, block_diag(*(each.weights if each else [] for each in mixtures)))

    @property
    def scorers(self) -> list[PatchScorer]:
        return [self.scorer]

    def shares(self, blocks: list[ScoredPatches]) -> Shares:
        """The first sum is of the patches' weights, and the others of their weighted scores."""
        (block,) = blocks
        by_tag = np.c_[np.ones(len(block.patches)), self._by_tag(block)]
        return [[(by_tag, block.patches.weights[:, None])]]

    def row(self, sums: Array) -> Array:
        return sums[..., 1:] / sums[..., :1]

    def locate(self, source: VideoSource, explain: Explainer) -> PatchMaps:
        with self.spec.open(source) as stream:
            return average_over_time(self.scorers, stream, lambda _, block: self._by_tag(block))

    def _by_tag(self, block: ScoredPatches) -> Array:
        lowest = block.scores.min(axis=1)  # for a tag with no mixture
        by_tag = [
            logsumexp(block.scores[:, w > 0], 1, w[w > 0]) if w.any() else lowest
            for w in self.weights
        ]
        return np.stack(by_tag, axis=1)


@dataclass(frozen=True, eq=False)
class ClusterLikelihoods(Encoder):
    """HEM's E-step for a clip's own texture: its log-odds for each of the `clusters`.

    Each texture stands for `n_virtual` sequences.
    """

    spec: ReadSpec
    config: ClipModelConfig
    clusters: Mixture
    n_virtual: float

    def encode_batch(self, batch: ClipBatch) -> Array:
        if not (textures := learn_clips(batch, [self.config], self.spec)[1][0]):
            return np.empty((0, len(self.clusters)))
        sources, n_frames = Mixture.pool(textures.values()), self.config.patches.size[0]
        expected = expected_log_likelihood(
            sources, self.clusters, n_frames, n_jobs=batch.options.n_jobs
        )
        return self.n_virtual * expected + np.log(self.clusters.weights)

    def describe(self) -> dict[str, Any]:
        textures = self.clusters.stack
        return {"states": textures.n, "channels": textures.m, "patches": vars(self.config.patches)}
