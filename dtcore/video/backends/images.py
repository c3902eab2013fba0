"""Folders with a picture for each frame."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.backends import tiff
from dtcore.video.backends.formats import TIFF_SUFFIXES
from dtcore.video.backends.frame_names import select_frames
from dtcore.video.backends.recording import Recording, UnreadableFrame
from dtcore.video.backends.selection import ChoiceError, Selection

PICTURE_SUFFIXES = {
    ".bmp",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".pnm",
    ".ppm",
    ".webp",
    *TIFF_SUFFIXES,
}


@contextmanager
def open_recording(folder: Path, threads: int, selection: Selection) -> Iterator[Recording]:
    files = frame_files(folder)
    if not files:
        raise ValueError("it is a folder without frames (PNG, JPEG, TIFF, BMP, PNM or WebP images)")
    files = select_frames(files, selection)
    # A channel that the names do not account for may be one within each TIFF file.
    channel = None if "channel" in selection.offered else selection.channel
    whites: list[float | None] = []

    def read(i: int) -> Array:
        if files[i].suffix.lower() in TIFF_SUFFIXES:
            pixels, white = _read_tiff(
                files[i], within := Selection(channel, None, selection.or_first)
            )
            selection.offered = within.offered | selection.offered
        else:
            pixels, white = _read_picture(files[i])
        if not whites:
            whites.append(white)
        return pixels

    recording = Recording.of_arrays(read, len(files), lambda i: files[i].name)
    yield replace(recording, white=whites[0] or recording.white)


def frame_files(folder: Path) -> list[Path]:
    return [p for p in entries(folder) if p.suffix.lower() in PICTURE_SUFFIXES and not p.is_dir()]


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less what is hidden, in natural order: 2.png before 10.png."""
    shown = (p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX", "@eaDir")))
    return sorted(shown, key=_natural_key)


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def _read_tiff(path: Path, selection: Selection) -> tuple[Array, float | None]:
    try:
        with tiff.open_recording(path, 1, selection) as recording:
            if recording.n_frames == 1:
                return next(recording.frames(0))[1], recording.white
    except (ChoiceError, MemoryError, PermissionError):
        raise
    except Exception as error:  # on a broken file, a parser may raise anything
        raise UnreadableFrame("it is truncated, or not a TIFF file") from error
    raise ValueError("it is a whole stack, not one frame; give its own path, or choose a channel")


def _read_picture(path: Path) -> tuple[Array, float | None]:
    """Grey or RGB pixels at their own depth, and their white level if the file states one."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            # Pillow would keep only 8 bits of deep colour, and would stretch PNM's values.
            if image.format == "PPM" and image.mode in ("I", "RGB"):
                codec, _, offset, layout = image.tile[0]
                if codec != "raw" and isinstance(layout, tuple) and layout[-1] > 255:
                    shape = (image.height, image.width, 3)[: 2 + (image.mode == "RGB")]
                    return _pnm_values(path, offset, shape, codec == "ppm_plain"), layout[-1]
            if image.format == "PNG" and image.tile[0][3] in ("RGB;16B", "RGBA;16B", "LA;16B"):
                from imagecodecs import png_decode

                pixels = png_decode(path.read_bytes())
                return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0], None
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):
                return np.asarray(image).astype(np.uint16), None
            if image.mode in ("L", "RGB", "F"):
                return np.asarray(image), None
            return np.asarray(image.convert("L" if image.mode in ("1", "LA") else "RGB")), None
    except PermissionError:
        raise
    except (OSError, SyntaxError, ValueError, RuntimeError) as error:  # a broken picture
        raise UnreadableFrame(error) from error


def _pnm_values(path: Path, offset: int, shape: tuple[int, ...], is_text: bool) -> Array:
    data = path.read_bytes()[offset:]
    if is_text:
        return np.array(re.sub(rb"#.*", b"", data).split(), np.uint16).reshape(shape)
    return np.frombuffer(data, ">u2", math.prod(shape)).reshape(shape)
