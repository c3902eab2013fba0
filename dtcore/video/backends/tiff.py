"""TIFF stacks: one channel of one series, with exact values."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.backends.microscopy import read_notes
from dtcore.video.backends.recording import Recording, UnreadableFrame
from dtcore.video.backends.selection import Selection
from dtcore.video.backends.tiff_stacks import find_stacks

# What tifffile would print about a broken file, our own warning says once.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_MIN_IS_WHITE, _RGB, _PALETTE, _YCBCR = 0, 2, 3, 6  # values of PhotometricInterpretation


@contextmanager
def open_recording(path: Path, threads: int, selection: Selection) -> Iterator[Recording]:
    import tifffile

    # OME metadata may name other files. Like a playlist's, they are not followed.
    with tifffile.TiffFile(path, _multifile=False) as tiff:
        is_broken = _chain_breaks_off(tiff)
        choices = [(stack, place) for stack in find_stacks(tiff) for place in stack.places()]
        stack, place = choices[selection.pick("series", [s.name_of(p) for s, p in choices])]
        notes, page = read_notes(tiff, stack.number), stack.page

        time, channel, sample = stack.time_axis, stack.channel_axis, None
        if time is None and selection.channel is None:  # tifffile calls a lone axis channels
            time, channel = channel, None
        if channel is not None:
            place[channel] = selection.pick("channel", notes.channel_names(stack.shape[channel]))
        elif _samples_are_channels(page) or selection.channel is not None:
            sample = selection.pick("channel", notes.channel_names(page.samplesperpixel))

        first = sum(i * math.prod(stack.shape[k + 1 :]) for k, i in place.items())
        step, n = (
            (1, 1) if time is None else (math.prod(stack.shape[time + 1 :]), stack.shape[time])
        )
        # A plane takes at least a byte, whatever the header declares.
        planes = range(first, min(first + n * step, tiff.filehandle.size), step)
        present = [t for t, plane in enumerate(planes) if stack.has(plane)]

        def read(i: int) -> Array:
            try:
                pixels = stack.read(planes[present[i]])
            except (MemoryError, PermissionError):
                raise
            except Exception as error:  # each codec has its own
                raise UnreadableFrame(error) from error
            return _as_shown(pixels, page, sample, tiff.is_imagej)

        is_packed = page.dtype.kind == "u" and page.bitspersample not in (8, 16, 32, 64)
        is_packed = is_packed and page.photometric != _PALETTE and np.ndim(page.bitspersample) == 0
        # Planes that an OME file lacks are in other files, unless its chain of pages is broken.
        lacks_planes = len(present) < n and (is_broken or not tiff.is_ome)
        yield Recording.of_arrays(
            read,
            len(present),
            fps=notes.fps,
            white=2**page.bitspersample - 1 if is_packed else notes.white,
            stamps=[notes.stamps[t] for t in present] if len(notes.stamps) == n else None,
            cut_off=lacks_planes or (is_broken and (time is None or stack.axes[time] == "I")),
        )


def is_stack(path: Path) -> bool:
    """Whether a TIFF file has several pages. An unreadable one counts, so that it gets named."""
    import tifffile

    try:
        with tifffile.TiffFile(path, _multifile=False) as tiff:
            return tiff.pages.is_multipage or math.prod(find_stacks(tiff)[0].shape) > 1
    except Exception:
        return True


def _chain_breaks_off(tiff: Any) -> bool:
    len(tiff.pages)  # follows the chain to its end
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)


def _samples_are_channels(page: Any) -> bool:
    """Whether a pixel holds several values that are neither a colour nor grey with alpha."""
    is_color = page.photometric == _RGB or (page.photometric == _YCBCR and page.compression != 1)
    n_alpha = sum(kind != 0 for kind in page.extrasamples)
    return not is_color and page.samplesperpixel - n_alpha > 1


def _as_shown(pixels: Array, page: Any, sample: int | None, is_imagej: bool) -> Array:
    if "S" in page.axes:
        pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
        is_color = sample is None and page.photometric in (_RGB, _YCBCR)
        pixels = pixels[..., :3] if is_color else pixels[..., sample or 0]
    # ImageJ's palettes only tint the display of measured values.
    if page.photometric == _PALETTE and page.bitspersample <= 8 and not is_imagej:
        colors = page.colormap.T
        return (colors >> 8 if colors.max() > 255 else colors).astype(np.uint8).take(pixels, axis=0)
    if page.photometric == _MIN_IS_WHITE and pixels.dtype.kind in "ub":
        return pixels ^ pixels.dtype.type(2**page.bitspersample - 1)
    return pixels
