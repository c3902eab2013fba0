"""Denoising a run of frames from one shot. csrc/restoration/wiener.hpp describes the filter."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dtcore._native import restoration_core as core
from dtcore.restoration.edits import find_repeats
from dtcore.restoration.noise import Noise, is_enlarged, measure_noise, with_coarser
from dtcore.restoration.settings import DenoiseSettings
from dtcore.restoration.spectra import BOX_FRAMES, SIDE, sample_spectra
from dtcore.support.checks import Array
from dtcore.video.scale import as_pixels

# Brightness and two colour differences. The rows are orthonormal, so white noise stays white.
OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
NATIVE_DTYPES = (np.uint8, np.uint16)
_LOUDEST = 1e6  # times the range of the pixels; its square must fit in float32


class Denoised(NamedTuple):
    frames: Array
    noise: Noise  # in the units of the frames, once multiplied by `unit`
    unit: float
    n_repeats: int


def denoise_shot(
    frames: Array, sigma: float | None, threads: int, settings: DenoiseSettings
) -> Denoised:
    """Measures the noise of `frames`, unless `sigma` gives it, and filters it out."""
    pixels = frames.reshape(*frames.shape[:3], -1)
    low, high = float(pixels.min()), float(pixels.max())
    limits, unit = (low, high), 1.0
    if pixels.dtype not in NATIVE_DTYPES:
        limits, unit = (0, float(high > low)), (high - low) or 1.0
        pixels = np.empty(pixels.shape, np.float32)
        for scaled, frame in zip(pixels, frames, strict=True):
            scaled[...] = ((frame.astype(float) - low) / unit).reshape(scaled.shape)

    # A repeat holds the same noise again, which would pass for something that stays.
    is_repeat = find_repeats(pixels, settings)
    distinct = pixels[~is_repeat] if is_repeat.any() else pixels
    mixing = OPPONENT if frames.ndim == 4 else np.ones((1, 1))
    spectra = sample_spectra(distinct, mixing, limits, settings.boxes)
    if sigma is None:
        noise = measure_noise(spectra, settings)
        if is_enlarged(spectra, settings):
            halved = sample_spectra(distinct[:, ::2, ::2], mixing, limits, settings.boxes)
            noise = with_coarser(noise, measure_noise(halved, settings))
    else:
        loudest = _LOUDEST * (limits[1] - limits[0])
        noise = Noise.white(min(sigma / unit, loudest), len(mixing))
    if not noise.spectrum.any():
        return Denoised(frames.copy(), noise, unit, int(is_repeat.sum()))

    filtered = _filtered(distinct, mixing, noise, limits, spectra.step, threads, settings)
    if distinct is not pixels:
        del distinct
        filtered = _with_repeats(filtered, pixels, is_repeat, limits)
    result = filtered.reshape(frames.shape)
    if frames.dtype not in NATIVE_DTYPES:
        result = np.empty_like(frames)
        for frame, scaled in zip(result, filtered, strict=True):
            frame[...] = as_pixels(scaled.astype(float) * unit + low, frames.dtype).reshape(
                frame.shape
            )
    return Denoised(result, noise, unit, int(is_repeat.sum()))


def _filtered(
    pixels: Array,
    mixing: Array,
    noise: Noise,
    limits: tuple[float, float],
    step: float,
    threads: int,
    settings: DenoiseSettings,
) -> Array:
    side, spectrum = SIDE, noise.spectrum
    if min(pixels.shape[1:3]) < settings.small_picture:
        side = SIDE // 2
        spectrum = spectrum.reshape(len(spectrum), side // 2, 2, side // 2, 2).mean((2, 4))
    spectrum = np.concatenate([spectrum, spectrum[:, :, ::-1]], 2)  # upwards, then downwards
    still = spectrum * (settings.still_gain / len(pixels))
    still[:, 0, [0, -1]] = 0  # these bins hold the mean level, which must not shrink to zero
    moving = np.repeat(spectrum[..., None], BOX_FRAMES, -1)

    # Noise that was clipped would leave black too light, and white too dark. Counts of a few
    # photons pile up at zero as well, but they were not clipped, and their mean is right.
    sigmas = np.sqrt(noise.variance * noise.factor_at(np.array(limits)))
    depths = settings.clipped_depth * sigmas * (sigmas > settings.least_steps * step)
    depths = depths.clip(max=(limits[1] - limits[0]) / 4)
    low, high = limits[0] - depths[0], limits[1] + depths[1]
    levels = noise.factor_at(_box_brightness(pixels, side))
    return core.wiener_filter(pixels, mixing, moving, still, levels, limits, (low, high), threads)


def _box_brightness(pixels: Array, side: int) -> Array:
    """About the mean value in each of the filter's boxes, from the pixels at their centres."""
    hops = (BOX_FRAMES // 2, side // 2, side // 2)
    centres = (
        np.arange(0, size + hop, hop).clip(max=size - 1)
        for size, hop in zip(pixels.shape, hops, strict=False)
    )
    return ndimage.uniform_filter(pixels[np.ix_(*centres)].mean(3, np.float32), 3)


def _with_repeats(
    filtered: Array, pixels: Array, is_repeat: Array, limits: tuple[float, float]
) -> Array:
    """Puts the repeats back. Each keeps what sets it apart from the frame that it repeats."""
    owners = np.cumsum(~is_repeat) - 1
    originals, result = np.flatnonzero(~is_repeat)[owners], filtered[owners]
    for t in np.flatnonzero(is_repeat):
        moved = result[t] + np.subtract(pixels[t], pixels[originals[t]], dtype=np.float32)
        result[t] = moved.clip(*limits)
    return result
