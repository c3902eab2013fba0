"""Pixel scale: which value is white, and how values pass from one scale or dtype to another.

Every video has a white level. Models see values divided by it, so depths can be mixed.
"""

import numpy as np
from numpy.typing import DTypeLike

from dtcore.support.checks import Array

# Pixels with no white level of their own are taken to run to 1. Noise may carry them a little
# above that, but a picture whose mean is above this is on some other scale.
_HIGHEST_PLAUSIBLE_MEAN = 2


def default_white(dtype: DTypeLike) -> float:
    """The white level of pixels that come without one: the top of uint8 or uint16, else 1."""
    return {"u1": 255.0, "u2": 65535.0}.get(np.dtype(dtype).str[1:], 1.0)


def has_unknown_scale(pixels: Array, white: float) -> bool:
    """Whether the pixels plainly do not run to 1, although no other white level was given."""
    return white == 1 and float(pixels.mean(dtype=float)) > _HIGHEST_PLAUSIBLE_MEAN


def as_pixels(values: Array, dtype: DTypeLike) -> Array:
    """Real `values` in `dtype`, rounded and held to its range. `values` may be overwritten."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return values > 0.5
    if dtype.kind != "f":
        limits = np.iinfo(dtype.name)
        top = np.nextafter(values.dtype.type(limits.max + 1), 0)
        np.clip(np.rint(values, out=values), limits.min, top, out=values)
    return values.astype(dtype, copy=False)


def on_scale_of(pixels: Array, white: float, model: Array, model_white: float) -> Array:
    """`pixels` at the white level of `model`. They are left alone if either scale is unknown."""
    unknown = has_unknown_scale(pixels, white) or has_unknown_scale(model, model_white)
    if white == model_white or unknown:
        return pixels
    return as_pixels(pixels * (model_white / white), model.dtype)


def to_bytes(pixels: Array, black: float, white: float) -> Array:
    """8-bit pixels in which `black` becomes 0 and `white` 255. Values beyond them are clipped."""
    if pixels.dtype == np.uint8 and (black, white) == (0, 255):
        return pixels
    return as_pixels((pixels - np.float64(black)) * (255 / (white - black)), np.uint8)


def display_range(pixels: Array, white: float) -> tuple[float, float]:
    """The values to show as black and white. Above 8 bits, dim footage is stretched."""
    low, high = float(pixels.min()), float(pixels.max())
    fills_range = low >= 0 and white / 4 <= high <= white
    if fills_range or low == high or pixels.dtype == np.uint8:
        return 0.0, white
    return low, high


def frame_peaks(frames: Array, white: float) -> Array:
    """The largest magnitude in each frame, with white at 1."""
    rows = frames.reshape(len(frames), -1)
    peaks = rows.max(axis=1).astype(float)
    if frames.dtype.kind != "u":
        peaks = np.maximum(peaks, -rows.min(axis=1).astype(float))
    return peaks / white


def check_same_scale(name: str, peak: float, training_peak: float) -> None:
    """Refuses a clip whose peak is too far from the training clips' to be a change of light."""
    low, high = sorted((peak, training_peak))
    if low > 0 and (high > 64 * low or (low <= 1.5 and high > 8)):
        raise ValueError(
            f"{name} is on another scale than the training clips: its values reach {peak:.3g} "
            f"times white, and theirs {training_peak:.3g}. Give its white level"
        )
