"""Distances and kernels between points.

All but the first are those of Table 3 of the HEM paper, for the square roots of histograms.
"""

import numpy as np
from scipy.spatial.distance import cdist

from dtcore.support.checks import Array


def squared_distance(X: Array, Y: Array, Y_squares: Array | None = None) -> Array:
    """`Y_squares` are the squared lengths of Y's rows, if they are known."""
    Y_squares = np.vecdot(Y, Y) if Y_squares is None else Y_squares
    return np.maximum(np.vecdot(X, X)[:, None] + Y_squares - 2 * X @ Y.T, 0)


def bhattacharyya(X: Array, Y: Array) -> Array:
    return X @ Y.T


def square_root_distance(X: Array, Y: Array) -> Array:
    return np.arccos(np.minimum(bhattacharyya(X, Y), 1))


def chi_square_distance(X: Array, Y: Array) -> Array:
    """`sum (x - y)^2 / (x + y) / 2` of the histograms, in which 0 / 0 is 0."""
    from sklearn.metrics.pairwise import additive_chi2_kernel  # slow to import, and rarely needed

    return -0.5 * additive_chi2_kernel(X**2, Y**2)


def intersection(X: Array, Y: Array) -> Array:
    """`sum min(x, y)` of the histograms."""
    return 1 - 0.5 * cdist(X**2, Y**2, "cityblock")
