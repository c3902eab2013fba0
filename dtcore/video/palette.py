"""Reducing frames to the 256 colours of a GIF.

A palette for each frame makes still parts flicker, and so does error diffusion. Here one palette
serves for as long as it fits the scene, and a fixed pattern of dither breaks up its bands.
"""

from collections.abc import Iterator
from itertools import chain, islice

import av
import numpy as np

from dtcore.support.checks import Array

_N_COLORS = 255  # the encoder needs a spare one, for pixels that do not change
_AHEAD_BYTES, _MOST_AHEAD = 2**26, 250  # of the frames that are seen before a palette is chosen
_N_SAMPLES, _ROUNDS = 2**16, 8
_WORN_OUT = 1.5  # a palette is replaced when its error has grown by this factor
_BAYER = (np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]]) - 7.5) / 16
_UNSEEN = 255


def with_palettes(frames: Iterator[Array]) -> Iterator[av.VideoFrame]:
    """8-bit frames as paletted pictures."""
    first = next(frames)
    frames = chain([first], frames)
    if first.ndim == 2:
        greys = _argb(np.arange(256)[:, None].repeat(3, 1))
        yield from (_picture(frame, greys) for frame in frames)
        return
    palette, rng, serial = None, np.random.default_rng(0), 0
    while ahead := list(islice(frames, int(np.clip(_AHEAD_BYTES // first.nbytes, 1, _MOST_AHEAD)))):
        count = _N_SAMPLES // len(ahead)
        samples = np.vstack([rng.choice(frame.reshape(-1, 3), count) for frame in ahead])
        if palette is None or palette.error(samples) > _WORN_OUT * palette.first_error:
            palette = _Palette(samples, first.shape)
            # The encoder stores only the changes in any frame that has the first frame's palette,
            # even after a frame that had another. The spare colour tells palettes apart.
            table = _argb(palette.colors)
            table[-1, 1:], serial = list(serial.to_bytes(3)), serial + 1
        yield from (_picture(palette.indices(frame), table) for frame in ahead)


class _Palette:
    """The colours that suit some `samples`, by k-means, for frames of this shape."""

    def __init__(self, samples: Array, shape: tuple[int, ...]) -> None:
        from PIL import Image
        from scipy.spatial import KDTree

        # A start that covers all the samples keeps a rare colour, such as that of a marker.
        start = Image.fromarray(samples[None]).quantize(_N_COLORS, Image.Quantize.MAXCOVERAGE)
        colors = np.array(start.getpalette(), float).reshape(-1, 3)[:_N_COLORS]
        for _ in range(_ROUNDS):
            nearest = KDTree(colors).query(samples)[1]
            counts, *sums = (np.bincount(nearest, each) for each in (None, *samples.T))
            colors = np.transpose(sums)[counts > 0] / counts[counts > 0, None]
        self.colors = np.rint(colors)
        self._tree = KDTree(self.colors)
        self.first_error = self.error(samples)
        self._known = np.full(2**24, _UNSEEN, np.uint8)  # the nearest colour to each that has come
        # The dither spans about one step of the palette, and vanishes if the palette is exact.
        pattern = np.rint(self.first_error * _BAYER).astype(np.int16)
        rows, columns, _ = np.indices(shape, sparse=True)
        self._dither = pattern[rows % 4, columns % 4].repeat(3, 2)

    def error(self, samples: Array) -> float:
        return float(np.sqrt(np.mean(self._tree.query(samples)[0] ** 2)))

    def indices(self, frame: Array) -> Array:
        red, green, blue = np.moveaxis((frame + self._dither).clip(0, 255).astype(np.int32), 2, 0)
        codes = red << 16 | green << 8 | blue
        new = np.unique(codes[self._known.take(codes) == _UNSEEN])
        self._known[new] = self._tree.query(new[:, None] >> [16, 8, 0] & 255)[1]
        return self._known.take(codes)


def _argb(colors: Array) -> Array:
    table = np.full((256, 4), 255, np.uint8)
    table[: len(colors), 1:] = colors
    return table


def _picture(indices: Array, table: Array) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray((indices, table), "pal8")
