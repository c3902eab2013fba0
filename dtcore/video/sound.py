"""Carrying a file's sound over to a movie that is being written, in step with its pictures."""

import io
import math
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from typing import Any

import av
import av.filter

from dtcore.video.backends.decoding import format_name
from dtcore.video.backends.ffmpeg import open_container
from dtcore.video.timeline import Timeline
from dtcore.video.timing import timed

# For sound that cannot be copied. AVI has no stamps, so it needs a codec without a delay.
_ENCODERS = {"mp4": "aac", "mov": "aac", "matroska": "aac", "webm": "libopus", "avi": "pcm_s16le"}
# FFmpeg would put more in MP4 and MOV files than players take from them.
_PLAYABLE = ("aac", "ac3", "alac", "eac3", "flac", "mp3", "opus")
_BITS_PER_CHANNEL = 96_000  # a second
_RUN_UP = 0.1  # seconds that a decoder may need to hear before its output is right

#: Packets for the output, each with the time at which it is due.
_Packets = Iterator[tuple[float, av.Packet]]


class Sound:
    """Adds a track to `output` for each of the source's. `files` closes what this opens.

    Attributes
    ----------
    lead
        The seconds of sound that come before the first picture, and so delay it.
    is_complete
        False if a track is left out, since FFmpeg cannot decode it.
    """

    def __init__(self, timeline: Timeline, output: Any, files: ExitStack) -> None:
        assert timeline.sound_file
        self._timeline, self._output, self._kind = timeline, output, format_name(output)
        with open_container(timeline.sound_file) as container:
            listed = container.streams.audio
            usable = [s.index for s in listed if (c := s.codec_context) and c.rate and c.channels]
            self.is_complete = len(usable) == len(listed)
        # Each track reads the file for itself, so it does not matter how they are interleaved.
        tracks = [
            files.enter_context(open_container(timeline.sound_file)).streams[i] for i in usable
        ]

        origin = timeline.origin()
        starts = [
            float(track.start_time * track.time_base)
            for track in tracks
            if track.start_time is not None
        ]
        lead = origin - min(starts, default=origin)
        is_kept = not timeline.reader.start and self._kind != "avi"
        self.lead = lead if is_kept and _RUN_UP < lead < timeline.longest_pause else 0.0
        self._zero, self._end = origin - self.lead, math.inf
        self._tracks = [self._add(track) for track in tracks]
        self._waiting: list[tuple[float, av.Packet] | None] = [None] * len(tracks)

    def write_until(self, seconds: float) -> None:
        """Writes the sound that is due before this time of the output."""
        for i, packets in enumerate(self._tracks):
            while (due := self._waiting[i] or next(packets, None)) and due[0] < seconds:
                self._output.mux(due[1])
                self._waiting[i] = None
            self._waiting[i] = due

    def finish(self, seconds: float) -> None:
        """Writes the rest. Where the reader stops early, so does the sound, at this time."""
        if self._timeline.reader.stop is not None:
            self._end = seconds
        self.write_until(self._end)

    def _add(self, track: Any) -> _Packets:
        codec = track.codec_context.codec.canonical_name
        is_pcm = codec.startswith("pcm_")
        if self._kind == "avi":
            suits = format_name(track.container) == "avi" and not self._timeline.reader.start
        else:
            suits = self._kind not in ("mp4", "mov") or codec in _PLAYABLE
        is_kept = (suits or (is_pcm and self._kind != "mp4")) and _holds(self._kind, track)
        if is_kept and not is_pcm:
            stream = self._output.add_stream_from_template(track)
            packets = self._copied(track, stream)
        else:  # PCM loses nothing by this, and its long packets are cut to the sample
            stream = self._add_encoder(
                codec if is_kept else _ENCODERS[self._kind], track.codec_context
            )
            packets = self._encoded(track, stream)
        tags = {name.lower(): text for name, text in track.metadata.items()}
        stream.metadata.update({name: tags[name] for name in ("language", "title") if name in tags})
        stream.disposition = track.disposition.value
        return packets

    def _add_encoder(self, codec: str, source: av.AudioCodecContext) -> Any:
        rates = av.Codec(codec, "w").audio_rates or [source.rate]
        rate = min((rate for rate in rates if rate >= source.rate), default=max(rates))
        # Every encoder takes the usual layout for a number of channels. A file may name none.
        channels = source.channels if codec.startswith("pcm_") or source.channels <= 8 else 2
        usual = {3: "3.0", 4: "quad" if codec == "libopus" else "4.0"}
        layout = usual.get(channels, f"{channels}c" if channels <= 8 else source.layout.name)
        bit_rate = channels * min(_BITS_PER_CHANNEL, 4 * rate)
        return self._output.add_stream(codec, rate, layout=layout, bit_rate=bit_rate)

    def _read(self, track: Any) -> _Packets:
        """The track's packets from just before the output starts, up to any unreadable data."""

        def stamped() -> Iterator[tuple[float | None, av.Packet]]:
            with suppress(av.FFmpegError, IndexError):  # the pictures' reader reports damage
                for packet in track.container.demux(track):
                    if packet.size:
                        yield None if packet.pts is None else packet.pts * tick, packet

        tick, first = float(track.time_base), None
        rate = track.codec_context.rate / (track.codec_context.frame_size or 1024)
        for seconds, packet in timed(stamped(), rate, self._timeline.longest_pause):
            first = (packet.pts or 0) * tick if first is None else first
            time = first + seconds - self._zero
            if time + (packet.duration or 0) * tick > -_RUN_UP:
                yield time, packet

    def _copied(self, track: Any, stream: Any) -> _Packets:
        last = -math.inf
        for time, packet in self._read(track):
            # Only MP4 and MOV can hide a run-up. Elsewhere it would delay the pictures.
            end = time + float((packet.duration or 0) * track.time_base)
            is_wanted = end > -1e-3 or self._kind in ("mp4", "mov")
            if is_wanted and (pts := round(time / track.time_base)) > last:
                packet.pts = packet.dts = last = pts
                packet.stream = stream
                yield time, packet

    def _encoded(self, track: Any, stream: Any) -> _Packets:
        for frame in self._samples(track, stream.codec_context):
            for packet in stream.encode(frame):
                yield float(packet.pts * packet.time_base), packet

    def _samples(self, track: Any, encoder: Any) -> Iterator[av.AudioFrame | None]:
        """The sound for the encoder, from time 0 and with silence in its gaps; then None."""
        graph, form, n_samples = None, None, 0

        def drained() -> Iterator[av.AudioFrame]:
            nonlocal n_samples
            with suppress(av.BlockingIOError, av.EOFError):
                while graph:
                    frame: Any = graph.pull()
                    frame.pts, n_samples = n_samples, n_samples + frame.samples
                    yield frame

        for time, packet in self._read(track):
            try:
                frames = track.decode(packet)
            except av.FFmpegError:
                continue
            # The decoder drops the samples that only prime it, which moves the first stamp.
            if frames and None not in (frames[0].pts, packet.pts):
                time += float((frames[0].pts - packet.pts) * track.time_base)
            for frame in frames:
                frame.pts, frame.time_base = round(time * frame.rate), Fraction(1, frame.rate)
                time += frame.samples / frame.rate
                if form != (form := (frame.rate, frame.format.name, frame.layout.name)):
                    graph = _resampler(frame, encoder, n_samples)  # a broadcast's form may change
                assert graph
                graph.push(frame)
                yield from drained()
        if graph:
            graph.push(None)
            yield from drained()
        yield None


def _holds(kind: str, track: Any) -> bool:
    """Whether the format takes this track as it is. Some refuse only as they write their header."""
    try:
        with av.open(io.BytesIO(), "w", kind) as trial:
            trial.add_stream_from_template(track)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


def _resampler(frame: av.AudioFrame, encoder: Any, n_done: int) -> av.filter.Graph:
    """Converts frames of this form for `encoder`, padding and trimming them to fit their stamps."""
    graph = av.filter.Graph()
    graph.threads = 1
    first = round(n_done * frame.rate / encoder.rate)
    graph.link_nodes(
        graph.add(
            "abuffer", f"1/{frame.rate}:{frame.rate}:{frame.format.name}:{frame.layout.name}"
        ),
        graph.add("aresample", f"{encoder.rate}:async=1:min_hard_comp=0.02:first_pts={first}"),
        graph.add("aformat", f"{encoder.format.name}:{encoder.rate}:{encoder.layout.name}"),
        graph.add("asetnsamples", "1024:pad=0"),
        graph.add("abuffersink"),
    ).configure()
    return graph
