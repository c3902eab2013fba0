"""Decoding as a player does: past any damage, which is noted.

FFmpeg flags broken packets and concealed frames. It takes most cuts for the end of the video, so
those are found by holding what was read against what the header declares.
"""

from collections.abc import Iterator
from typing import Any

import av

#: What FFmpeg declares as the length of an AVI file that it writes to a pipe.
UNKNOWN_AVI_LENGTH = 2**30
_AVI_PART = 2**30  # bytes; FFmpeg checks only the first part's length against the file's

# Matroska's bytes that belong to no packet: before each, around one at most, and between two.
_BLOCK_HEADER, _MOST_BLOCK_EXTRAS, _MOST_BYTES_BETWEEN = 4, 32, 256
# Formats that declare no length, but are made of units of one of these sizes.
_UNIT_BYTES = {"mpegts": (188, 192, 204), "dv": (12_000,)}
_SOUND_PADDING = 0.2  # seconds
_MOST_FAILURES = 100  # of the demuxer, which may be stuck on the same bytes


def format_name(container: Any) -> str:
    return container.format.name.partition(",")[0]


class Decoder:
    """The frames of one stream. `damage` gets the place of the first fault among them."""

    def __init__(self, container: Any, stream: Any, fps: float | None) -> None:
        self.damage: list[str] = []
        self._container, self._stream, self._kind = container, stream, format_name(container)
        self._period = 1 / (fps or 25)
        self._start = self._n_frames = self._n_packets = 0
        self._first_pts: int | None = None
        self._last_pts: int | None = None
        self._end_byte = 0
        self._last_packet: av.Packet | None = None
        self._end_ticks: dict[Any, int] = {}  # how far each stream has come
        # Transparency lies beside the packets, so that they do not account for the file's bytes.
        has_alpha = "alpha_mode" in map(str.lower, stream.metadata)
        self._is_dense = self._kind == "matroska" and not has_alpha

    def ignore_damage_before(self, start: int) -> None:
        self._start = start
        if start:
            self.damage.clear()  # all that has been decoded so far is frame 0

    def frames(self) -> Iterator[av.VideoFrame]:
        decode = self._stream.codec_context.decode
        for packet in self._packets():
            try:
                frames = decode(packet)
            except av.FFmpegError:
                self._note("where a frame cannot be decoded")
                continue
            for frame in frames:
                self._last_pts = frame.pts
                if not self._n_frames:
                    self._first_pts = frame.pts
                if frame.is_corrupt:
                    self._note("where the decoder conceals an error")
                self._n_frames += 1
                yield frame
        if self._is_cut_off():
            self._note("where it is cut off")

    def _packets(self) -> Iterator[av.Packet | None]:
        """The stream's packets, and then None, which asks the decoder for what it still holds."""
        for _ in range(_MOST_FAILURES):
            try:
                for packet in self._container.demux():
                    # An empty packet means "repeat the last frame", but would end the decoding.
                    if packet.size and self._account_for(packet):
                        yield packet
                break
            except IndexError:  # PyAV cannot flush a stream that appeared along the way
                break
            except av.FFmpegError as error:
                self._note("where its data cannot be read")
                if not isinstance(error, av.InvalidDataError):
                    break
        yield None

    def _account_for(self, packet: av.Packet) -> bool:
        """Records how far the file has been read. True if the packet is of our stream."""
        stream: Any = packet.stream
        pts, position = packet.pts, packet.pos
        is_ours, reached = stream is self._stream, self._end_ticks.get(stream)
        if pts is None or self._kind == "avi":
            pts = packet.dts
        if pts is not None:
            end = pts + (packet.duration or 0)
            self._end_ticks[stream] = end if reached is None else max(end, reached)
        if position is not None:
            skipped = position - self._end_byte > _MOST_BYTES_BETWEEN and self._is_dense
            # After a hole, FFmpeg silently goes on from the next sound cluster.
            if (
                skipped
                and pts
                and reached
                and (pts - reached) * stream.time_base > self._period / 2
            ):
                self._note("where a part is missing")
            self._end_byte = max(position, self._end_byte) + packet.size
        self._last_packet = packet
        if is_ours:
            self._n_packets += 1
            if packet.is_corrupt:
                self._note("where a frame is incomplete")
        return is_ours

    def _is_cut_off(self) -> bool:
        container, stream, kind = self._container, self._stream, self._kind
        if self._last_packet is None or not container.size:
            return False
        if self._last_packet.is_corrupt:  # it may be of the sound
            return True
        unread = container.size - self._end_byte
        if kind == "yuv4mpegpipe":
            return unread > 0
        if kind in _UNIT_BYTES:
            return all(container.size % length for length in _UNIT_BYTES[kind])
        if kind == "gif":  # a picture ends with an empty block, and the file with ";"
            data = bytes(self._last_packet)
            return not data.endswith(b"\0") and not data.rstrip().endswith(b"\0;")
        if kind in ("avi", "mov", "cine") and self._n_packets < len(stream.index_entries):
            return self._n_packets < sum(entry.size > 0 for entry in stream.index_entries)
        if kind == "avi":
            # Whole files miscount too. FFmpeg shortens the duration if bytes are missing as well.
            lacks_bytes = (stream.duration or 0) < stream.frames or container.size > _AVI_PART
            known = stream.frames < UNKNOWN_AVI_LENGTH
            return known and lacks_bytes and self._ends_before(stream.frames * stream.time_base)
        if kind == "matroska" and not container.duration:  # a recording that was never closed
            return self._is_dense and unread > _MOST_BLOCK_EXTRAS
        if kind == "matroska" and unread <= _BLOCK_HEADER:  # written to a pipe, with a guess
            return False
        declares_length = kind in ("matroska", "mxf")
        return declares_length and self._ends_before((container.duration or 0) / av.time_base)

    def _ends_before(self, seconds: float) -> bool:
        """Whether every stream, sound included, stops well short of this time."""
        ends = [ticks * stream.time_base for stream, ticks in self._end_ticks.items()]
        # The length of the last packet is often a guess, and sound is padded.
        period = max(self._period, self._seconds() / max(self._n_frames, 1))
        slack = 1.5 * period + (_SOUND_PADDING if len(ends) > 1 else 0)
        return bool(ends) and max(ends) + slack < seconds

    def _seconds(self) -> float:
        """From the first frame to the latest."""
        if self._first_pts is None or self._last_pts is None:
            return self._n_frames * self._period
        return float((self._last_pts - self._first_pts) * self._stream.time_base)

    def _note(self, what: str) -> None:
        if not self.damage and self._n_frames >= self._start:
            self.damage.append(f"near frame {self._n_frames} ({self._seconds():.1f} s), {what}")
