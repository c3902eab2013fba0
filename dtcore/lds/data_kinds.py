"""Telling video from time series, for the defaults of a fit. docs/time-series.md has the rules."""

import warnings

import numpy as np

from dtcore.lds.em_settings import SERIES_SETTINGS
from dtcore.lds.sequences import Sequences
from dtcore.support.checks import Array


def is_shaped_like_video(Y: Sequences) -> bool:
    """Whether Y has the shape of patches or of whole frames, where single frames show the state."""
    settings = SERIES_SETTINGS
    return Y.missing is None and (
        Y.m >= settings.frame_channels
        or (Y.m >= settings.patch_channels and Y.longest <= settings.patch_frames)
    )


def default_noise(Y: Sequences) -> str:
    """Shared noise for pixels, which have one unit, and else noise for each channel."""
    if Y.m == 1:
        return "shared"
    if not is_shaped_like_video(Y):
        return "channel"
    if Y.form is None:  # patches that are still inside their video
        return "shared"
    frames = _some_frames(Y)
    is_wide = min(SERIES_SETTINGS.frame_channels, Y.lengths.sum()) <= Y.m
    if is_wide and Y.names is None and _has_pixel_values(frames):
        return "shared"
    # Patches are cut from all over a picture, so each of their pixels varies about as much.
    with np.errstate(over="ignore", invalid="ignore"):
        spread = frames.std(axis=0)
    alike = spread.max() <= SERIES_SETTINGS.patch_spread * spread.min()
    return "shared" if alike and len(Y) >= SERIES_SETTINGS.least_patches else "channel"


def check_axes(Y: Sequences, noise_given: bool) -> None:
    """Catches (N, channels, T), which is the order of aeon and sktime."""
    advice = "the axes must be (N, T, m), so for (N, channels, T) pass Y.transpose(0, 2, 1)"
    if Y.form in ("one", "list"):
        advice = "the axes of a sequence must be (T, m), so transpose one that is (channels, T)"
    if Y.longest == 1:
        raise ValueError(f"each sequence of Y has one frame of {Y.m} channels; {advice}")
    is_squat = Y.longest <= SERIES_SETTINGS.patch_frames and 10 * Y.longest <= Y.m
    if is_squat and not noise_given and Y.form and not _has_pixel_values(_some_frames(Y)):
        message = f"the sequences of Y have only {Y.longest} frames, but {Y.m} channels; {advice}"
        warnings.warn(message, stacklevel=4)


def _some_frames(Y: Sequences) -> Array:
    return np.concatenate(Y.excerpts(SERIES_SETTINGS.scale_values // Y.m), dtype=float)


def _has_pixel_values(values: Array) -> bool:
    """Whether they lie in the range of 8 bits, or are whole numbers of 16 bits."""
    most = 65535 if np.array_equal(values, values.round()) else 255
    return bool(values.min() >= 0 and values.max() <= most)
