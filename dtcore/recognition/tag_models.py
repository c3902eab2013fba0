"""Supervised multiclass labelling (section 5.3 of the HEM paper): a mixture for each tag."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp

from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture
from dtcore.recognition.intake import Intake
from dtcore.storage import storable
from dtcore.support.checks import Array
from dtcore.video.source import Source


@storable
@dataclass(frozen=True)
class TagModels:
    intake: Intake
    mixtures: list[Mixture]

    @classmethod
    def learn(
        cls,
        intake: Intake,
        videos: list[Mixture],
        targets: Array,
        n_components: int,
        **options: Any,
    ) -> Self:
        """Pools the mixtures of the videos that carry each tag, and reduces them by HEM."""
        pools = (Mixture.pool(videos[i] for i in np.flatnonzero(tagged)) for tagged in targets.T)
        fits = (reduce_mixture(pool, min(n_components, len(pool)), **options) for pool in pools)
        return cls(intake, [fit.mixture for fit in fits])

    def blocks(self, source: Source, threads: int) -> Iterator[tuple[Array, Array, float]]:
        """Patch positions, log-likelihoods (N, tags), and the patches that each stands for."""
        for block, weight in self.intake.blocks(source):
            if len(block.positions):
                Y = block.sequences
                scores = [logsumexp(m.scores(Y, threads), 1, m.weights) for m in self.mixtures]
                yield block.positions, np.stack(scores, axis=1), weight

    def __call__(self, source: Source, threads: int) -> Array:
        """The mean log-likelihood of the video's patches under each tag, which ranks as eq. 39."""
        parts = [(w * s.sum(axis=0), w * len(s)) for _, s, w in self.blocks(source, threads)]
        sums, counts = zip(*parts, strict=True)
        return np.sum(sums, axis=0) / sum(counts)
