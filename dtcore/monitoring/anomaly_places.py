"""What is normal in each cell of the picture, and three cues that a cell departs from it.

- *Misfit*: strong motion that no texture of the scene explains, such as a bicycle among walkers.
- *Wrong way*: the cell's usual textures, run backwards.
- *Change*: any other mix of textures than the cell's own, by the Mahalanobis distance. It finds
  motion that starts, stops or belongs elsewhere.

The last covers the first two in principle, but spreads its attention over every direction.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter

from dtcore.monitoring.anomaly_settings import SETTINGS
from dtcore.support.checks import Array


def moments_of(values: Array) -> Array:
    """The sums of products of (1, *values) over time: (T, h, w, d) to (h, w, pairs).

    Training holds a dozen of these, so only the lower triangle of each cell's matrix is kept.
    """
    rows = np.moveaxis(np.insert(values.astype(float), 0, 1, axis=-1), 0, -2)
    return (rows.mT @ rows)[..., *np.tril_indices(rows.shape[-1])]


def _as_matrices(triangles: Array) -> Array:
    """Symmetric matrices from their lower triangles."""
    size = math.isqrt(2 * triangles.shape[-1])
    rows, columns = np.tril_indices(size)
    matrices = np.empty((*triangles.shape[:-1], size, size))
    matrices[..., rows, columns] = matrices[..., columns, rows] = triangles
    return matrices


@dataclass(frozen=True)
class Places:
    """For each cell, linear maps from its values to deviations from the normal.

    Attributes
    ----------
    filters, offsets
        (h, w, 2 + K, 1 + K) and (h, w, 2 + K). The first two rows give the misfit and the wrong
        way, and the others whiten the K shares.
    """

    filters: Array
    offsets: Array

    @classmethod
    def of(cls, moments: Array) -> Self:
        """From the `moments_of` normal footage."""
        moments = _as_matrices(moments / moments[..., :1])
        mean = moments[..., 0, 1:]
        covariance = moments[..., 1:, 1:] - mean[..., None] * mean[..., None, :]
        covariance = gaussian_filter(covariance, SETTINGS.neighbourhood, axes=(0, 1))
        shares, n_shares = _with_ridge(covariance[..., 1:, 1:]), mean.shape[-1] - 1

        filters = np.zeros((*mean.shape[:2], 2 + n_shares, 1 + n_shares))
        filters[..., 0, 0] = 1
        filters[..., 1, 1:] = _wrong_way(mean[..., 1:], shares)
        filters[..., 2:, 1:] = np.linalg.inv(np.linalg.cholesky(shares))

        cues = filters[..., :2, :]
        variance = np.sum(cues @ covariance * cues, axis=-1)
        variance += SETTINGS.scene_shares * variance.mean(axis=(0, 1))
        variance += SETTINGS.least_variance * np.sum(cues**2, axis=-1) + SETTINGS.least_variance**2
        cues /= np.sqrt(variance)[..., None]

        offsets = (filters @ mean[..., None])[..., 0]
        # A pause lies halfway between a motion and its reverse, and is not yet the wrong way.
        offsets[..., 1] /= 2
        return cls(filters.astype(np.float32), offsets.astype(np.float32))

    def cues(self, values: Array) -> Array:
        """The misfit, the wrong way and the change of each cell, (h, w, 3)."""
        deviations = (self.filters @ values[..., None])[..., 0] - self.offsets
        deviations[..., 2] = np.linalg.norm(deviations[..., 2:], axis=-1)
        return deviations[..., :3]


def _with_ridge(covariance: Array) -> Array:
    """Raised by a share of each cell's own mean variance, and of the scene's."""
    own = np.diagonal(covariance, axis1=2, axis2=3).mean(axis=-1)
    ridge = SETTINGS.ridge * (own + own.mean()) + SETTINGS.least_variance
    return covariance + ridge[..., None, None] * np.eye(covariance.shape[-1])


def _wrong_way(mean: Array, covariance: Array) -> Array:
    """Fisher's discriminant of each cell's shares, run backwards, from the same run forwards.

    Reversal swaps the two halves of the shares, so only their difference tells the direction.
    """
    difference = np.kron([1, -1], np.eye(mean.shape[-1] // 2))
    lead = gaussian_filter(mean @ difference.T, SETTINGS.direction_blur, axes=(0, 1))
    weights = np.linalg.solve(difference @ covariance @ difference.T, lead[..., None])
    return -weights[..., 0] @ difference


@dataclass(frozen=True)
class CueScales:
    """Puts the cues on one scale, where 1 is about the most that normal footage reaches.

    Attributes
    ----------
    tops
        For each cue, the value that scores 1.
    powers
        Below 1, each cue's score is raised to this power, which quietens it.
    """

    tops: Array
    powers: Array

    @classmethod
    def of(cls, peaks: Array) -> Self:
        """From the peaks over the picture of held-out footage, (N, 3)."""
        medians = np.maximum(np.median(peaks, axis=0), 0)
        tails = np.quantile(peaks, SETTINGS.usual_quantile, axis=0) - medians
        least = np.maximum(SETTINGS.least_tops, medians * SETTINGS.least_top_ratios)
        tops = np.maximum(medians + tails * SETTINGS.headrooms, least)
        # In a steady texture, the wrong way and the change are keener cues than the misfit. Where
        # people come and go, which gives the change a long tail, they say little below their tops.
        unrest = max(tops[2] / max(medians[2], SETTINGS.least_tops[2]) - 1, 1)
        power = unrest**SETTINGS.unrest_power
        return cls(tops, np.array([SETTINGS.misfit_power, power, power]))

    def scores(self, cues: Array) -> Array:
        """The root sum of squares of the scaled cues, which lie along the last axis."""
        scaled = np.maximum(cues / self.tops, 0)
        return np.linalg.norm(scaled * np.minimum(scaled, 1) ** (self.powers - 1), axis=-1)
