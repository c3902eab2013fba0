"""Compressed video, decoded, cropped and scaled by FFmpeg."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np

from dtcore.support.checks import Array
from dtcore.video.backends.containers import is_whole
from dtcore.video.backends.recording import RawFrames, Recording
from dtcore.video.framing import Framing

# Containers that hold their own pictures. Playlists and patterns, which name other files, do not.
_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "apng,asf,av1,avi,cine,dv,flv,gif,h263,h264,hevc,ivf,jpeg_pipe,m4v,"
    "matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,nut,obu,ogg,rm,ser,yuv4mpegpipe",
}
_DEPTHS = (8, 9, 10, 12, 14, 16)


def pixel_format(depth: int, color: bool) -> str:
    """FFmpeg's name for full-range grey or RGB pixels of one of `_DEPTHS` bits."""
    if depth == 8:
        return "rgb24" if color else "gray"
    return f"{'gbrp' if color else 'gray'}{depth}le"


@contextmanager
def open_recording(path: Path, threads: int) -> Iterator[Recording]:
    try:
        container = av.open(f"file:{path}", container_options=_OPTIONS, metadata_errors="replace")
    except av.FFmpegError as error:
        raise ValueError("it is truncated, or not a video in a known format") from error
    with container:
        stream = _video_stream(container)
        stream.thread_type = "AUTO"
        stream.thread_count = min(threads, 16)
        decoded = _decode(path, container, stream)
        first = next(decoded, None)
        if first is None:
            raise ValueError("it has no frames")

        def frames(start: int) -> RawFrames:
            for i, frame in enumerate(chain([first], decoded)):
                if i >= start:
                    if frame.is_corrupt:
                        raise ValueError(f"frame {i} is damaged; start= or stop= can leave it out")
                    yield frame.time, frame

        picture = _Picture.of(first)
        seconds = (container.duration or 0) / av.time_base
        fps = float(stream.average_rate or stream.guessed_rate or 0)
        if container.format.name == "gif" and stream.frames and seconds:
            fps = stream.frames / seconds  # each frame has its own delay
        yield Recording(
            shape=picture.size + ((3,) if picture.color else ()),
            dtype=np.dtype(np.uint8 if picture.depth == 8 else np.uint16),
            white=2.0**picture.depth - 1,
            fps=fps or None,
            n_frames=stream.frames or round(seconds * fps) or None,
            frames=frames,
            converter=lambda framing: _Converter(picture, framing),
        )


def _video_stream(container: Any) -> Any:
    cover_art = av.stream.Disposition.attached_pic
    streams = [s for s in container.streams.video if not s.disposition & cover_art]
    if not streams:
        raise ValueError("it has no video stream")
    best = container.streams.best("video")
    stream = best if best in streams else streams[0]
    if stream.codec_context is None:
        raise ValueError("FFmpeg has no decoder for its video")
    return stream


def _decode(path: Path, container: Any, stream: Any) -> Iterator[av.VideoFrame]:
    """Every frame, then an error if anything shows that there should have been more."""
    message = "it is truncated or damaged; {} frames could be decoded"
    n_frames = n_packets = end = 0
    try:
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise ValueError(message.format(n_frames))
            if packet.size:
                n_packets, end = n_packets + 1, (packet.pos or 0) + packet.size
            elif packet.dts is not None:  # "repeat the last frame", which would end the decoding
                continue
            for frame in packet.decode():
                n_frames += 1
                yield frame
    except av.FFmpegError as error:
        raise ValueError(message.format(n_frames)) from error
    if not _is_complete(path, container.format.name.partition(",")[0], stream, n_packets, end):
        raise ValueError(message.format(n_frames))


def _is_complete(path: Path, kind: str, stream: Any, n_packets: int, end: int) -> bool:
    """Whether `n_packets`, of which the last ends at byte `end`, are all that the file promises."""
    if kind == "yuv4mpegpipe":
        return end == path.stat().st_size
    if kind == "avi" and 0 < stream.frames <= n_packets:  # whatever its lengths say
        return True
    if kind in ("avi", "mov") and n_packets < sum(e.size > 0 for e in stream.index_entries):
        return False
    return is_whole(path, kind)


@dataclass(frozen=True)
class _Picture:
    """A stream's upright size, and how its stored frames are turned: transposed, then flipped."""

    size: tuple[int, int]
    color: bool
    depth: int
    transposed: bool
    steps: tuple[int, int]  # -1 where the upright rows or columns run backwards

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "_Picture":
        matrix: Any = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", matrix) if matrix else (1, 0, 0, 0, 1)
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        channels = [part for part in frame.format.components if not part.is_alpha]
        return cls(
            size=(frame.width, frame.height) if transposed else (frame.height, frame.width),
            color=len(channels) >= 3 or frame.format.has_palette,
            depth=next((depth for depth in _DEPTHS if depth >= channels[0].bits), 16),
            transposed=transposed,
            steps=(-1 if down < 0 else 1, -1 if across < 0 else 1),
        )


class _Converter:
    """Applies a framing in one pass of FFmpeg's scaler. Only the small result is turned upright."""

    def __init__(self, picture: _Picture, framing: Framing) -> None:
        self._picture, self._framing = picture, framing
        self._layout: tuple[Any, ...] = ()

    def __call__(self, frame: av.VideoFrame) -> Array:
        layout = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)
        if layout != self._layout:  # a live recording may change these as it goes
            self._layout, self._graph = layout, self._build(frame)
        self._graph.vpush(frame)
        pixels = self._graph.vpull().to_ndarray()
        if self._picture.transposed:
            pixels = pixels.swapaxes(0, 1)
        down, across = self._picture.steps
        return pixels[::down, ::across].copy()

    def _build(self, frame: av.VideoFrame) -> av.filter.Graph:
        picture, framing = self._picture, self._framing
        axes = []  # for the rows and the columns: whole length, crop start, crop length, new length
        for axis, whole in enumerate(picture.size):
            start, length = framing.crop[axis::2]
            start = start if picture.steps[axis] > 0 else whole - start - length
            axes.append((whole, start, length, framing.size[axis]))
        (H, y, h, new_h), (W, x, w, new_w) = axes[::-1] if picture.transposed else axes

        def scale(width: int, height: int) -> list[tuple[str, str]]:
            flags = "area+accurate_rnd+full_chroma_int+full_chroma_inp"
            return [
                ("scale", f"{width}:{height}:flags={flags}:out_range=full"),
                ("format", pixel_format(picture.depth, framing.color and picture.color)),
            ]

        crop = [("crop", f"{w}:{h}:{x}:{y}:exact=1")]
        shrink = scale(new_w, new_h)
        if max(w / new_w, h / new_h) > 128:  # left to split this, the scaler expands levels twice
            rough = (new * math.isqrt(old // new) or new for old, new in ((w, new_w), (h, new_h)))
            shrink = scale(*rough) + shrink
        if (h, w) == (new_h, new_w):  # cropping last gives the very pixels of the whole frame
            filters = scale(W, H) + crop
        elif (frame.height, frame.width) == (H, W):
            filters = crop + shrink
        else:
            filters = scale(W, H) + crop + shrink
        source = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1:"
            f"colorspace={frame.colorspace}:range={frame.color_range}"
        )
        # The scaler refuses some tags that it has no use for here.
        untag = ("setparams", "color_primaries=unknown:color_trc=unknown")
        graph = av.filter.Graph()
        graph.threads = 1
        nodes = [graph.add(*node) for node in [("buffer", source), untag, *filters]]
        graph.link_nodes(*nodes, graph.add("buffersink")).configure()
        return graph
