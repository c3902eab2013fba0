"""TIFF stacks, with a page for each frame."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.backends.recording import Recording

# What tifffile would print about a broken file, our own error says once.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@contextmanager
def open_recording(path: Path, threads: int) -> Iterator[Recording]:
    import tifffile
    from PIL import Image

    with tifffile.TiffFile(path) as tiff, ExitStack() as others:
        pages, first, series = tiff.pages, tiff.pages.first, tiff.series[0]
        tiff.filehandle.seek(pages.next_page_offset or 0)
        if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
            raise ValueError("it is truncated: its chain of pages breaks off")
        if sum(n > 1 for n in series.shape) > first.ndim + 1:
            raise ValueError(f"it has axes {series.axes} {series.shape}; save one channel or slice")

        notes = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
        fps = 1 / notes["finterval"] if notes.get("finterval") else notes.get("fps")
        n_frames = max(len(pages), notes.get("images", 0), series.size // first.size)
        indexed = first.photometric == tifffile.PHOTOMETRIC.PALETTE and not tiff.is_imagej
        read: Callable[[int], Array]
        if n_frames > len(pages):  # above 4 GB, ImageJ describes only the first frame
            dtype = np.dtype(first.dtype).newbyteorder(tiff.byteorder)
            shape = (n_frames, *first.shape)
            read = np.memmap(path, dtype, "r", first.dataoffsets[0], shape).__getitem__
        elif indexed or first.compression not in tifffile.TIFF.DECOMPRESSORS:  # LZW, JPEG
            image = others.enter_context(Image.open(path))

            def read(i: int) -> Array:
                image.seek(i)
                return pillow_pixels(image)
        else:

            def read(i: int) -> Array:
                return _tiff_pixels(pages[i].aspage())

        yield Recording.of_arrays(read, n_frames, fps=fps, white=notes.get("white"))


def is_stack(path: Path) -> bool:
    """Whether a TIFF file has several pages. An unreadable one counts, so that it gets named."""
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            return tiff.series[0].size > tiff.pages.first.size or len(tiff.series) > 1
    except Exception:
        return True


def pillow_pixels(image: Any) -> Array:
    """A Pillow image as grey or RGB pixels, at its own depth."""
    if image.mode == "I" and image.format != "TIFF":  # how Pillow holds a 16-bit PGM
        return np.asarray(image).astype(np.uint16)
    if image.mode not in ("L", "RGB", "F") and not image.mode.startswith("I"):
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    return np.asarray(image)


def _tiff_pixels(page: Any) -> Array:
    pixels = page.asarray()
    if "S" in page.axes:
        pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
        pixels = pixels[..., :3] if pixels.shape[-1] >= 3 else pixels[..., 0]
    is_negative = page.photometric == 0 and pixels.dtype.kind == "u"  # "minimum is white"
    return ~pixels if is_negative else pixels
