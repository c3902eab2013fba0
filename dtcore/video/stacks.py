"""Videos stored as plain pixels: folders of frames, TIFF stacks, NumPy files and MATLAB files."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.clip import Video, check_frames
from dtcore.video.files import TIFF_SUFFIXES, frame_files
from dtcore.video.footage import Footage, Timed


def open_folder(folder: Path) -> Footage:
    files = frame_files(folder)
    if not files:
        raise ValueError("it is a folder without frames (PNG, JPEG, TIFF, BMP, PNM or WebP images)")
    return _numbered(lambda i: _read_image(files[i]), len(files), lambda i: files[i].name)


def open_npy(path: Path) -> Footage:
    stack = np.lib.format.open_memmap(path, mode="r")
    if stack.ndim < 3 or not len(stack):
        check_frames(stack, "its array")
    return _numbered(stack.__getitem__, len(stack))


def open_mat(path: Path) -> Footage:
    try:
        from pymatreader import read_mat
    except ImportError as error:
        raise ValueError("MATLAB files need pymatreader, from dtcore's `matlab` extra") from error
    stacks = dict(_matlab_stacks(read_mat(path)))
    if len(stacks) != 1:
        raise ValueError(
            "it must hold one array of height x width x frames, or height x width x 3 x frames, "
            f"but it holds {', '.join(stacks) or 'none'}"
        )
    return Footage.of(Video(np.moveaxis(stacks.popitem()[1], -1, 0)))


@contextmanager
def open_tiff(path: Path) -> Iterator[Footage]:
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
                return _pixels(image)
        else:

            def read(i: int) -> Array:
                return _tiff_pixels(pages[i].aspage())

        yield _numbered(read, n_frames, fps=fps, white=notes.get("white"))


def _numbered(
    read: Callable[[int], Array],
    n_frames: int,
    name: Callable[[int], str] = "frame {}".format,
    fps: float | None = None,
    white: float | None = None,
) -> Footage:
    """The footage whose frame `i` is `read(i)`. Each frame is checked against the first."""

    def checked(i: int) -> Array:
        try:
            return check_frames(read(i)[None], "it")[0]
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"{name(i)}: {error}") from error

    def describe(frame: Array) -> str:
        return f"{frame.shape[0]}x{frame.shape[1]} {frame.dtype.name}"

    def frames(start: int) -> Timed:
        for i in range(start, n_frames):
            frame = checked(i) if i else first.frames[0]
            if describe(frame) != expected:
                raise ValueError(f"{name(i)} is {describe(frame)}, but {name(0)} is {expected}")
            yield None, frame

    first = Video(checked(0)[None], fps, white)
    expected = describe(first.frames[0])
    return Footage(first.shape[1:], first.dtype, first.white, first.fps, n_frames, frames)


def _read_image(path: Path) -> Array:
    from PIL import Image, ImageOps

    if path.suffix.lower() in TIFF_SUFFIXES:
        with open_tiff(path) as footage:
            if footage.n_frames != 1:
                raise ValueError("it is a whole stack, not one frame; give its own path")
            return np.array(next(footage.frames(0))[1])
    with Image.open(path) as image:
        if image.format == "PNG" and image.tile[0][3] in ("RGB;16B", "RGBA;16B"):
            import av  # Pillow would keep only 8 of the 16 bits

            decoder: Any = av.CodecContext.create("png", "r")
            (frame,) = decoder.decode(av.Packet(path.read_bytes())) + decoder.decode()
            return frame.to_ndarray()[..., :3]
        ImageOps.exif_transpose(image, in_place=True)
        return _pixels(image)


def _pixels(image: Any) -> Array:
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


def _matlab_stacks(variables: dict[str, Any]) -> Iterator[tuple[str, Array]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{field}", stack) for field, stack in _matlab_stacks(value))
        elif isinstance(value, np.ndarray) and value.ndim >= 3:
            yield name, value
