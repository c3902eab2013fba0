"""Histograms of the codewords that a clip's patches match (section 5.4 of the HEM paper).

A clip is first reduced to *counts*, (codewords, bins), with the bins of all the descriptors side
by side. Counts add up over patches, so those of any stretch or place cost nothing more.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dtcore.features.descriptors import Descriptor
from dtcore.features.encoder import Explainer, PatchEncoder
from dtcore.features.maps import PatchMaps, sum_over_time
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.support.checks import Array
from dtcore.video.source import VideoSource
from dtcore.video.timing import stretch_of


@dataclass(frozen=True, eq=False)
class HistogramEncoder(PatchEncoder):
    """The fitted part of `BagOfSystems` and `TextureFeatures`.

    Attributes
    ----------
    idf
        A weight for each codeword.
    square_root
        Whether rows are the square roots of histograms, or histograms.
    """

    spec: ReadSpec
    scorer: PatchScorer
    descriptors: tuple[Descriptor, ...]
    idf: Array
    square_root: bool

    def encode(self, source: VideoSource) -> Array:
        return self.row(self.counts(source))

    def counts(self, source: VideoSource) -> Array:
        with self.spec.open(source) as stream:
            return np.asarray(sum(_count(b, self._bins(b)) for b in self.blocks(stream)))

    def row(self, counts: Array) -> Array:
        weighted = (counts * self.idf[:, None] * self._bin_weights).ravel()
        histogram = weighted / weighted.sum()
        return np.sqrt(histogram) if self.square_root else histogram

    def with_idf_of(self, counts: Array) -> Self:
        """Weighs codewords by eq. 41, smoothed so that none gets 0 or infinity.

        `counts` are those of the training clips, (clips, codewords, bins).
        """
        n_clips = np.sum(counts.sum(axis=2) / len(self.descriptors) >= 0.5, axis=0)
        return replace(self, idf=np.log((len(counts) + 2) / (n_clips + 1)))

    def codeword_usage(self, rows: Array) -> Array:
        """Each codeword's share of each of some rows, (clips, codewords)."""
        histograms = rows**2 if self.square_root else rows
        return histograms.reshape(len(rows), len(self.idf), -1).sum(axis=2)

    def column_names(self) -> list[str]:
        bins = [
            f"_{d.name}{i}" if d.name else "" for d in self.descriptors for i in range(d.n_bins)
        ]
        return [f"codeword{k}{name}" for k in range(len(self.idf)) for name in bins]

    def describe(self) -> dict[str, Any]:
        return {"codewords": len(self.idf)} | super().describe()

    def stretches(self, source: VideoSource, seconds: float) -> Iterator[Array | None]:
        """A patch belongs to the stretch in which its middle lies."""
        with self.spec.open(source) as stream:
            if seconds < (step := self.scorer.patches.step[0] / stream.known_fps()):
                raise ValueError(
                    f"every must be at least a patch's step, {step:.3g} s, not {seconds}"
                )
            current, counts = 0, np.zeros((len(self.idf), len(self._bin_weights)))
            for block in self.blocks(stream):
                stretch, bins = stretch_of(block.patches.times, seconds), self._bins(block)
                while True:
                    counts = counts + _count(block, bins, stretch == current)
                    if current >= stretch_of(block.patches.last_time, seconds):
                        break
                    yield self.row(counts) if counts.any() else None
                    current, counts = current + 1, np.zeros_like(counts)
            yield self.row(counts) if counts.any() else None

    def locate(self, source: VideoSource, explain: Explainer) -> PatchMaps:
        """To first order a score is a sum over columns, and a column's patches share its term."""
        counts = self.counts(source)
        scores, terms = explain(self.row(counts))
        n_patches = counts.sum() / len(self.descriptors)
        per_patch = terms * n_patches / np.maximum(counts, 1e-30).reshape(-1, 1)

        def patch_scores(block: ScoredPatches) -> Array:
            by_bin = block.responsibilities @ per_patch.reshape(len(counts), -1)
            by_bin = by_bin.reshape(len(by_bin), counts.shape[1], len(scores))
            return scores - terms.sum(axis=0) + np.einsum("nb,nbt->nt", self._bins(block), by_bin)

        with self.spec.open(source) as stream:
            return sum_over_time(self.scorer, stream, patch_scores)

    @property
    def _bin_weights(self) -> Array:
        return np.concatenate([np.full(d.n_bins, d.weight) for d in self.descriptors])

    def _bins(self, block: ScoredPatches) -> Array:
        return np.hstack([d.bins(block.patches, self.spec.peak or 1) for d in self.descriptors])


def _count(block: ScoredPatches, bins: Array, among: Array | slice = slice(None)) -> Array:
    weighted = bins[among] * block.weights[among, None].astype(np.float32)
    return (block.responsibilities[among].T @ weighted).astype(float)
