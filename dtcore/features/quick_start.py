"""A clip's mixture without EM's search: its patches are grouped, and each group is regressed.

Growing a mixture by trial splits costs several times as much as decoding a short clip, and serves a
codebook no better. csrc/patches/groups.hpp derives the grouping.
"""

from dataclasses import dataclass

import numpy as np

from dtcore._native import patches_core
from dtcore.features.clip_models import ClipModelConfig
from dtcore.lds.mixture import Mixture
from dtcore.lds.stack import Stack
from dtcore.support.checks import Array


@dataclass(frozen=True)
class QuickConfig(ClipModelConfig):
    """Groups and regresses patches that are small and have no mean. Others get EM's search.

    Attributes
    ----------
    n_rounds
        How often each patch may change its group.
    n_steps
        The iterations of EM that follow.
    least_share
        The smallest group, as a share of the mean one.
    most_values
        In one frame of a patch. The moments of larger ones would take much memory.
    """

    n_rounds: int = 6
    n_steps: int = 2
    least_share: float = 0.1
    most_values: int = 32

    def fit(self, Y: Array, rng: np.random.Generator, threads: int) -> Mixture:
        (N, T, m), K = Y.shape, min(self.n_components, len(Y))
        floor = self.floor * float(np.vdot(Y, Y)) / Y.size
        suits = self.patches.normalize and T > 1 and self.n_states < m <= self.most_values
        if not (suits and floor):
            return super().fit(Y, rng, threads)
        least = max(int(self.least_share * N / K), 1)
        sizes, moments = patches_core.group_patches(Y, K, self.n_rounds, least, floor)
        start = Mixture.from_stack(textures_of(moments, self.n_states, floor), sizes)
        found = self._by_em(Y, floor, start, self.n_steps, rng, threads)
        # A patch is about as likely as its negative, so the means that EM finds are mostly chance.
        stack = found.stack._replace(mu=start.stack.mu, mean=start.stack.mean)
        return Mixture.from_stack(stack, found.weights)


def textures_of(moments: Array, n: int, floor: float) -> Stack:
    """Principal components and regression, from the moments of pairs of frames, (K, 2 m, 2 m)."""
    K, m = len(moments), moments.shape[1] // 2
    before, lag, after = moments[:, :m, :m], moments[:, m:, :m], moments[:, m:, m:]
    variances, axes = np.linalg.eigh((before + after) / 2)
    C, ridge = np.ascontiguousarray(axes[..., : -n - 1 : -1]), floor * np.eye(n)
    before, lag, after = (C.mT @ each @ C for each in (before, lag, after))
    A = np.linalg.solve(before + ridge, lag.mT).mT.copy()
    Q, r = after - A @ lag.mT + ridge, np.maximum(variances[:, :-n].mean(axis=1), floor)
    S = (before + after) / 2 + ridge
    return Stack(A, C, (Q + Q.mT) / 2, r, np.zeros((K, n)), (S + S.mT) / 2, np.zeros((K, m)))
