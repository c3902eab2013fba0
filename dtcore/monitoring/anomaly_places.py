"""What is normal in each cell of the picture, and three cues that a cell departs from it.

- *Misfit*: strong motion that no texture of the scene explains, such as a bicycle among walkers.
- *Wrong way*: the cell's usual textures, run backwards.
- *Change*: any other mix of textures than the cell's own, by the Mahalanobis distance. It finds
  motion that starts, stops or belongs elsewhere.

The last covers the first two in principle, but spreads its attention over every direction.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter

from dtcore.monitoring.anomaly_settings import SETTINGS
from dtcore.support.checks import Array


def moments_of(values: Array) -> Array:
    """The sums of products of (1, *values) over time: (T, h, w, d) to (h, w, 1 + d, 1 + d)."""
    rows = np.moveaxis(np.insert(values.astype(float), 0, 1, axis=-1), 0, -2)
    return rows.mT @ rows


@dataclass(frozen=True)
class Places:
    """For each cell, linear maps from its values to deviations from the normal.

    Attributes
    ----------
    filters, offsets
        (h, w, 2 + K, 1 + K) and (h, w, 2 + K). The first two rows give the misfit and the wrong
        way, and the others whiten the shares of the K textures.
    """

    filters: Array
    offsets: Array

    @classmethod
    def of(cls, moments: Array) -> Self:
        """From the `moments_of` normal footage."""
        moments = moments / moments[..., :1, :1]
        mean = moments[..., 0, 1:]
        covariance = moments[..., 1:, 1:] - mean[..., None] * mean[..., None, :]
        covariance = gaussian_filter(covariance, SETTINGS.neighbourhood, axes=(0, 1))
        n_textures = mean.shape[-1] - 1

        filters = np.zeros((*mean.shape[:2], 2 + n_textures, 1 + n_textures))
        filters[..., 0, 0] = 1
        forwards, backwards = np.split(mean[..., 1:], 2, axis=-1)
        filters[..., 1, 1:] = np.concatenate([backwards - forwards, forwards - backwards], axis=-1)
        cues = filters[..., :2, :]
        variance = np.sum(cues @ covariance * cues, axis=-1)
        variance += SETTINGS.scene_share * variance.mean(axis=(0, 1))
        variance += SETTINGS.least_variance * np.sum(cues**2, axis=-1) + SETTINGS.least_variance**2
        cues /= np.sqrt(variance)[..., None]

        shares = covariance[..., 1:, 1:]
        own = np.trace(shares, axis1=2, axis2=3) / n_textures
        ridge = SETTINGS.own_ridge * own + SETTINGS.scene_ridge * own.mean()
        shares = shares + (ridge + SETTINGS.least_variance)[..., None, None] * np.eye(n_textures)
        filters[..., 2:, 1:] = np.linalg.inv(np.linalg.cholesky(shares))

        offsets = (filters @ mean[..., None])[..., 0]
        # A pause lies halfway between a motion and its reverse, and is not yet the wrong way.
        offsets[..., 1] /= 2
        return cls(filters.astype(np.float32), offsets.astype(np.float32))

    def cues(self, values: Array) -> Array:
        """The misfit, the wrong way and the change of each cell, (h, w, 3)."""
        deviations = (self.filters @ values[..., None])[..., 0] - self.offsets
        deviations[..., 2] = np.linalg.norm(deviations[..., 2:], axis=-1)
        return deviations[..., :3]


@dataclass(frozen=True)
class CueScales:
    """Puts the cues on one scale, where 1 is about the most that normal footage reaches.

    Attributes
    ----------
    tops, units
        For each cue, the value that scores 1, and the rise that adds 1.
    """

    tops: Array
    units: Array

    @classmethod
    def of(cls, peaks: Array) -> Self:
        """From the peaks over the picture of held-out footage, (N, 3)."""
        medians = np.maximum(np.median(peaks, axis=0), 0)
        least = np.maximum(SETTINGS.least_tops, medians * SETTINGS.least_top_ratios)
        tails = np.quantile(peaks, SETTINGS.usual_quantile, axis=0) - medians
        tops = np.maximum(medians + tails * (1, 1, SETTINGS.change_headroom), least)
        misfit, _, change = tops - medians
        # The smaller a cue's unit, the nearer to its top it must come to outscore the others.
        # That keeps the noise of the last two from hiding a faint misfit.
        units = np.array([misfit, 1, min(change, max(medians[2], SETTINGS.least_tops[2]))])
        return cls(tops, units)

    def scores(self, cues: Array) -> Array:
        """The strongest of the cues along the last axis."""
        return 1 + np.max((cues - self.tops) / self.units, axis=-1)
