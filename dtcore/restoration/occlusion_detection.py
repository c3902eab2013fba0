"""Finding the occluders of a video, and keeping their masks for the pass that fills them in."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from scipy import ndimage

from dtcore.restoration.flashes import FlashFinder
from dtcore.restoration.masks import Box, Masks
from dtcore.restoration.rehearsal import Shrinker, first_look
from dtcore.restoration.settings import FlashSettings, OcclusionSettings
from dtcore.restoration.sightings import Lookout, Sighting
from dtcore.restoration.tracks import occluders
from dtcore.support.checks import Array
from dtcore.support.progress import with_progress
from dtcore.video.source import VideoSource


@contextmanager
def found_masks(
    source: VideoSource, min_size: int | None, progress: bool | None
) -> Iterator[Masks]:
    """The masks of what passes, or appears at once. They last until the block ends."""
    settings = OcclusionSettings()
    with source.open() as stream:
        size = stream.frame_shape[:2]
        factor = math.ceil(max(size) / settings.grid)
        if min_size is not None:
            factor = max(min_size // settings.thinnest, 1)
        frames = with_progress(
            islice(stream, settings.history), "Learning the scene", None, progress
        )
        shrink = Shrinker(factor, source.threads)
        samples, opening = first_look(frames, shrink, settings)
    if len(opening) < settings.min_frames:
        raise ValueError(
            f"{source.name} has {len(opening)} frame{'s' * (len(opening) > 1)}, but finding "
            f"occlusions takes at least {settings.min_frames}; use a longer clip, or give a mask"
        )
    lookout, grid = Lookout(samples, opening, source.threads, settings), opening[0].shape[1:]
    del samples, opening
    width = (min_size or FlashSettings.least_width * min(size)) / factor
    finder = FlashFinder(max(int(width), 2), FlashSettings())
    with TemporaryFile() as file:
        store = _MaskFile(file, grid)

        def sightings(frame: Array) -> list[Sighting]:
            planes = shrink(frame)
            for t, box, mask, _ in finder.add(planes):
                store.mark(t, box, mask)
            return lookout.sightings(planes)

        with source.open() as stream:
            frames = with_progress(stream, "Finding occlusions", stream.n_frames, progress)
            for track in occluders(map(sightings, frames), grid, settings):
                for t, each in track.sightings:
                    store.mark(t, each.box, each.extent if track.has_passed else each.mask)
        for t, box, mask, _ in finder.finish():
            store.mark(t, box, mask)
        margin = settings.margin * min(size)
        yield Masks(lambda: (_in_pixels(store[t], factor, margin, size) for t in count()))


class _MaskFile:
    """A mask for each frame, on disk, since a video may be of any length. Each starts empty."""

    def __init__(self, file: IO[bytes], shape: tuple[int, ...]) -> None:
        self._file, self._shape, self._bytes = file, shape, math.ceil(math.prod(shape) / 8)

    def __getitem__(self, t: int) -> Array:
        self._file.seek(t * self._bytes)
        bits = np.frombuffer(self._file.read(self._bytes).ljust(self._bytes, b"\0"), np.uint8)
        return np.unpackbits(bits, count=math.prod(self._shape)).view(bool).reshape(self._shape)

    def mark(self, t: int, box: Box, region: Array) -> None:
        mask = self[t]
        mask[box] |= region
        self._file.seek(t * self._bytes)
        self._file.write(np.packbits(mask).tobytes())


def _in_pixels(cells: Array, factor: int, margin: float, size: tuple[int, ...]) -> Array:
    if not cells.any():
        return np.zeros(size, bool)
    if steps := max(int(margin / factor), factor > 1):
        cells = ndimage.maximum_filter(cells, 2 * steps + 1)
    return cells.repeat(factor, 1).repeat(factor, 0)[: size[0], : size[1]]
