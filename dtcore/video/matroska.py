"""Giving a Matroska or WebM file its display aspect, which PyAV has no way to pass to the muxer.

VP9 and FFV1 rely on the container for it. The video track is written with a placeholder for a
name, whose bytes then go to the display size. So nothing else in the file moves.
"""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

#: The title to give the video track, and the muxer's options: a checksum would go out of date.
PLACEHOLDER, OPTIONS = "to be the display aspect", {"write_crc32": "0"}

# The IDs of elements, from RFC 9559.
_NAME, _VIDEO, _VOID = b"\x53\x6e", b"\xe0", b"\xec"
_DISPLAY_WIDTH, _DISPLAY_HEIGHT, _DISPLAY_UNIT = b"\x54\xb0", b"\x54\xba", b"\x54\xb2"
_AS_RATIO = b"\x03"
_HEADER_BYTES = 2**16  # the first track is well within these


def set_display_size(path: Path, height: int, width: int, pixel_aspect: Fraction) -> None:
    """Has players stretch the frames of a file that was written with the placeholder."""
    name = _element(_NAME, PLACEHOLDER.encode())
    shape = pixel_aspect * width / height
    display = _element(_DISPLAY_WIDTH, shape.numerator.to_bytes(3))
    display += _element(_DISPLAY_HEIGHT, shape.denominator.to_bytes(3))
    display += _element(_DISPLAY_UNIT, _AS_RATIO)
    with path.open("rb+") as file:
        header = file.read(_HEADER_BYTES)
        start = header.index(name)
        rest, written = header[start + len(name) :], b""
        for kind, content, whole in _elements(rest):
            if kind == _VIDEO:
                kept = b"".join(part for of, _, part in _elements(content) if of != _DISPLAY_UNIT)
                video = _element(_VIDEO, kept + display)
                spare = len(name) + len(whole) - len(video)
                file.seek(start)
                file.write(written + video + _element(_VOID, bytes(spare - 2)))
                return
            written += whole


def _element(kind: bytes, content: bytes) -> bytes:
    """An element of under 127 bytes, whose size takes one."""
    return kind + bytes([0x80 + len(content)]) + content


def _elements(data: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """The ID, the content and the whole of each element. Leading zeros give a field's length."""
    while data:
        id_end = 9 - data[0].bit_length()
        n_bytes = 9 - data[id_end].bit_length()
        start = id_end + n_bytes
        end = start + int.from_bytes(data[id_end:start]) - 2 ** (7 * n_bytes)
        yield data[:id_end], data[start:end], data[:end]
        data = data[end:]
