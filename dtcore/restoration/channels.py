"""A clip as separate channels of moderate size, and back to the scale and dtype that it came in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from dtcore.support.checks import Array
from dtcore.video.scale import as_pixels

# Brightness and two colour differences. The rows are orthonormal, so white noise stays white.
_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])


@dataclass
class Channels:
    """Frames as `offset + scale * volumes`, where the volumes lie in about -1 to 1."""

    volumes: Array  # (1 or 3, H, W, T), float32
    offset: float
    scale: float

    @classmethod
    def of(cls, frames: Array) -> "Channels":
        low, high = float(frames.min()), float(frames.max())
        offset, scale = low / 2 + high / 2, (high / 2 - low / 2) or 1.0
        colors: Array = frames.reshape(*frames.shape[:3], -1)
        volumes = np.empty((colors.shape[-1], *frames.shape[1:3], len(frames)), np.float32)
        for row in range(frames.shape[1]):
            values = (colors[:, row].astype(float) - offset) / scale
            volumes[:, row] = (values @ _OPPONENT.T if frames.ndim == 4 else values).T
        return cls(volumes, offset, scale)

    def pixels(self, values: Array, dtype: DTypeLike) -> Array:
        """Values from the volumes, with channels last, as pixels."""
        values = values @ _OPPONENT if len(self.volumes) == 3 else values[..., 0].astype(float)
        return as_pixels(values * self.scale + self.offset, dtype)

    def frames_like(self, original: Array) -> Array:
        frames: Array = np.empty(original.shape, original.dtype)
        for row in range(frames.shape[1]):
            frames[:, row] = self.pixels(self.volumes[:, row].T, frames.dtype)
        return frames
