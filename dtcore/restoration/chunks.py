"""Working through a video of any length, a bounded number of frames at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import numpy as np

from dtcore.support.checks import Array
from dtcore.support.progress import with_progress
from dtcore.video.scale import as_pixels
from dtcore.video.stream import FrameStream


def in_chunks(
    frames: Iterable[Array], length: int, overlap: int, work: Callable[[Array], Array]
) -> Iterator[Array]:
    """Applies `work` to chunks of `length` frames, and cross-fades where they overlap.

    `work` must return a new array of the same shape. The last chunk may be a quarter longer, so
    that it is never a scrap.
    """
    rest = iter(frames)
    first = next(rest)
    rest = chain([first], rest)
    held = np.empty((length + length // 4, *first.shape), first.dtype)
    n_held, fading = 0, held[:0]
    while True:
        for frame in islice(rest, len(held) - n_held):
            held[n_held] = frame
            n_held += 1
        is_last = n_held < len(held)
        done = work(held[: n_held if is_last else length])
        for t, old in enumerate(fading):
            share = np.float32((t + 1) / (overlap + 1))
            done[t] = as_pixels(
                old + share * np.subtract(done[t], old, dtype=_exact(old)), old.dtype
            )
        step = n_held if is_last else length - overlap
        # Copies, since a view would keep its whole chunk alive while the next is made.
        yield from (frame.copy() for frame in done[:step])
        if is_last:
            return
        fading = done[step:].copy()
        del done
        n_held -= step
        held[:n_held] = held[step:]


def collect(
    stream: FrameStream, frames: Iterable[Array], description: str, progress: bool | None
) -> Array:
    """The `frames` that are being made from `stream`, as one array."""
    shown = with_progress(frames, description, stream.n_frames, progress)
    return np.fromiter(shown, np.dtype((stream.dtype, stream.frame_shape)))


def _exact(pixels: Array) -> np.dtype[np.floating]:
    return np.result_type(pixels, np.float32)
