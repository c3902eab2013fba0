"""Truncation and damage that a container's own structure shows.

FFmpeg takes most of these for the end of the video, or skips ahead, without an error. Each check
follows the lengths that the container declares, and says whether they fit the file.
"""

from pathlib import Path
from typing import BinaryIO

_EBML_SEGMENT, _EBML_CLUSTER = 0x18538067, 0x1F43B675


def is_whole(path: Path, format_name: str) -> bool:
    """False if `path`, which FFmpeg reads as `format_name`, is plainly cut short or broken."""
    check = _CHECKS.get(format_name)
    with path.open("rb") as file:
        return check is None or check(file, path.stat().st_size)


def _avi(file: BinaryIO, size: int) -> bool:
    while (header := file.read(8)).startswith(b"RIFF"):
        length = int.from_bytes(header[4:], "little")
        if length == 0xFFFFFFFF:  # written to a pipe
            break
        if file.seek(length + length % 2, 1) > size + length % 2:
            return False
    return True


def _mov(file: BinaryIO, size: int) -> bool:
    while (header := file.read(8))[4:].isalnum():
        start, length = file.tell() - 8, int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(file.read(8))
        if length < 8:  # the box runs to the end of the file
            break
        if file.seek(start + length) > size:
            return header[4:] not in (b"mdat", b"moof", b"moov")
    return True


def _matroska(file: BinaryIO, size: int) -> bool:
    def number() -> tuple[int, int]:
        """A variable-length integer, and the bit in it that marks its length."""
        first = file.read(1)
        n_more = 8 - int.from_bytes(first).bit_length()
        rest = file.read(n_more)
        if n_more == 8 or len(rest) < n_more:
            raise EOFError
        return int.from_bytes(first + rest), 1 << 7 * (n_more + 1)

    end = size
    try:
        while file.tell() < end:
            (element, _), (length, marker) = number(), number()
            length -= marker
            if length == marker - 1:  # "unknown", as in a live recording
                continue
            if file.tell() + length > end:
                return False
            if element == _EBML_SEGMENT:
                end = file.tell() + length
            elif element != _EBML_CLUSTER:
                file.seek(length, 1)
    except EOFError:
        return False
    return True


def _gif(file: BinaryIO, size: int) -> bool:
    def skip_palette(flags: bytes) -> None:
        if flags and flags[0] & 0x80:
            file.seek(6 << (flags[0] & 7), 1)

    skip_palette(file.read(13)[10:11])
    while (block := file.read(1)) in (b"!", b","):
        if block == b",":
            skip_palette(file.read(9)[8:])
        file.seek(1, 1)
        while length := int.from_bytes(file.read(1)):
            file.seek(length, 1)
    return block == b";"


def _flv(file: BinaryIO, size: int) -> bool:
    file.seek(13)
    while header := file.read(11):
        if len(header) < 11 or file.seek(int.from_bytes(header[1:4]) + 4, 1) > size + 4:
            return False
    return True


def _mpegts(file: BinaryIO, size: int) -> bool:
    """The file ends with whole packets: plain, with a time code, or with error correction."""
    file.seek(max(0, size - 1024))
    tail = file.read()
    layouts = ((188, 188), (192, 188), (204, 204))  # a packet's length, and its bytes from the sync
    return any(set(tail[-synced::-length]) == {0x47} for length, synced in layouts)


_CHECKS = {
    "avi": _avi,
    "flv": _flv,
    "gif": _gif,
    "matroska": _matroska,
    "mov": _mov,
    "mpegts": _mpegts,
}
