"""How the pages of a TIFF file are arranged: in series, and along time, channels and slices."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.backends.microscopy import declared_axes
from dtcore.video.backends.npy import read_array


@dataclass(frozen=True)
class Stack:
    """Planes of one size, in the order of `axes`, which are named by tifffile's letters."""

    name: str
    axes: str
    shape: tuple[int, ...]
    page: Any  # the first, which describes them all
    read: Callable[[int], Array]
    has: Callable[[int], bool]  # whether a plane is in this file
    number: int = 0  # its place among the file's series

    @property
    def time_axis(self) -> int | None:
        """Programs that know nothing of time save frames as slices, or along an unnamed axis."""
        long = [k for k, n in enumerate(self.shape) if n > 1 and self.axes[k] not in "CRPM"]
        return min(long, key=lambda k: self.axes[k] != "T", default=None)

    @property
    def channel_axis(self) -> int | None:
        others = [k for k, n in enumerate(self.shape) if n > 1 and k != self.time_axis]
        return next((k for letter in "CQ" for k in others if self.axes[k] == letter), None)

    def places(self) -> Iterator[dict[int, int]]:
        """Each stage position and slice, as an index on every axis but time and the channel."""
        taken = (self.time_axis, self.channel_axis)
        others = [k for k, n in enumerate(self.shape) if n > 1 and k not in taken]
        for indices in product(*(range(self.shape[k]) for k in others)):
            yield dict(zip(others, indices, strict=True))

    def name_of(self, place: dict[int, int]) -> str:
        parts = (f"{'z' if self.axes[k] == 'Z' else 'position'}{i}" for k, i in place.items())
        return " ".join([self.name, *parts]).strip()


def find_stacks(tiff: Any) -> list[Stack]:
    """The series of an open `TiffFile`. Of a broken one, whatever can still be found."""
    pages, first = tiff.pages, tiff.pages.first

    def of_pages(axes: str, shape: tuple[int, ...]) -> Stack:
        n = len(pages)
        return Stack("", axes, shape, first, lambda i: pages[i].asarray(), lambda i: i < n)

    axes, shape = _without_plane(*declared_axes(tiff), first)
    if math.prod(shape) > len(pages):
        # It is cut off, or above 4 GB, where ImageJ describes only the first plane.
        next_byte = first.dataoffsets[0] + first.nbytes
        if first.is_final and (len(pages) == 1 or _data_offset(pages, 1) in (next_byte, None)):
            return [_contiguous(tiff, "", axes, shape, first, first.dataoffsets[0])]
        return [of_pages(axes, shape)]
    if len(pages) == 1 and not tiff.is_stk:
        return [of_pages("", ())]
    try:
        stacks = [_of_series(tiff, each, k) for k, each in enumerate(tiff.series)]
    except Exception:  # a broken page, which is named when its turn comes
        stacks = []
    stacks = [stack for stack in stacks if stack.page and not stack.page.is_reduced]
    if all(math.prod(stack.shape) == 1 for stack in stacks):  # saved one frame at a time
        return [of_pages("I", (len(pages),))]
    if len(stacks) == 1 and tiff.series[0].kind == "generic" and len(tiff.series) == 1:
        return [of_pages("I", (len(pages),))]  # with any pages that tifffile passed over
    alike = len({s.page.shape for s in stacks}) == 1 and all(len(s.axes) <= 1 for s in stacks)
    if len(stacks) > 1 and alike and not tiff.is_ome:  # perhaps one recording, saved in parts
        stacks.append(replace(of_pages("I", (len(pages),)), name="all"))
    return stacks


def _data_offset(pages: Any, i: int) -> int | None:
    try:
        return pages[i].dataoffsets[0]
    except Exception:
        return None


def _of_series(tiff: Any, series: Any, number: int) -> Stack:
    page = next((each.keyframe for each in series if each is not None), None)
    axes, shape = _without_plane(series.axes, series.shape, series.keyframe)
    name = series.name or ""
    if page and len(series) < math.prod(shape) and series.dataoffset:
        return replace(_contiguous(tiff, name, axes, shape, page, series.dataoffset), number=number)

    def has(i: int) -> bool:
        try:
            return i < len(series) and series[i] is not None
        except Exception:  # it is there, but broken
            return True

    return Stack(name, axes, shape, page, lambda i: series[i].asarray(), has, number)


def _contiguous(
    tiff: Any, name: str, axes: str, shape: tuple[int, ...], page: Any, offset: int
) -> Stack:
    """Planes that follow each other from `offset`, with nothing between them."""
    dtype = np.dtype(page.dtype).newbyteorder(tiff.byteorder)
    n_whole = (tiff.filehandle.size - offset) // page.nbytes

    def read(i: int) -> Array:
        return read_array(tiff.filehandle, offset + i * page.nbytes, page.shape, dtype)

    return Stack(name, axes, shape, page, read, lambda i: i < n_whole)


def _without_plane(axes: str, shape: tuple[int, ...], page: Any) -> tuple[str, tuple[int, ...]]:
    """The axes that run over pages, rather than within one."""
    k = next((k for k in range(len(shape), -1, -1) if math.prod(shape[k:]) >= page.size), 0)
    return axes[:k], tuple(shape[:k])
