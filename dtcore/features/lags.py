"""Scoring patches by the products of frames that are near in time.

A patch y of a texture with no mean is Gaussian, with log-density `constant - y' P y / 2`. If the
frames show nearly all of the state, then distant frames tell nothing that nearer ones do not: P's
blocks vanish away from its diagonal, and are alike along it but for the two ends. With the nearest
matrix of that form in place of P, the density is linear in a few sums of products of pixels. They
are taken once for a patch, and each texture then costs one short dot product.
"""

from typing import NamedTuple, Self

import numpy as np

from dtcore._native import patches_core
from dtcore.lds.stack import Stack
from dtcore.support.checks import Array
from dtcore.video.patch_block import PatchBlock
from dtcore.video.patches import PatchExtractor

_MOST_PIXELS_PER_STATE = 1.5


def suits_lags(patches: PatchExtractor, textures: Stack) -> bool:
    """Whether the scores would be both nearly exact, and quicker."""
    return (
        patches.normalize == "contrast"
        and patches.size[0] > 2
        and textures.n < textures.m <= _MOST_PIXELS_PER_STATE * textures.n
        and np.allclose(textures.mean_videos(patches.size[0]), 0)
    )


class LagForm(NamedTuple):
    """Some textures' log-densities, in the form of csrc/patches/lags.hpp."""

    terms: Array
    weights: Array
    constants: Array

    @classmethod
    def of(cls, textures: Stack, length: int, n_lags: int) -> Self:
        """For patches of `length` frames. Frames more than `n_lags` apart count as unrelated."""
        K, m = textures.K, textures.m
        covariance = _covariance(textures, length)
        precision = np.linalg.inv(covariance).reshape(K, length, m, length, m)
        # Each run of blocks that are made alike: its lag, its first frame, and how many there are.
        runs = [(0, 0, 1), (0, 1, length - 2), (0, length - 1, 1)]
        runs += [(lag, 0, length - lag) for lag in range(1, min(n_lags + 1, length))]
        terms, weights = [], []
        blocks = np.einsum("rst,ksitj->rkij", _fitting(runs, length), precision, optimize=True)
        for (lag, first, count), block in zip(runs, blocks, strict=True):
            i, j = np.indices((m, m)).reshape(2, -1) if lag else np.tril_indices(m)
            a, b = (first + lag) * m + i, first * m + j
            terms.append(np.c_[a, b, np.full(len(a), count)])
            weights.append(block[:, i, j] * np.where(a == b, -0.5, -1))
        constants = -0.5 * np.linalg.slogdet(2 * np.pi * covariance)[1]
        return cls(np.vstack(terms), np.hstack(weights).T.astype(np.float32, order="C"), constants)

    def scores(self, block: PatchBlock) -> Array:
        """(N, K), for patches that have their mean removed."""
        return patches_core.score_by_lags(block.pixels, block.gains, *self)


def _fitting(runs: list[tuple[int, int, int]], length: int) -> Array:
    """Each run's least-squares block, as weights of all the blocks, (runs, length, length).

    Patches have no temporal mean, so what the blocks would do with one does not count.
    """
    frames = np.eye(length) - 1 / length
    below = [frames[t + lag : t + lag + n].T @ frames[t : t + n] for lag, t, n in runs]
    above = [each.T for each, (lag, _, _) in zip(below, runs, strict=True) if lag]
    patterns = np.reshape(below + above, (-1, length**2))
    return np.linalg.pinv(patterns, 1e-9).T[: len(runs)].reshape(-1, length, length)


def _covariance(textures: Stack, length: int) -> Array:
    """Of all the values of a sequence, (K, length * m, length * m)."""
    (A, C, Q, r, _, state, _), K, m = textures, textures.K, textures.m
    blocks = np.empty((K, length, m, length, m))
    for s in range(length):
        ahead = state @ C.mT  # the covariance of each later state with frame s
        for t in range(s, length):
            blocks[:, t, :, s] = C @ ahead
            blocks[:, s, :, t] = blocks[:, t, :, s].mT
            ahead = A @ ahead
        blocks[:, s, :, s] += r.reshape(K, -1, 1) * np.eye(m)
        state = A @ state @ A.mT + Q
    return blocks.reshape(K, length * m, -1)
