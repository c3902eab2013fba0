"""A clip's mixture without EM's search: its patches are grouped, and each group is regressed.

Growing a mixture by trial splits costs several times as much as decoding a short clip, and serves a
codebook no better. csrc/patches/quick_start.hpp does the work, and groups.hpp derives the grouping.
"""

from dataclasses import dataclass

import numpy as np

from dtcore._native import patches_core
from dtcore.features.clip_models import ClipModelConfig
from dtcore.lds.em_settings import EM_SETTINGS
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import MixtureParams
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

    def fit(self, Y: Array, rng: np.random.Generator, threads: int) -> MixtureParams:
        (N, T, m), K = Y.shape, min(self.n_components, len(Y))
        floor = self.floor * float(np.vdot(Y, Y)) / Y.size
        suits = self.patches.normalize and T > 1 and self.n_states < m <= self.most_values
        if not (suits and floor):
            return super().fit(Y, rng, threads)
        least = max(int(self.least_share * N / K), 1)
        steps = self.n_steps, self.tolerance, EM_SETTINGS.max_momentum
        parts, weights = patches_core.quick_mixture(
            Y, K, self.n_rounds, least, floor, self.n_states, *steps
        )
        return MixtureParams(Stack(*parts), weights)
