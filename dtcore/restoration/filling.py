"""Filling the holes of a video with moving texture, in constant memory.

Each hole gets a guess from real footage, which is then bent to meet the hole's edge:

- A hole that lasts a few frames is predicted from the frames before and after it.
- A longer one replays what its place showed a little earlier.
- A place that is never seen shows a similar place of the same frame.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from scipy import ndimage

from dtcore.monitoring.background_regions import bounds, grown
from dtcore.restoration.donors import NO_DONOR, choose_donors
from dtcore.restoration.first_views import first_views
from dtcore.restoration.guesses import coherence, predicted, replayed, spread
from dtcore.restoration.masks import Box, Masks
from dtcore.restoration.settings import FillSettings
from dtcore.support.checks import Array
from dtcore.video.scale import as_pixels
from dtcore.video.source import VideoSource

Hidden = tuple[Array, Array]  # a frame (H, W, C), and its mask


class Filler:
    """Looks through a source for what its first frames hide, and can then fill it in."""

    def __init__(self, source: VideoSource, masks: Masks) -> None:
        self._masks, self._settings = masks, FillSettings()
        with source.open() as stream:
            pairs = self._pairs(stream)
            views, self._unseen = first_views(
                pairs, stream.n_frames, masks.is_fixed, self._settings
            )
        if self._unseen.all():
            raise ValueError(
                "the mask hides the whole video; it should mark only what is to be removed"
            )
        if self._unseen.any():
            self._donors = choose_donors(self._unseen, views, self._settings)
            self._is_borrowed = grown(self._unseen, 1)
        # The frames that were given out last. At the start, the views stand in for them.
        self._past = deque([views[-1], *views], maxlen=len(views) + 1)
        self._n_given = 0
        self.share = 0.0  # of the pixels so far, those that were filled in

    def apply(self, frames: Iterable[Array]) -> Iterator[tuple[Array, Array]]:
        """Each of the source's `frames` filled in, with its mask. Other pixels are not changed."""
        pairs = self._pairs(frames)
        ahead = deque(islice(pairs, self._settings.brief))
        while ahead:
            ahead.extend(islice(pairs, 1))
            frame, hidden = ahead.popleft()
            filled = self._filled(frame, hidden, ahead) if hidden.any() else frame
            self._past.append(filled)
            self._n_given += 1
            self.share += (np.count_nonzero(hidden) / hidden.size - self.share) / self._n_given
            yield filled if filled.shape[2] == 3 else filled[..., 0], hidden

    def _pairs(self, frames: Iterable[Array]) -> Iterator[Hidden]:
        return (
            (frame.reshape(*mask.shape, -1), mask) for frame, mask in self._masks.beside(frames)
        )

    def _filled(self, frame: Array, hidden: Array, ahead: Iterable[Hidden]) -> Array:
        filled = frame.copy()
        for box, hole in _holes(hidden, self._settings.reach):
            values = self._fill(frame, hidden, box, hole, ahead)
            filled[box][hole] = as_pixels(values[hole], frame.dtype)
        return filled

    def _fill(
        self, frame: Array, hidden: Array, box: Box, hole: Array, ahead: Iterable[Hidden]
    ) -> Array:
        """Values for all of `box`, of which those in its `hole` are to be used."""
        settings, exact = self._settings, np.float32 if frame.dtype.itemsize <= 2 else np.float64
        now, visible = frame[box].astype(exact), ~hidden[box]
        ring, is_unseen = grown(hole, 1) & visible, self._unseen[box][hole].any()
        before_then, then, last = (self._past[i][box].astype(exact) for i in (0, 1, -1))

        later, opens = _next_view(ahead, box, last)
        if opens[hole].mean() >= settings.brief_share and not is_unseen:
            mean = np.array([past[box] for past in self._past]).mean(0, exact)
            guess = predicted(now, last if self._n_given else later, later, mean, visible, settings)
            errors = now - guess
            return guess + coherence(errors, visible) * spread(errors, ring)

        guess = replayed(now, last, then, before_then, ring, settings)
        if is_unseen:
            borrows = self._is_borrowed[box]
            guess[borrows] = self._borrowed(frame, hidden, self._donors[box][borrows], now[ring])
        return guess + spread(now - guess, ring)

    def _borrowed(self, frame: Array, hidden: Array, donors: Array, edge: Array) -> Array:
        """The donors' pixels, replayed where they are hidden too. Without one, a flat colour."""
        where = np.unravel_index(np.maximum(donors, 0), hidden.shape)
        values = np.where(hidden[where][:, None], self._past[1][where], frame[where])
        return np.where(donors[:, None] == NO_DONOR, edge.mean(0) if len(edge) else 0, values)


def _next_view(ahead: Iterable[Hidden], box: Box, otherwise: Array) -> tuple[Array, Array]:
    """Each pixel of `box` as it is next seen in the frames `ahead`, and whether it is."""
    view, is_seen = otherwise.copy(), np.zeros(otherwise.shape[:2], bool)
    for frame, hidden in ahead:
        np.copyto(view, frame[box], where=(~hidden[box] & ~is_seen)[..., None])
        is_seen |= ~hidden[box]
    return view, is_seen


def _holes(hidden: Array, reach: int) -> Iterator[tuple[Box, Array]]:
    """Each group of hidden pixels, as a box with a margin and a mask within it.

    Holes in adjacent squares of `reach` pixels are one group, so that specks cost little.
    """
    area = bounds(hidden, reach)
    part = hidden[area]
    starts = [np.arange(0, side, reach) for side in part.shape]
    squares = np.logical_or.reduceat(np.logical_or.reduceat(part, starts[0], 0), starts[1], 1)
    labels, _ = ndimage.label(squares, np.ones((3, 3)))
    for label, tight in enumerate(ndimage.find_objects(labels), 1):
        cells = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in tight)
        box = tuple(
            slice(
                whole.start + side.start * reach, min(whole.start + side.stop * reach, whole.stop)
            )
            for whole, side in zip(area, cells, strict=True)
        )
        own = (labels[cells] == label).repeat(reach, 0).repeat(reach, 1)
        yield box, hidden[box] & own[: hidden[box].shape[0], : hidden[box].shape[1]]
