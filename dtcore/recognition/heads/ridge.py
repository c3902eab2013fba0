"""Ridge regression with a Gaussian kernel: the default head for classes and tags.

Its error on each group of clips, when trained on the others, has a closed form. Tuning and
calibration therefore need no refitting, and work however few the clips are.
"""

from dataclasses import dataclass

import numpy as np

from dtcore.recognition.heads.head import Examples, Trained
from dtcore.recognition.heads.kernels import squared_distance
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory

_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)
_MOST_CENTRES = 1500  # beyond these, time grows only in proportion to the clips


@dataclass(frozen=True, eq=False)
class Ridge:
    centres: Array
    gamma: float  # the kernel is exp(-gamma |point - centre|^2 / 2)
    coefficients: Array  # (centres, outputs)
    offset: float

    def scores(self, points: Array) -> Array:
        return self.kernel(points) @ self.coefficients + self.offset

    def gradient(self, point: Array) -> Array:
        """Of the scores of one point, (columns, outputs)."""
        pulls = self.kernel(point[None]).T * self.coefficients
        return self.gamma * (self.centres - point).T @ pulls

    def kernel(self, points: Array) -> Array:
        return np.exp(-self.gamma / 2 * squared_distance(points, self.centres))


def train_ridge_classifier(examples: Examples) -> Trained:
    """Classes count equally, however many clips they have."""
    points, y, groups, _ = examples
    return train_ridge(points, np.eye(y.max() + 1)[y], groups, 0.5, 1 / np.bincount(y)[y])


def train_ridge_tagger(points: Array, targets: Array, groups: Array) -> Trained:
    """The kernel is nearly linear, so that tags add up in scenes that training never paired."""
    return train_ridge(points, targets, groups, 0.05, np.ones(len(points)))


def train_ridge(
    X: Array, targets: Array, groups: Array, locality: float, weights: Array
) -> Trained:
    """`targets` is 0/1, (clips, outputs). `locality` is the mean exponent of the kernel."""
    work = f"Training on {len(X):,} clips"
    require_memory(40.0 * len(X) * min(len(X), _MOST_CENTRES), work, "use the nb method")
    # Centres are drawn by weight, so that rare classes keep theirs.
    draws = np.random.default_rng(0).standard_exponential(len(X)) / weights
    centres = np.sort(np.argsort(draws)[:_MOST_CENTRES])
    distances, offset = squared_distance(X, X[centres]) / 2, float(targets.mean())
    gamma = locality / (float(max(distances.mean(), 1e-12 * np.vecdot(X, X).mean())) or 1)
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
    return Trained(Ridge(X[centres], gamma, coefficients, offset), held_out[fair], targets[fair])
