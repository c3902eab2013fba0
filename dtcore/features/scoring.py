"""The one stream of scored patches. Histograms, timelines, maps and segmentation all reduce it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dtcore._native import lds_core
from dtcore.features.lags import LagForm
from dtcore.lds.mixture import Mixture
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy
from dtcore.support.resources import serial_blas
from dtcore.video.patch_block import PatchBlock
from dtcore.video.patches import PatchBudget, PatchExtractor, Scale, patch_blocks
from dtcore.video.stream import FrameStream


@dataclass(frozen=True)
class ScoredPatches:
    """A block of patches with their log-likelihoods, (N, K)."""

    patches: PatchBlock
    scores: Array
    inverse_temperature: float

    @lazy
    def responsibilities(self) -> Array:
        """Each patch shared among the textures, (N, K), in float32."""
        if self.inverse_temperature == np.inf:
            return np.eye(self.scores.shape[1], dtype=np.float32)[self.scores.argmax(axis=1)]
        return lds_core.softmax(self.scores, self.inverse_temperature)


@dataclass(frozen=True)
class PatchScorer:
    """Scores the patches of a video, at one scale, under each of some textures.

    Attributes
    ----------
    budget
        None scores every patch.
    inverse_temperature
        Multiplies the scores before they become responsibilities. Infinity gives each patch to its
        likeliest texture.
    exact
        Whether scores far below a patch's best must be exact too, which costs time.
    n_lags
        If given, scores are approximated from the products of frames up to this far apart.
    """

    patches: PatchExtractor
    textures: Mixture
    budget: PatchBudget | None = None
    inverse_temperature: float = 1.0
    exact: bool = False
    n_lags: int | None = None

    @property
    def scale(self) -> Scale:
        return Scale(self.patches, self.budget)

    def blocks(self, stream: FrameStream) -> Iterator[ScoredPatches]:
        """`scored_blocks` for this scorer alone."""
        return (block for (block,) in scored_blocks([self], stream))

    def score(self, block: PatchBlock, threads: int) -> ScoredPatches:
        scores = np.empty((0, len(self.textures)))
        if len(block) and self.n_lags:
            scores = self._lag_form.scores(block)
        elif len(block):
            scores = self.textures.scores(block.sequences, threads, contenders_only=not self.exact)
        return ScoredPatches(block, scores, self.inverse_temperature)

    def __getstate__(self) -> dict[str, object]:
        """The lag form travels too, or other processes would derive it again for each task."""
        return vars(self) | ({"_lag_form": self._lag_form} if self.n_lags else {})

    @lazy
    def _lag_form(self) -> LagForm:
        with serial_blas:
            return LagForm.of(self.textures.stack, self.patches.size[0], self.n_lags or 0)


def scored_blocks(
    scorers: Sequence[PatchScorer], stream: FrameStream, n_frames: int | None = None
) -> Iterator[list[ScoredPatches]]:
    """`patch_blocks`, with a block for each scorer."""
    for blocks in patch_blocks([scorer.scale for scorer in scorers], stream, n_frames):
        yield [s.score(block, stream.threads) for s, block in zip(scorers, blocks, strict=True)]
