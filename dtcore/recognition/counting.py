"""Counting a video's patches by codeword, and by what normalisation removed from them.

Counts have shape (codewords, 1 + bins). Column 0 is the plain count. The other columns share it
out again among a few levels of each of the patch's motion, static detail and brightness or colour.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dtcore.lds.mixture import Mixture
from dtcore.recognition.intake import Intake
from dtcore.support.checks import Array
from dtcore.video.patches import PatchBlock
from dtcore.video.source import Source

_OCTAVE_BINS = 4  # for deviations from 1/256 to 1/4 of the peak
_LEVEL_BINS = 5
_LEVEL_WEIGHT = 0.35  # brightness changes with the light, so it counts for less


@dataclass(frozen=True)
class Counter:
    intake: Intake
    codebook: Mixture
    soft: bool
    by_context: bool

    def blocks(self, source: Source, threads: int) -> Iterator[tuple[PatchBlock, Array, Array]]:
        """Patches, their shares (N, codewords), and what each adds to its codeword's row."""
        for block, weight in self.intake.blocks(source):
            context = np.ones((len(block.positions), 1), np.float32)
            if self.by_context:
                context = np.hstack([context, *_context(block, self.intake.peak or 1)])
            yield block, self._shares(block, threads), context * np.float32(weight)

    def __call__(self, source: Source, threads: int) -> Array:
        parts = self.blocks(source, threads)
        return np.asarray(sum((shares.T @ context).astype(float) for _, shares, context in parts))

    def _shares(self, block: PatchBlock, threads: int) -> Array:
        if len(block.positions) == 0:
            return np.zeros((0, len(self.codebook)), np.float32)
        scores = self.codebook.scores(block.sequences, threads, contenders_only=True)
        best = np.arange(len(scores)), scores.argmax(axis=1)
        shares = np.zeros(scores.shape, np.float32)
        if not self.soft:
            shares[best] = 1
            return shares
        np.subtract(scores, scores[best][:, None], out=shares, casting="same_kind")
        np.exp(np.maximum(shares, -30, out=shares), out=shares)  # no slow denormal numbers
        shares /= (shares @ np.ones(len(self.codebook), np.float32))[:, None]
        return shares


def _context(block: PatchBlock, peak: float) -> Iterator[Array]:
    for variance in (block.motion, block.detail):
        yield _bins(np.log2(variance * (256 / peak) ** 2 + 0.1) / 12, _OCTAVE_BINS)
    level = block.level / peak
    grey = level.mean(axis=1)
    yield _LEVEL_WEIGHT * _bins(grey, _LEVEL_BINS)
    if level.shape[1] == 3:
        red, green, blue = level.T / np.maximum(np.abs(grey), 0.05)
        yield _bins(0.5 + (red - green) / 2, _LEVEL_BINS)
        yield _bins(0.5 + (blue - (red + green) / 2) / 2, _LEVEL_BINS)


def _bins(values: Array, count: int) -> Array:
    """Each value of [0, 1], shared between the two nearest of `count` evenly spaced levels."""
    at = np.clip(values, 0, 1).astype(np.float32) * (count - 1)
    return np.maximum(1 - np.abs(at - np.arange(count, dtype=np.float32)[:, None]), 0).T
