"""The noise in a clip, from the clip alone: its power in each band, and at each brightness.

Noise is fresh in every frame, so it is measured at the fast frequencies in time. Water and grass
have power there too. A band of spatial frequencies is taken for noise on any of four grounds:

1. *It is the finest.* Lenses and codecs leave next to no texture there.
2. *The spectrum is flat* up to the finest bands. That of texture falls steeply.
3. *It is even*: as strong in all boxes, and at all speeds. Texture comes and goes. This finds noise
   that enlargement or a codec has blurred.
4. *It is faint, and not white.* A codec that removes most of the noise leaves a flicker, which
   is about a third of what separates its frames from the true ones. Strong flicker is texture.

The second and third do not count where changes are sparse, as in rain. The strongest such band
gives the level. Coarser bands are taken to have as much noise under their texture, and no band
much more than it shows.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dtcore.restoration.settings import DenoiseSettings
from dtcore.restoration.spectra import SIDE, Spectra
from dtcore.support.checks import Array

_FX, _FY = np.ogrid[: SIDE // 2, : SIDE // 2]
_OUTER = np.maximum(_FX, _FY)
# Rings of spatial frequencies from coarse to fine, and the corner that is fine in both directions.
_BANDS = np.array([_OUTER == 1, *(k == _OUTER // 2 for k in (1, 2, 3)), np.minimum(_FX, _FY) >= 6])
_BINS = _BANDS.sum((1, 2))
_COARSE, _FINE, _CORNER = 1, 3, 4
_LEAST_BOXES = 12
_COARSE_GAIN = 1.5  # as after any measurement, too little costs more than too much


@dataclass(frozen=True)
class Noise:
    """The noise of one clip. Variances are in the square of its pixels' units.

    Attributes
    ----------
    spectrum : (channels, 8, 8)
        The variance to filter out, by frequency in x and y. White noise has it all equal.
    shown : (channels, 8, 8)
        As much of that as the clip shows. The rest is the error that a codec hides.
    brightness, factors
        A curve of the factor on those variances, by the mean pixel value.
    """

    spectrum: Array
    shown: Array
    brightness: Array
    factors: Array

    @classmethod
    def white(cls, sigma: float, channels: int) -> "Noise":
        spectrum = np.full((channels, *_OUTER.shape), sigma**2)
        return cls(spectrum, spectrum, np.zeros(1), np.ones(1))

    @property
    def variance(self) -> float:
        """That of one pixel value, at the usual brightness."""
        return float(self.shown.mean())

    def factor_at(self, brightness: Array) -> Array:
        return np.interp(brightness, self.brightness, self.factors)


def measure_noise(spectra: Spectra, settings: DenoiseSettings) -> Noise:
    """The noise that a sample of boxes shows."""
    powers, brightness, alive, clipped = spectra[:4]
    # Boxes that are mostly burnt out or painted flat, such as black bars, say little about noise.
    usable = (alive > settings.least_alive) & (clipped < settings.most_clipped * alive)
    if usable.sum() < _LEAST_BOXES:
        return Noise.white(0, powers.shape[1])
    powers, brightness, alive, clipped = (x[usable] for x in (powers, brightness, alive, clipped))
    speeds = np.stack([powers[:, :, 1], (powers[:, :, 2] + powers[:, :, 3]) / 2], 2)
    # Clipping a share p of Gaussian values leaves about (1 - p)^1.5 of their variance.
    speeds /= (alive * (1 - clipped / alive) ** 1.5)[:, None, None, None, None]
    bands = np.tensordot(speeds, _BANDS / _BINS[:, None, None], ((3, 4), (1, 2))) + 1e-30

    knots, factors = _by_brightness(bands[:, 0, 1, _FINE], brightness, settings)
    relative = np.interp(brightness, knots, factors)
    shown = np.median(speeds[:, :, 1] / relative[:, None, None, None], axis=0)
    bands /= relative[:, None, None, None]
    # Blending frames leaves less noise at the fastest frequencies than at the slower ones.
    calm, middle = np.sqrt(np.quantile(bands[:, 0, :, _FINE], [0.1, 0.5], axis=0))
    blending = _evenness(calm[0], middle[0], _BINS[_FINE], settings) * np.log(middle[0] / middle[1])
    boost = (1 + settings.blend_gain * _ramp(blending, settings.blended)) ** 2
    bands[:, :, 1] *= boost
    shown *= boost
    levels = np.array(
        [_levels(bands[:, c], each, spectra, settings) for c, each in enumerate(shown)]
    )
    certain, faint = (each[:, None, None] ** 2 for each in levels.T)
    spectrum = np.maximum(np.minimum(certain, settings.headroom * shown), faint)
    return Noise(spectrum, np.minimum(spectrum, shown), knots, factors)


def is_enlarged(spectra: Spectra, settings: DenoiseSettings) -> bool:
    """Whether the finer half of the frequencies is empty, so that noise lies in very few bins."""
    usual = np.median(spectra.powers[:, 0, -1], axis=0)
    return bool(usual[_OUTER >= SIDE // 4].mean() < settings.empty * usual[_BANDS[0]].mean())


def with_coarser(noise: Noise, halved: Noise) -> Noise:
    """`noise`, raised to that which was measured on every second pixel, where that is more."""
    coarse = np.zeros_like(noise.spectrum)
    coarse[:, :4, :4] = halved.shown.reshape(-1, 4, 2, 4, 2).sum((2, 4))
    spectrum, shown = (
        np.maximum(noise.spectrum, _COARSE_GAIN * coarse),
        np.maximum(noise.shown, coarse),
    )
    return replace(noise, spectrum=spectrum, shown=shown)


def _levels(
    bands: Array, shown: Array, spectra: Spectra, settings: DenoiseSettings
) -> tuple[float, float]:
    """The level on the first three grounds, and on the fourth, from (boxes, speeds, bands)."""
    fast = np.sqrt(bands[:, 1])
    calm, middle, high = np.quantile(fast, [0.1, 0.5, 0.7], axis=0)
    finest = calm[_CORNER]
    if not spectra.has_motion:
        return finest * _ramp(calm[_CORNER] / calm[_COARSE], settings.still), 0

    # A codec keeps noise in some boxes and not in others, and there the error is larger than it
    # shows. But where the calmest boxes have next to none, what the others have is texture.
    unevenness = middle[_FINE] / calm[_FINE] / np.exp(_chance_spread(_BINS[_FINE]))
    flat = high[_FINE] * settings.flat_gain * unevenness**settings.uneven_power
    roundness = _roundness(shown, settings)
    flat *= _ramp(roundness * np.median(fast[:, _FINE] / fast[:, _COARSE]), settings.flat)
    flat = roundness * min(flat, settings.most_over_calm * calm[_FINE])

    slower = np.sqrt(np.median(bands[:, 0], axis=0)) / middle
    trust = _evenness(calm, middle, _BINS, settings) * _ramp(slower, settings.steady)
    even = settings.even_gain * np.max((calm * np.exp(_chance_spread(_BINS)) * trust)[:_FINE])
    # Where the finest bands level off, the noise was hardly blurred, and is not far above them.
    excess = max(even - settings.most_over_floor * middle[_CORNER], 0)
    even -= excess * (1 - _ramp(middle[_CORNER] / middle[_FINE], settings.blurred))

    flicker, peak = middle[_COARSE], settings.faint_peak * spectra.span
    faint = settings.faint_gain * flicker * peak**2 / (peak**2 + flicker**2)
    faint *= 1 - _ramp(calm[_CORNER] / calm[_COARSE], settings.white)
    return max(finest, max(flat, even) * _ramp(spectra.density, settings.dense)), float(faint)


def _roundness(spectrum: Array, settings: DenoiseSettings) -> float:
    """From 0 to 1: how much of the finest ring's level lies in both directions."""
    across, down = (spectrum[_BANDS[_FINE] & half].mean() for half in (_FX >= _FY, _FX <= _FY))
    weaker = 2 * min(across, down) / (across + down + 1e-30)
    return min(settings.most_lopsided * weaker, 1) ** 0.5


def _by_brightness(
    fine: Array, brightness: Array, settings: DenoiseSettings
) -> tuple[Array, Array]:
    """How the power in a fine band grows with brightness, where that explains how it varies."""
    edges = np.linspace(brightness.min(), brightness.max(), settings.brightness_steps + 1)
    steps = np.digitize(brightness, edges[1:-1])
    groups = [steps == step for step in np.flatnonzero(np.bincount(steps) >= _LEAST_BOXES)]
    if len(groups) < 2:
        return np.zeros(1), np.ones(1)
    knots = np.array([np.median(brightness[group]) for group in groups])
    factors = np.ones(len(groups))
    typical = np.median(fine)
    for i, group in enumerate(groups):
        # A group whose power is uneven holds texture, which may well be brighter than the rest.
        calm, middle = np.sqrt(np.quantile(fine[group], [0.1, 0.5]))
        factors[i] = (middle**2 / typical) ** _evenness(calm, middle, _BINS[_FINE], settings)
    return knots, factors


def _evenness(calm: Array, middle: Array, bins: Array, settings: DenoiseSettings) -> Array:
    """From 0 to 1: how nearly chance alone explains the gap from the 10% quantile to the median."""
    excess = np.log(middle / calm) ** 2 - _chance_spread(bins) ** 2
    return _ramp(np.sqrt(np.maximum(excess, 0)), settings.even)


def _chance_spread(bins: Array) -> Array:
    """The log of that ratio for Gaussian noise, in a band with this many spatial frequencies."""
    return 1 / np.sqrt(8 * bins)


def _ramp(value: ArrayLike, ends: tuple[float, float]) -> Array:
    """0 at the first of `ends` and 1 at the second."""
    return np.clip(np.subtract(value, ends[0]) / (ends[1] - ends[0]), 0, 1)
