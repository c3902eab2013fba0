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
_MOST_CENTRES = 1500  # beyond these, time grows only in proportion to the clips


@storable
@dataclass(frozen=True, eq=False)
class Ridge:
    roots: Array  # of the histograms that the kernel is centred on
    gamma: float  # the kernel is exp(-gamma (1 - Bhattacharyya))
    coefficients: Array  # (centres, outputs)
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
    require_memory(40.0 * len(X) * min(len(X), _MOST_CENTRES), work, 'use method="nb"')
    # Centres are drawn by weight, so that rare classes keep theirs.
    draws = np.random.default_rng(0).standard_exponential(len(X)) / weights
    centres = np.sort(np.argsort(draws)[:_MOST_CENTRES])
    roots, offset = np.sqrt(X[centres]), float(targets.mean())
    distances = np.maximum(1 - np.sqrt(X) @ roots.T, 0)
    gamma = locality / max(distances.mean(), 1e-6)
    kernel, scale = np.exp(-gamma * distances), np.sqrt(weights / weights.mean())[:, None]

    # In `basis` the penalty is the identity and the weighted features are orthogonal.
    sizes, basis = np.linalg.eigh(kernel[centres])
    kept = sizes > 1e-10 * sizes[-1]
    basis = basis[:, kept] / np.sqrt(sizes[kept])
    features = scale * kernel @ basis
    energies, rotation = np.linalg.eigh(features.T @ features)
    basis, features = basis @ rotation, features @ rotation
    wanted = scale * (targets - offset)

    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    fair = np.zeros(len(X), bool)  # whether other groups hold any of the clip's outputs
    totals = targets.sum(axis=0)
    for rows in members:
        fair[rows] = targets[rows] @ (totals - targets[rows].sum(axis=0)) > 0

    def solve(penalty: float) -> tuple[float, Array, Array]:
        shrunk = features / (energies + penalty * min(locality, 1))
        solution = shrunk.T @ wanted
        errors = wanted - features @ solution
        for rows in members:
            leverage = shrunk[rows] @ features[rows].T
            errors[rows] = np.linalg.solve(np.eye(len(rows)) - leverage, errors[rows])
        return float(np.sum(errors[fair] ** 2)), basis @ solution, targets - errors / scale

    _, coefficients, held_out = min(map(solve, _PENALTIES), key=lambda result: result[0])
    return Ridge(roots, gamma, coefficients, offset), held_out[fair], targets[fair]
