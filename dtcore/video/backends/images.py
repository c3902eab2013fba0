"""Folders with a picture for each frame."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.backends import tiff
from dtcore.video.backends.formats import TIFF_SUFFIXES
from dtcore.video.backends.recording import Recording

_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".webp", *TIFF_SUFFIXES}


@contextmanager
def open_recording(folder: Path, threads: int) -> Iterator[Recording]:
    files = frame_files(folder)
    if not files:
        raise ValueError("it is a folder without frames (PNG, JPEG, TIFF, BMP, PNM or WebP images)")

    def read(i: int) -> Array:
        try:
            return _read_image(files[i])
        except (OSError, SyntaxError) as error:  # how Pillow reports a broken picture
            raise ValueError(error) from error

    yield Recording.of_arrays(read, len(files), lambda i: files[i].name)


def frame_files(folder: Path) -> list[Path]:
    return [p for p in entries(folder) if p.suffix.lower() in _SUFFIXES and not p.is_dir()]


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less what is hidden, in natural order: 2.png before 10.png."""
    shown = (p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX", "@eaDir")))
    return sorted(shown, key=_natural_key)


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def _read_image(path: Path) -> Array:
    from PIL import Image, ImageOps

    if path.suffix.lower() in TIFF_SUFFIXES:
        with tiff.open_recording(path, 1) as recording:
            if recording.n_frames != 1:
                raise ValueError("it is a whole stack, not one frame; give its own path")
            return np.array(next(recording.frames(0))[1])
    with Image.open(path) as image:
        if image.format == "PNG" and image.tile[0][3] in ("RGB;16B", "RGBA;16B"):
            import av  # Pillow would keep only 8 of the 16 bits

            decoder: Any = av.CodecContext.create("png", "r")
            (frame,) = decoder.decode(av.Packet(path.read_bytes())) + decoder.decode()
            return frame.to_ndarray()[..., :3]
        ImageOps.exif_transpose(image, in_place=True)
        return tiff.pillow_pixels(image)
