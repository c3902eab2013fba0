"""Cropping, resizing and greying frames that are arrays."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.scale import as_pixels

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


@dataclass(frozen=True)
class Framing:
    """What to make of an upright frame: take `crop`, scale it to `size`, keep `color` or not."""

    crop: tuple[int, int, int, int]
    size: tuple[int, int]
    color: bool
    #: Whether decoded frames may go through our own scaler, which is several times quicker than
    #: FFmpeg's, and rounds differently.
    quick_color: bool = False

    def apply(self, frame: Array) -> Array:
        """A new array of the dtype of `frame`. A grey frame stays grey."""
        top, left, height, width = self.crop
        pixels = frame[top : top + height, left : left + width]
        for axis, length in enumerate(self.size):
            if pixels.shape[axis] != length:
                pixels = _resize(pixels.swapaxes(0, axis), length).swapaxes(0, axis)
        if pixels.ndim == 3 and not self.color:
            pixels = _luma(pixels.astype(np.result_type(pixels, np.float32), copy=False))
        dtype = frame.dtype.newbyteorder("=")
        if pixels.dtype.kind != dtype.kind:
            pixels = as_pixels(pixels, dtype)
        return pixels.astype(dtype, order="C")


def _luma(rgb: Array) -> Array:
    red, green, blue = np.moveaxis(rgb, -1, 0)
    return green + _LUMA[0] * (red - green) + _LUMA[2] * (blue - green)  # exact on grey pixels


def _resize(pixels: Array, length: int) -> Array:
    rows, weights = _taps(len(pixels), length)
    dtype = np.result_type(pixels, np.float32)
    return np.einsum("ik,ik...->i...", weights.astype(dtype), pixels[rows], dtype=dtype)


@lru_cache(maxsize=16)
def _taps(old: int, new: int) -> tuple[Array, Array]:
    """The old pixels that each new pixel covers, and their shares of it; both are (new, taps).

    A new pixel is taken to be at least as wide as an old one, which makes enlarging bilinear.
    """
    width = max(old / new, 1.0)
    low = (np.arange(new)[:, None] + 0.5) * old / new - width / 2
    rows = np.floor(low) + np.arange(np.ceil(width) + 1)
    overlap = np.maximum(np.minimum(rows + 1, low + width) - np.maximum(rows, low), 0)
    return rows.clip(0, old - 1).astype(np.intp), overlap / width
