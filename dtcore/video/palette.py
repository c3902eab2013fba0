"""Reducing frames to the 256 colours of a GIF."""

from collections.abc import Iterator

import av
import numpy as np

from dtcore.support.checks import Array


def with_palettes(frames: Iterator[Array]) -> Iterator[av.VideoFrame]:
    return map(_with_palette, frames)


def _with_palette(frame: Array) -> av.VideoFrame:
    argb = np.full((256, 4), 255, np.uint8)
    argb[:, 1:] = np.arange(256)[:, None]
    if frame.ndim == 3:
        from PIL import Image

        image = Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE)
        colors = np.array(image.getpalette()).reshape(-1, 3)
        frame, argb[: len(colors), 1:] = np.asarray(image), colors
    return av.VideoFrame.from_ndarray((frame, argb), "pal8")  # type: ignore[arg-type]
