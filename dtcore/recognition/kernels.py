"""Distances and kernels between histograms that sum to one (Table 3 of the HEM paper)."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from dtcore.support.checks import Array


def bhattacharyya(X: Array, Y: Array) -> Array:
    return np.sqrt(X) @ np.sqrt(Y).T


def square_root_distance(X: Array, Y: Array) -> Array:
    return np.arccos(np.minimum(bhattacharyya(X, Y), 1))


def chi_square_distance(X: Array, Y: Array) -> Array:
    """`sum (x - y)^2 / (x + y) / 2`, in which 0 / 0 is 0."""
    return -0.5 * additive_chi2_kernel(X, Y)


def intersection(X: Array, Y: Array) -> Array:
    """`sum min(x, y)`."""
    return 1 - 0.5 * cdist(X, Y, "cityblock")
