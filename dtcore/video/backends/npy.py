"""NumPy files, with frames on the first axis.

Frames are read, not mapped: the pages of a memory map would all count as this process's memory.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.backends.recording import Recording
from dtcore.video.backends.selection import Selection

_BLOCK_BYTES = 2**27


@contextmanager
def open_recording(path: Path, threads: int, selection: Selection) -> Iterator[Recording]:
    with path.open("rb") as file:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, fortran_order, dtype = np.lib.format.read_array_header_2_0(file)
        if len(shape) < 3 or 0 in shape or dtype.hasobject:
            raise ValueError(
                "it must hold numbers of shape (frames, height, width) or (frames, height, width, "
                f"3), with none of them 0, not {dtype} of shape {shape}"
            )
        offset, frame_bytes = file.tell(), math.prod(shape[1:]) * dtype.itemsize
        n_frames = min(shape[0], (path.stat().st_size - offset) // frame_bytes)
        if fortran_order and n_frames < shape[0]:
            raise ValueError("it is cut off, and in Fortran order that leaves no frame whole")

        def read(i: int) -> Array:
            return read_array(file, offset + i * frame_bytes, shape[1:], dtype)

        reader = _fortran_reader(path, offset, shape, dtype) if fortran_order else read
        yield Recording.of_arrays(reader, n_frames, cut_off=n_frames < shape[0])


def read_array(file: BinaryIO, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """The array whose bytes start at `offset`."""
    file.seek(offset)
    return np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def _fortran_reader(
    path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Callable[[int], Array]:
    """Each frame is spread over the whole file, so many are gathered in one sweep of it."""
    n_frames, n_pixels = shape[0], math.prod(shape[1:])
    frames_at_once = max(1, _BLOCK_BYTES // (n_pixels * dtype.itemsize))
    pixels_at_once = max(1, _BLOCK_BYTES // (n_frames * dtype.itemsize))

    @lru_cache(maxsize=1)
    def block(k: int) -> Array:
        frames = slice(k * frames_at_once, (k + 1) * frames_at_once)
        parts = []
        for p in range(0, n_pixels, pixels_at_once):
            pixels = np.memmap(path, dtype, "r", offset, (n_pixels, n_frames))  # dropped each time
            parts.append(np.array(pixels[p : p + pixels_at_once, frames]))
        return np.concatenate(parts)

    return lambda i: block(i // frames_at_once)[:, i % frames_at_once].reshape(shape[1:], order="F")
