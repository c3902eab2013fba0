"""The one stream of scored patches. Histograms, timelines, maps and segmentation all reduce it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.mixture import Mixture
from dtcore.support.checks import Array
from dtcore.video.patches import PatchBlock, PatchExtractor, patch_blocks
from dtcore.video.stream import FrameStream

# Steps for frames, rows and columns. Their multiples, modulo 1, cover 0 to 1 evenly.
_IRRATIONAL_STEPS = np.array([2**0.5, 0.7548776662466927, 0.5698402909980532])


@dataclass(frozen=True)
class PatchBudget:
    """How many patches are scored for each frame: `at_start / t` at frame t, or `least` if more.

    A short clip is thus scored in full, and a long one no slower than it is decoded. The budget
    does not depend on the clip's length, which a live stream does not know.
    """

    at_start: float = 12_000
    least: float = 24

    def thin(self, block: PatchBlock, patches: PatchExtractor) -> tuple[PatchBlock, Array]:
        """An even sample of each window's patches, and how many patches each one stands for."""
        starts = block.positions[:, 0]
        counts = np.searchsorted(starts, starts, "right") - np.searchsorted(starts, starts)
        chance = patches.step[0] * np.maximum(self.at_start / (starts + 1), self.least) / counts
        if np.all(chance >= 1):
            return block, np.ones(len(chance))
        kept = (block.positions / patches.step * _IRRATIONAL_STEPS).sum(axis=1) % 1 < chance
        return block.take(kept), 1 / np.minimum(chance[kept], 1)


@dataclass(frozen=True)
class ScoredPatches:
    """A block of patches with their log-likelihoods, (N, K)."""

    patches: PatchBlock
    weights: Array  # (N,): how many patches each stands for
    scores: Array
    inverse_temperature: float

    @cached_property
    def responsibilities(self) -> Array:
        """Each patch shared among the textures, (N, K), in float32."""
        if self.inverse_temperature == np.inf:
            return np.eye(self.scores.shape[1], dtype=np.float32)[self.scores.argmax(axis=1)]
        return lds_core.softmax(self.scores, self.inverse_temperature)


@dataclass(frozen=True)
class PatchScorer:
    """Scores the patches of a video under each of some textures.

    Attributes
    ----------
    budget
        None scores every patch.
    inverse_temperature
        Multiplies the scores before they become responsibilities. Infinity gives each patch to its
        likeliest texture.
    exact
        Whether scores far below a patch's best must be exact too, which costs time.
    """

    patches: PatchExtractor
    textures: Mixture
    budget: PatchBudget | None = None
    inverse_temperature: float = 1.0
    exact: bool = False

    def blocks(self, stream: FrameStream) -> Iterator[ScoredPatches]:
        """The scored patches in order of time, in constant memory. A block may be empty."""
        for block in patch_blocks(self.patches, stream):
            weights = np.ones(len(block.positions))
            if self.budget:
                block, weights = self.budget.thin(block, self.patches)
            scores = np.empty((0, len(self.textures)))
            if len(weights):
                Y = block.sequences
                scores = self.textures.scores(Y, stream.threads, contenders_only=not self.exact)
            yield ScoredPatches(block, weights, scores, self.inverse_temperature)
