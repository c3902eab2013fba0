"""Pixel scale: which value is white, and how values pass from one scale or dtype to another.

Every video has a white level. Models see values divided by it, so depths can be mixed.
"""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from dtcore.support.checks import Array

# Pixels with no white level of their own are taken to run to 1. Noise may carry them a little
# above that, but a picture whose mean is above this is on some other scale.
_HIGHEST_PLAUSIBLE_MEAN = 2

# Floats that stay below this share of white would be close to black in 8 bits. It is where 12-bit
# values end up when they are divided by 65535.
_DIMMEST_VISIBLE = 1 / 16
_PIXELS_PER_HOT_PIXEL = 20_000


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


@cache
def full_range_levels(depth: int) -> Array:
    """For each level of limited-range luma, the level that it has when black is 0."""
    black, white, top = 16 << depth - 8, 235 << depth - 8, 2**depth - 1
    levels = (np.arange(top + 1) - black) * top / (white - black)
    return as_pixels(levels.clip(0, top), np.min_scalar_type(top))


def visible_white(frames: Iterable[Array], dtype: DTypeLike, white: float) -> float:
    """The value to show as white in 8 bits, where `white` may be only the top of the dtype.

    Cameras put 10, 12 or 14 bits in a 16-bit file, so this is the top of the least even number of
    bits that holds the frames. Dim floats are raised by the same steps. It stops taking frames
    once the answer is certain.
    """
    dtype = np.dtype(dtype)
    if dtype.itemsize == 1 or white != default_white(dtype):
        return white
    is_16_bit, peak, is_unknown = white > 1, 0.0, False
    for frame in frames:
        rank = max(0, frame.size - 2 - frame.size // _PIXELS_PER_HOT_PIXEL)
        if frame.max() > peak:
            peak = max(peak, float(np.partition(frame, rank, axis=None)[rank]))
        is_unknown = is_unknown or has_unknown_scale(frame, white)
        if is_16_bit and peak > white / 4:
            return white
        if dtype.kind == "f" and not is_unknown and _DIMMEST_VISIBLE < peak <= 1:
            return white
    if is_16_bit or is_unknown:
        return max(255.0, 4.0 ** math.ceil(math.log2(peak + 1) / 2) - 1)
    return 4.0 ** math.ceil(math.log2(peak) / 2) if 0 < peak <= _DIMMEST_VISIBLE else white


def display_range(pixels: Array, white: float) -> tuple[float, float]:
    """The values to show as black and white. Above 8 bits, dim footage is stretched."""
    low, high = float(pixels.min()), float(pixels.max())
    fills_range = low >= 0 and white / 4 <= high <= white
    if fills_range or low == high or pixels.dtype == np.uint8:
        return 0.0, white
    return low, high


def check_same_scale(name: str, peak: float, training_peak: float) -> None:
    """Refuses a clip whose peak is too far from the training clips' to be a change of light."""
    low, high = sorted((peak, training_peak))
    if low > 0 and (high > 64 * low or (low <= 1.5 and high > 8)):
        raise ValueError(
            f"{name} is on another scale than the training clips: its values reach {peak:.3g} "
            f"times white, and theirs {training_peak:.3g}. Give its white level"
        )
