"""From FFmpeg's decoded frames to upright, full-range grey or RGB arrays."""

import math
import re
import struct
from dataclasses import dataclass
from functools import cache
from typing import Any

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange

from dtcore._native import patches_core
from dtcore.support.checks import Array
from dtcore.video.framing import Framing
from dtcore.video.scale import full_range_levels

_DEPTHS = (8, 9, 10, 12, 14, 16)
# Formats whose first plane is the luma alone, in the low bits of little-endian numbers.
_PLANAR_LUMA = re.compile(r"yuv[aj]?4\d\dp(\d+le)?|nv\d\d")
_ODD_MATRICES = {8: "YCgCo", 10: "constant-luminance", 13: "constant-luminance", 14: "ICtCp"}
# Formats of three planes of bytes, with the rows and the columns that share a sample of chroma.
_SUBSAMPLING = {
    f"yuv{kind}{name}p": steps
    for kind in ("", "j", "a")
    for name, steps in {"420": (2, 2), "422": (1, 2), "444": (1, 1), "411": (1, 4)}.items()
}
# The shares of red and of blue in the luma, by FFmpeg's number for the matrix. 2 is untagged.
_BT601, _BT709, _BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
_LUMA_SHARES = {1: _BT709, 2: _BT601, 5: _BT601, 6: _BT601, 9: _BT2020}
# `take` widens its indices to 8 bytes. A strip of this many pixels still fits the cache.
_STRIP_PIXELS = 2**15


def pixel_format(depth: int, color: bool) -> str:
    """FFmpeg's name for full-range grey or RGB pixels of one of `_DEPTHS` bits."""
    if depth == 8:
        return "rgb24" if color else "gray"
    return f"{'gbrp' if color else 'gray'}{depth}le"


@dataclass(frozen=True)
class Picture:
    """A stream's upright size, and how its stored frames are turned: transposed, then flipped."""

    size: tuple[int, int]
    color: bool
    depth: int
    transposed: bool
    steps: tuple[int, int]  # -1 where the upright rows or columns run backwards

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Picture":
        matrix: Any = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", matrix) if matrix else (1, 0, 0, 0, 1)
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        channels = [part for part in frame.format.components if not part.is_alpha]
        return cls(
            size=(frame.width, frame.height) if transposed else (frame.height, frame.width),
            color=len(channels) >= 3 or frame.format.has_palette,
            depth=_depth(frame.format),
            transposed=transposed,
            steps=(-1 if down < 0 else 1, -1 if across < 0 else 1),
        )


def _depth(layout: av.VideoFormat) -> int:
    bits = [part.bits for part in layout.components]
    needed = sum(bits) if layout.is_bayer else bits[0]  # a mosaic shares its bits among colours
    return next((depth for depth in _DEPTHS if depth >= needed), 16)


class PictureConverter:
    """Applies a framing to frames as they are stored. Only the result is turned upright.

    Grey at the file's own size is the luma plane, looked up in a table of levels. Anything else
    takes one pass of FFmpeg's scaler, or with `quick_color` of our own, if that knows the format.
    """

    def __init__(self, picture: Picture, framing: Framing) -> None:
        self._picture, self._color = picture, framing.color and picture.color
        self._is_turned = picture.transposed or picture.steps != (1, 1)
        self._is_quick = framing.quick_color and picture.depth == 8
        self._layout: tuple[Any, ...] = ()
        axes = []  # for the rows and the columns: whole length, crop start, crop length, new length
        for axis, whole in enumerate(picture.size):
            start, length = framing.crop[axis::2]
            start = start if picture.steps[axis] > 0 else whole - start - length
            axes.append((whole, start, length, framing.size[axis]))
        self._axes = axes[::-1] if picture.transposed else axes

    def __call__(self, frame: av.VideoFrame, out: Array) -> None:
        layout = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)
        if layout != self._layout:  # a live recording may change these as it goes
            self._layout = layout
            self._is_full = frame.color_range == ColorRange.JPEG or "yuvj" in frame.format.name
            self._scaler = self._own_scaler(frame) if self._is_quick else None
            is_plain = self._scaler or self._needs_only_luma(frame)
            self._graph = None if is_plain else self._build(frame)
        if self._is_turned:
            out = out[:: self._picture.steps[0], :: self._picture.steps[1]]
            out = out.swapaxes(0, 1) if self._picture.transposed else out
        if self._scaler and self._is_turned:
            self._scaler.convert(frame.planes, stored := np.empty(out.shape, out.dtype))
            out[...] = stored
        elif self._scaler:
            self._scaler.convert(frame.planes, out)
        elif self._graph is None:
            self._copy_luma(frame, out)
        else:
            self._graph.vpush(frame)
            out[...] = self._graph.vpull().to_ndarray()

    def _own_scaler(self, frame: av.VideoFrame) -> patches_core.PictureScaler | None:
        steps, shares = _SUBSAMPLING.get(frame.format.name), _LUMA_SHARES.get(frame.colorspace)
        is_usual = [frame.height, frame.width] == [axis[0] for axis in self._axes]
        if not (steps and shares and is_usual and frame.planes[0].line_size > 0):
            return None
        axes = [(*axis, step) for axis, step in zip(self._axes, steps, strict=True)]
        return patches_core.PictureScaler(axes, _rgb_matrix(*shares, self._is_full))

    def _needs_only_luma(self, frame: av.VideoFrame) -> bool:
        (H, _, h, new_h), (W, _, w, new_w) = self._axes
        return (
            not self._color
            and (frame.height, frame.width, h, w) == (H, W, new_h, new_w)
            and _PLANAR_LUMA.fullmatch(frame.format.name) is not None
            and _depth(frame.format) == self._picture.depth
            and frame.planes[0].line_size > 0
        )

    def _copy_luma(self, frame: av.VideoFrame, out: Array) -> None:
        (_, y, h, _), (_, x, w, _) = self._axes
        plane: Any = frame.planes[0]
        row, size = plane.line_size, out.itemsize
        luma = np.ndarray((h, w), out.dtype, plane, y * row + x * size, (row, size))
        if self._is_full:
            out[...] = luma
            return
        levels = full_range_levels(self._picture.depth)
        if size == 1 and w % 2 == 0 and not self._is_turned:
            levels, luma, out = _paired_levels(), luma.view(np.uint16), out.view(np.uint16)
        n_rows = max(1, _STRIP_PIXELS // w)
        for top in range(0, h, n_rows):
            levels.take(luma[top : top + n_rows], out=out[top : top + n_rows], mode="clip")

    def _build(self, frame: av.VideoFrame) -> av.filter.Graph:
        (H, y, h, new_h), (W, x, w, new_w) = self._axes
        if self._color and frame.colorspace in _ODD_MATRICES:
            matrix = _ODD_MATRICES[frame.colorspace]
            raise ValueError(f"FFmpeg cannot turn its {matrix} colours into RGB; read it as grey")

        def scale(width: int, height: int) -> list[tuple[str, str]]:
            flags = "area+accurate_rnd+full_chroma_inp" + "+full_chroma_int" * self._color
            return [
                ("scale", f"{width}:{height}:flags={flags}:out_range=full"),
                ("format", pixel_format(self._picture.depth, self._color)),
            ]

        crop = [("crop", f"{w}:{h}:{x}:{y}:exact=1")] if (h, w) != (H, W) else []
        shrink = scale(new_w, new_h)
        if max(w / new_w, h / new_h) > 128:  # left to split this, the scaler expands levels twice
            rough = (new * math.isqrt(old // new) or new for old, new in ((w, new_w), (h, new_h)))
            shrink = scale(*rough) + shrink
        if (h, w) == (new_h, new_w):  # cropping last gives the very pixels of the whole frame
            filters = scale(W, H) + crop
        elif (frame.height, frame.width) == (H, W) and not frame.format.is_bayer:
            filters = crop + shrink
        else:
            filters = scale(W, H) + crop + shrink
        source = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1:"
            f"colorspace={frame.colorspace}:range={frame.color_range}"
        )
        # The scaler refuses some tags that it has no use for here. Told of a matrix, it would also
        # make grey by way of RGB, which is slow, and is not the file's own luma.
        untag = "color_primaries=unknown:color_trc=unknown"
        if not self._color and not frame.format.is_rgb:
            untag += ":colorspace=unknown"
        graph = av.filter.Graph()
        graph.threads = 1
        nodes = [graph.add(*node) for node in [("buffer", source), ("setparams", untag), *filters]]
        graph.link_nodes(*nodes, graph.add("buffersink")).configure()
        return graph


@cache
def _rgb_matrix(red: float, blue: float, is_full: bool) -> list[list[float]]:
    """Red, green and blue from 8-bit luma, blue chroma, red chroma and 1."""
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    spans, zeros = ([255] * 3, [0, 128, 128]) if is_full else ([219, 224, 224], [16, 128, 128])
    to_rgb = np.linalg.inv(to_yuv) * 255 / spans
    return np.c_[to_rgb, -to_rgb @ zeros].tolist()


@cache
def _paired_levels() -> Array:
    """The 8-bit table for two neighbouring pixels at once, which more than halves the time."""
    return full_range_levels(8)[np.arange(2**16, dtype=np.uint16).view(np.uint8)].view(np.uint16)
