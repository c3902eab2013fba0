"""Compressing frames with FFmpeg."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange

from dtcore.support.checks import Array
from dtcore.video import matroska
from dtcore.video.backends.pictures import pixel_format
from dtcore.video.framing import Framing
from dtcore.video.look import BT601, UNSPECIFIED, Look
from dtcore.video.palette import with_palettes
from dtcore.video.scale import as_pixels, to_bytes
from dtcore.video.sound import Sound
from dtcore.video.timeline import Timeline

_CODECS = {".webm": "libvpx-vp9", ".avi": "mpeg4", ".gif": "gif"}  # the rest hold H.264 or HEVC
_OPTIONS = {
    # Looking ahead gives this preset nearly the files of "veryfast", in two thirds of the time.
    "libx264": {"crf": "17", "preset": "superfast", "x264-params": "mbtree=1:rc-lookahead=10"},
    "libx265": {"crf": "17", "preset": "superfast"},
    "libvpx-vp9": {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "8", "row-mt": "1"},
    "mpeg4": {"qmin": "2", "qmax": "2"},
    "gif": {},
    "ffv1": {},
}
# The matrices that FFmpeg's scaler can apply. An untagged file is read as BT.601, so it is
# written as that, and stays untagged: a player then makes the same guess about both.
_MATRICES = {1: "bt709", 4: "fcc", 7: "smpte240m", 9: "bt2020"} | dict.fromkeys(
    (UNSPECIFIED, 5, BT601), "bt601"
)
# Ticks a second: MPEG's clock, and one for AVI, which stores an empty frame for each spare tick.
_FINE_CLOCK, _AVI_CLOCK = 90_000, 200
_LEAST_HEVC_SIDE = 32
_GIF_TICK, _FASTEST_GIF = Fraction(1, 100), 50  # players slow down anything faster


@dataclass(frozen=True)
class Movie:
    """How to write frames. With a `timeline`, they take its time stamps and its sound."""

    fps: float
    white: float
    lossless: bool
    look: Look
    threads: int
    timeline: Timeline | None

    def write(self, path: Path, frames: Iterator[Array], first: Array) -> bool:
        """Encodes `frames`, all like `first`, by the suffix of `path`. True if no sound is lost."""
        suffix = path.suffix.lower()
        codec, look = self._format(suffix, first)
        size = height, width = first.shape[:2]
        if look.pixel_aspect != self.look.pixel_aspect:
            size = height, max(1, round(width * self.look.pixel_aspect))
            frames = map(Framing((0, 0, height, width), size, True).apply, frames)
        stored, pictures = self._pictures(frames, codec, look, size, first.ndim == 3)
        is_stretched = suffix in (".mkv", ".webm") and look.aspect_ratio != 1
        options = matroska.OPTIONS if is_stretched else {}
        try:
            with (
                av.open(f"file:{path}", "w", container_options=options) as container,
                ExitStack() as files,
            ):
                stream = self._add_stream(container, suffix, codec, look)
                context = stream.codec_context
                (context.height, context.width), context.pix_fmt = size, stored
                if is_stretched:
                    stream.metadata["title"] = matroska.PLACEHOLDER
                sound = None
                if self.timeline and self.timeline.sound_file and codec != "gif":
                    sound = Sound(self.timeline, container, files)
                self._encode(container, stream, pictures, sound)
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise OSError(error.errno, error.strerror) from error
            raise ValueError(
                f"{codec} cannot encode {size[0]}x{size[1]} at {self.fps:g} fps: {error}"
            ) from error
        if is_stretched:
            matroska.set_display_size(path, size[0], size[1], look.aspect_ratio)
        return bool(sound and sound.is_complete)

    def _format(self, suffix: str, first: Array) -> tuple[str, Look]:
        """The codec, and as much of the look as it can keep."""
        look = self.look if self.look.matrix in _MATRICES else replace(self.look, matrix=BT601)
        if self.lossless:
            return "ffv1", replace(look, depth=_exact_depth(suffix, first.dtype, self.white))
        if suffix not in _CODECS:
            depth = {9: 10, 10: 10, 12: 12}.get(look.depth, 8) if first.itemsize > 1 else 8
            depth = min(depth, 10) if min(first.shape[:2]) < _LEAST_HEVC_SIDE else depth
            return "libx265" if depth == 12 else "libx264", replace(look, depth=depth)
        if suffix == ".avi":  # it has no tags, so it must hold what readers assume
            return _CODECS[suffix], Look(look.pixel_aspect)
        if suffix == ".gif":  # browsers show its pixels square, whatever it says
            return _CODECS[suffix], Look()
        return _CODECS[suffix], replace(look, depth=8)

    def _pictures(
        self, frames: Iterator[Array], codec: str, look: Look, size: tuple[int, ...], color: bool
    ) -> tuple[str, Iterator[av.VideoFrame]]:
        """The pixel format that is stored, and the frames in it."""
        if codec == "gif":
            return "pal8", with_palettes(to_bytes(frame, 0, self.white) for frame in frames)
        given = pixel_format(look.depth, color)
        if codec == "ffv1":
            stored, scaling = given.replace("rgb24", "bgr0"), ""
            frames = (_within_depth(frame, look.depth) for frame in frames)
        else:
            is_odd = codec.startswith("libx") and (size[0] % 2 or size[1] % 2)
            stored = f"yuv{444 if is_odd else 420}p" + f"{look.depth}le" * (look.depth > 8)
            scaling = (
                f"flags=area+accurate_rnd:in_range=full:out_color_matrix={_MATRICES[look.matrix]}:"
                f"out_range={'full' if look.full_range else 'limited'}:out_chroma_loc=left"
            )
            frames = (_at_depth(frame, self.white, look.depth) for frame in frames)
        convert = _converter(size, given, scaling, stored, look.aspect_ratio)
        return stored, (convert(av.VideoFrame.from_ndarray(frame, given)) for frame in frames)

    def _add_stream(self, container: Any, suffix: str, codec: str, look: Look) -> Any:
        fps = min(self.fps, _FASTEST_GIF) if codec == "gif" else self.fps
        # MPEG-4 allows no larger numbers than these.
        rate = Fraction(fps).limit_denominator(min(1001, max(1, int(65535 / fps))))
        rate, threads = rate or Fraction(1, 1001), min(self.threads, 16)
        options = _OPTIONS[codec]
        if codec == "libx265":  # it has its own log and its own threads
            options = options | {"x265-params": f"log-level=none:pools={threads}"}
        stream = container.add_stream(codec, rate, options)
        context, clock = stream.codec_context, 0
        context.thread_type, context.thread_count = "AUTO", threads

        if self.timeline and suffix != ".avi":
            clock = _FINE_CLOCK
        elif self.timeline and not self.timeline.is_even():
            clock = _AVI_CLOCK
        # A whole number of ticks to a frame keeps an even rate exact.
        context.time_base = _GIF_TICK if codec == "gif" else 1 / rate / max(1, round(clock / rate))
        if look.aspect_ratio != 1:
            context.sample_aspect_ratio = look.aspect_ratio
        context.color_primaries, context.color_trc = look.primaries, look.transfer
        if codec not in ("ffv1", "gif"):
            context.colorspace = look.matrix
            context.color_range = ColorRange.JPEG if look.full_range else ColorRange.MPEG
        return stream

    def _encode(
        self, container: Any, stream: Any, pictures: Iterator[av.VideoFrame], sound: Sound | None
    ) -> None:
        tick, rate = stream.codec_context.time_base, stream.codec_context.framerate
        times = (self.timeline and self.timeline.times()) or (i / rate for i in count())
        least_step = int(1 / tick / _FASTEST_GIF) if stream.name == "gif" else 1
        lead, period = round(sound.lead / tick) if sound else 0, max(1, round(1 / rate / tick))

        def mux(packets: list[av.Packet]) -> None:
            for packet in packets:
                packet.duration = period  # it counts only for the last frame
                container.mux(packet)

        pts = -least_step
        for picture, time in zip(pictures, times, strict=False):
            pts = max(pts + least_step, lead + math.floor(time / tick + 0.5))
            picture.pts, picture.time_base = pts, tick
            mux(stream.encode(picture))
            if sound:
                sound.write_until(float(pts * tick))
        mux(stream.encode())
        if sound:
            sound.finish(float((pts + period) * tick))


def _exact_depth(suffix: str, dtype: np.dtype[Any], white: float) -> int:
    if suffix not in (".mkv", ".avi") or dtype not in (np.uint8, np.uint16):
        raise ValueError(
            "lossless=True needs uint8 or uint16 frames and .mkv or .avi; .tif and .npy keep any "
            "frames exactly"
        )
    return 8 if dtype == np.uint8 else next((d for d in (10, 12) if white == 2**d - 1), 16)


def _within_depth(frame: Array, depth: int) -> Array:
    if depth in (10, 12) and frame.max() >= 2**depth:
        raise ValueError(f"a value of {frame.max()} is above white; pass white=65535 to keep it")
    return frame


def _at_depth(frame: Array, white: float, depth: int) -> Array:
    if depth == 8:
        return to_bytes(frame, 0, white)
    top = 2**depth - 1
    return as_pixels(np.minimum(frame * np.float32(top / white), top), np.uint16)


def _converter(
    size: tuple[int, ...], given: str, scaling: str, stored: str, aspect: Fraction
) -> Callable[[av.VideoFrame], av.VideoFrame]:
    graph = av.filter.Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add("buffer", f"video_size={size[1]}x{size[0]}:pix_fmt={given}:time_base=1/1"),
        graph.add("scale", scaling),
        graph.add("format", stored),
        graph.add("setsar", f"{aspect}:max=255"),
        graph.add("buffersink"),
    ).configure()

    def convert(picture: av.VideoFrame) -> av.VideoFrame:
        graph.vpush(picture)
        return graph.vpull()

    return convert
