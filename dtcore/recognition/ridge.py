"""Kernel ridge regression on square-rooted histograms: the default rule for classes and tags.

Its error on each group of clips, when trained on the others, has a closed form. Tuning and
calibration therefore need no refitting, and work however few the clips are.
"""

from dataclasses import dataclass

import numpy as np

from dtcore.storage import storable
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory

_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)


@storable
@dataclass(frozen=True, eq=False)
class Ridge:
    roots: Array  # of the training histograms
    gamma: float  # the kernel is exp(-gamma (1 - Bhattacharyya))
    coefficients: Array  # (clips, outputs)
    offset: float

    def scores(self, X: Array) -> Array:
        return self.kernel(X) @ self.coefficients + self.offset

    def gradient(self, x: Array) -> Array:
        """Of the scores of one histogram, with respect to its square root: (bins, outputs)."""
        return self.gamma * self.roots.T @ (self.kernel(x)[:, None] * self.coefficients)

    def kernel(self, X: Array) -> Array:
        return np.exp(self.gamma * (np.sqrt(X) @ self.roots.T - 1))


def fit_ridge(
    X: Array, targets: Array, groups: Array, locality: float, weights: Array
) -> tuple[Ridge, Array, Array]:
    """The rule, then held-out scores and targets for the clips that could have been predicted.

    `targets` is 0/1, (clips, outputs). `locality` is gamma times the mean distance between clips.
    """
    work = f"Training on {len(X):,} clips"
    require_memory(48.0 * len(X) ** 2, work, 'use fewer clips, or method="nb"')
    roots, offset = np.sqrt(X), float(targets.mean())
    distances = np.maximum(1 - roots @ roots.T, 0)
    gamma = locality / max(distances.mean(), 1e-6)
    scale = np.sqrt(weights / weights.mean())[:, None]
    values, vectors = np.linalg.eigh(scale * np.exp(-gamma * distances) * scale.T)
    vectors *= scale

    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    fair = np.zeros(len(X), bool)  # whether other groups hold any of the clip's outputs
    for rows in members:
        fair[rows] = targets[rows] @ (targets.sum(axis=0) - targets[rows].sum(axis=0)) > 0

    def solve(penalty: float) -> tuple[float, Array, Array]:
        shrunk = vectors / (np.maximum(values, 0) + penalty * min(locality, 1))
        coefficients = shrunk @ (vectors.T @ (targets - offset))
        errors = np.empty(targets.shape)
        for rows in members:
            errors[rows] = np.linalg.solve(shrunk[rows] @ vectors[rows].T, coefficients[rows])
        return float(np.sum((scale * errors)[fair] ** 2)), coefficients, targets - errors

    _, coefficients, held_out = min(map(solve, _PENALTIES), key=lambda result: result[0])
    return Ridge(roots, gamma, coefficients, offset), held_out[fair], targets[fair]
