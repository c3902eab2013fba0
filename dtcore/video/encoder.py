"""Compressing frames with FFmpeg."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from dtcore.support.checks import Array
from dtcore.support.resources import thread_count
from dtcore.video.backends.pictures import pixel_format
from dtcore.video.scale import to_bytes

_H264 = ("libx264", {"crf": "17", "preset": "veryfast"})
_CODECS = {
    ".mp4": _H264,
    ".mov": _H264,
    ".mkv": _H264,
    ".webm": (
        "libvpx-vp9",
        {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "8", "row-mt": "1"},
    ),
    ".avi": ("mpeg4", {"qmin": "2", "qmax": "2"}),
    ".gif": ("gif", {"gifflags": "0"}),  # whole frames, since each has its own palette
}
_BT601 = 6  # AVCOL_SPC_SMPTE170M: its luma is the one that greys arrays
_TICK = Fraction(1, 90_000)  # seconds; MPEG's clock


def write_movie(
    path: Path,
    frames: Iterator[Array],
    first: Array,
    fps: float,
    white: float,
    lossless: bool,
    times: Array | None = None,
) -> None:
    """Encode `frames`, all of the shape and dtype of `first`, by the suffix of `path`.

    With `times`, each frame is stamped with its own, except in formats that have only a rate.
    """
    suffix, (height, width), color = path.suffix.lower(), first.shape[:2], first.ndim == 3
    codec, options = _CODECS[suffix]
    pictures: Iterator[av.VideoFrame]
    if lossless:
        depth = _exact_depth(suffix, first.dtype, white)
        codec, options, stored = "ffv1", {}, pixel_format(depth, color).replace("rgb24", "bgr0")
        pictures = (_exact_picture(frame, depth) for frame in frames)
    elif codec == "gif":
        fps = min(fps, 50)  # players slow down anything faster
        stored, pictures = "pal8", (_with_palette(to_bytes(frame, 0, white)) for frame in frames)
    else:
        stored = "yuv444p" if codec == "libx264" and (height % 2 or width % 2) else "yuv420p"
        pictures = _to_yuv((_picture(to_bytes(frame, 0, white), 8) for frame in frames), stored)

    rate = Fraction(fps).limit_denominator(min(1001, max(1, int(65535 / fps))))  # MPEG-4's limit
    try:
        with av.open(f"file:{path}", "w") as container:
            stream: Any = container.add_stream(codec, rate or Fraction(1, 1001), options)
            stream.height, stream.width, stream.pix_fmt = height, width, stored
            stream.thread_type, stream.thread_count = "AUTO", min(thread_count(None), 16)
            if stored.startswith("yuv"):
                stream.colorspace, stream.color_range = _BT601, ColorRange.MPEG
            if times is not None and suffix not in (".avi", ".gif"):
                stream.codec_context.time_base = _TICK
                pictures = _stamped(pictures, times)
            for picture in pictures:
                container.mux(stream.encode(picture))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror) from error
        raise ValueError(
            f"{codec} cannot encode {height}x{width} at {fps:g} fps: {error}"
        ) from error


def _stamped(pictures: Iterator[av.VideoFrame], times: Array) -> Iterator[av.VideoFrame]:
    pts = -1
    for picture, time in zip(pictures, times, strict=True):
        pts = max(pts + 1, round(time / _TICK))
        picture.pts, picture.time_base = pts, _TICK
        yield picture


def _exact_depth(suffix: str, dtype: np.dtype[Any], white: float) -> int:
    if suffix not in (".mkv", ".avi") or dtype not in (np.uint8, np.uint16):
        raise ValueError(
            "lossless=True needs uint8 or uint16 frames and .mkv or .avi; .tif and .npy keep any "
            "frames exactly"
        )
    return 8 if dtype == np.uint8 else next((d for d in (10, 12) if white == 2**d - 1), 16)


def _exact_picture(frame: Array, depth: int) -> av.VideoFrame:
    if frame.max() >= 2**depth:
        raise ValueError(f"a value of {frame.max()} is above white; pass white=65535 to keep it")
    return _picture(frame, depth)


def _picture(frame: Array, depth: int) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray(frame, pixel_format(depth, frame.ndim == 3))


def _to_yuv(pictures: Iterator[av.VideoFrame], stored: str) -> Iterator[av.VideoFrame]:
    scaler = VideoReformatter()
    for picture in pictures:
        yield scaler.reformat(
            picture,
            format=stored,
            dst_colorspace=Colorspace.ITU601,
            src_color_range=ColorRange.JPEG,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.AREA | Interpolation.ACCURATE_RND,
            threads=1,
        )


def _with_palette(frame: Array) -> av.VideoFrame:
    argb = np.full((256, 4), 255, np.uint8)
    argb[:, 1:] = np.arange(256)[:, None]
    if frame.ndim == 3:
        from PIL import Image

        image = Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE)
        colors = np.array(image.getpalette()).reshape(-1, 3)
        frame, argb[: len(colors), 1:] = np.asarray(image), colors
    return av.VideoFrame.from_ndarray((frame, argb), "pal8")  # type: ignore[arg-type]
