"""Compressed video: opening it with FFmpeg, and finding its rate and its frames' times."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange

from dtcore.video.backends.decoding import UNKNOWN_AVI_LENGTH, Decoder, format_name
from dtcore.video.backends.pictures import Picture, PictureConverter
from dtcore.video.backends.recording import RawFrames, Recording
from dtcore.video.backends.selection import Selection
from dtcore.video.look import Look

#: Demuxers of files that hold their own pictures. Playlists and patterns, which name other files,
#: are left out, and so are demuxers that take text or any bytes at all for video.
DEMUXERS = (
    "apng,apv,asf,av1,avi,avs2,avs3,bink,cavsvideo,cine,dhav,dirac,dnxhd,dv,evc,flic,flv,gif,gxf,"
    "h261,h263,h264,hevc,hxvs,ifv,ingenient,iv8,ivf,ivr,jpeg_pipe,live_flv,lxf,m4v,matroska,mjpeg,"
    "mjpeg_2000,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,mxg,nc,nsv,nut,nuv,obu,ogg,rm,ser,smk,swf,"
    "vc1,vc1test,vvc,wtv,yuv4mpegpipe"
)
_FILE_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": DEMUXERS}

# These store when to decode each frame, and FFmpeg only guesses when to show it.
_DECODING_TIMES_ONLY = ("avi", "asf")
# Seconds. Broadcast formats allow their clock to jump; elsewhere a gap is a pause in the recording.
_LONGEST_BROADCAST_PAUSE, _LONGEST_PAUSE = 60.0, 3000.0


@contextmanager
def open_recording(path: Path, threads: int, selection: Selection) -> Iterator[Recording]:
    with open_container(path) as container:
        yield replace(recording_of(container, threads), scan_stamps=partial(_packet_stamps, path))


def open_container(path: Path) -> Any:
    """A local file as a PyAV container, which the caller closes."""
    try:
        return av.open(f"file:{path}", container_options=_FILE_OPTIONS)
    except av.FFmpegError as error:
        raise ValueError("it is truncated, or not a video in a known format") from error


def recording_of(container: Any, threads: int) -> Recording:
    """The video of an open PyAV container, which need not be seekable. The caller closes it."""
    stream = _video_stream(container)
    stream.codec_context.thread_type = "AUTO"
    stream.codec_context.thread_count = min(threads, 16)
    fps = _frame_rate(container, stream)
    decoder = Decoder(container, stream, fps)
    decoded = decoder.frames()
    first = next(decoded, None)
    if first is None:
        why = "no usable frame; it is truncated or damaged" if decoder.damage else "no frames"
        raise ValueError(f"it has {why}")
    by_decoding_time = format_name(container) in _DECODING_TIMES_ONLY

    def frames(start: int) -> RawFrames:
        decoder.ignore_damage_before(start)
        stamped = _stamped(chain([first], decoded), float(stream.time_base), by_decoding_time)
        return islice(stamped, start, None)

    picture = Picture.of(first)
    may_jump = container.format.flags & av.format.Flags.ts_discont.value
    return Recording(
        shape=picture.size + ((3,) if picture.color else ()),
        dtype=np.dtype(np.uint8 if picture.depth == 8 else np.uint16),
        white=2.0**picture.depth - 1,
        fps=fps,
        n_frames=_declared_frames(container, stream, fps),
        frames=frames,
        converter=partial(PictureConverter, picture),
        damage=decoder.damage,
        longest_pause=_LONGEST_BROADCAST_PAUSE if may_jump else _LONGEST_PAUSE,
        clock_may_jump=bool(may_jump),
        look=_look(stream, first, picture),
        has_sound=bool(container.streams.audio),
    )


def _look(stream: Any, frame: av.VideoFrame, picture: Picture) -> Look:
    aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
    look = Look(
        pixel_aspect=1 / aspect if picture.transposed else aspect,
        primaries=frame.color_primaries or Look.primaries,  # 0 is reserved
        transfer=frame.color_trc or Look.transfer,
        depth=picture.depth,
    )
    if frame.format.is_rgb or frame.format.has_palette or not picture.color:
        return look  # it has no YUV for a matrix and a range to describe
    return replace(look, matrix=frame.colorspace, full_range=frame.color_range == ColorRange.JPEG)


def _packet_stamps(path: Path) -> list[float]:
    stamps = []
    with open_container(path) as container, suppress(av.FFmpegError, IndexError):
        stream, by_dts = _video_stream(container), format_name(container) in _DECODING_TIMES_ONLY
        for packet in container.demux(stream):
            if packet.size and (stamp := packet.dts if by_dts else packet.pts) is not None:
                stamps.append(float(stamp * stream.time_base))
    return stamps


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


def _frame_rate(container: Any, stream: Any) -> float | None:
    kind = format_name(container)
    if kind == "gif" and stream.frames and container.duration:  # each frame has its own delay
        return stream.frames * av.time_base / container.duration
    rates = [stream.average_rate, stream.guessed_rate]
    is_bare = container.format.flags & av.format.Flags.no_timestamps.value
    if is_bare or kind in ("dv", *_DECODING_TIMES_ONLY):
        rates.reverse()  # their "average" is a default, or the rate at which their clock ticks
    return float(rates[0] or rates[1] or 0) or None


def _declared_frames(container: Any, stream: Any, fps: float | None) -> int | None:
    kind = format_name(container)
    if kind == "avi":  # it counts ticks of its clock, not frames
        known = stream.frames < UNKNOWN_AVI_LENGTH
        return round(known * stream.frames * stream.time_base * (fps or 0)) or None
    duration = container.duration or 0
    if kind in ("matroska", "nut"):  # theirs runs from zero, wherever the clock starts
        duration -= container.start_time or 0
    return stream.frames or max(0, round(duration / av.time_base * (fps or 0))) or None


def _stamped(frames: Iterator[av.VideoFrame], tick: float, by_decoding_time: bool) -> RawFrames:
    """Each frame with the time to show it at.

    A frame's `dts` is that of the packet which pushed it out of the decoder, so it is always in
    order. It takes over where `pts` is not, as in video that was copied out of an AVI file.
    """
    last_pts = last_dts = None
    for frame in frames:
        pts, dts = frame.pts, frame.dts
        if pts and last_pts and pts < last_pts and dts and last_dts and dts > last_dts:
            by_decoding_time = True
        last_pts, last_dts = pts, dts
        stamp = dts if by_decoding_time or pts is None else pts
        yield None if stamp is None else stamp * tick, frame
