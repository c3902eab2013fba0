"""Finding the picture between black bars, which pad a video to another shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dtcore.support.checks import Array

#: Top, left, height and width.
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class BarSettings:
    """What counts as a bar. Levels are shares of the contrast, so gain and depth do not matter.

    Attributes
    ----------
    n_frames, most_frames
        The frames that decide, and how many are looked at to find so many that are not blank.
    flatness
        How far a line of a bar may lie from black, on average.
    lit
        How far above black a pixel is lit.
    ringing, edge_level
        Compression disturbs this many lines of a bar next to the picture. Among them, the picture
        starts with the first that reaches this share of the brightest.
    least_lit
        The share of the picture, and of its line next to a bar, that must be lit.
    straightness
        That line's lit share over the whole picture's. A round or ragged shape falls short of it.
    asymmetry
        By how much of the thicker bar the two may differ.
    thinnest_bar, least_picture
        As shares of the frame's side.
    """

    n_frames: int = 3
    most_frames: int = 12
    flatness: float = 0.02
    lit: float = 0.05
    ringing: int = 8
    edge_level: float = 0.3
    least_lit: float = 0.55
    straightness: float = 0.75
    asymmetry: float = 0.2
    thinnest_bar: float = 0.015
    least_picture: float = 0.15


BARS = BarSettings()


def find_picture(frames: Iterable[Array]) -> Box | None:
    """Where the picture lies in the first few of these grey frames, if it has bars around it."""
    not_blank = (frame for frame in islice(frames, BARS.most_frames) if frame.max() > frame.min())
    opening = list(islice(not_blank, BARS.n_frames))
    if not opening or (levels := _levels(np.maximum.reduce(opening))) is None:
        return None
    height, width = levels.shape
    rows, columns = _dark_margins(levels), _dark_margins(levels.T)
    top, bottom = _bars(levels[:, columns[0] : width - columns[1]], rows)
    left, right = _bars(levels[rows[0] : height - rows[1]].T, columns)
    return (top, left, height - top - bottom, width - left - right) if top or left else None


def rescaled(box: Box, old: tuple[int, int], new: tuple[int, int]) -> Box:
    """A box in a frame of size `old`, once that is scaled to `new`. It keeps at least a pixel."""
    ratio = np.divide(new, old)
    top, left = np.minimum(np.round(box[:2] * ratio), np.subtract(new, 1)).astype(int).tolist()
    bottom, right = np.round(np.add(box[:2], box[2:]) * ratio).astype(int).tolist()
    return top, left, max(1, bottom - top), max(1, right - left)


def _levels(frame: Array) -> Array | None:
    """The frame with its border at 0 and its highlights at 1, if the border is its darkest part."""
    borders = (frame[0], frame[-1], frame[:, 0], frame[:, -1])
    means = [line.mean(dtype=float) for line in borders]
    black = min(max(means[:2]), max(means[2:]))
    step = 1 + min(frame.shape) // 64
    sample = np.sort(frame[::step, ::step], axis=None, kind="stable")  # by radix, for bytes
    darkest, brightest = float(sample[sample.size // 20]), float(sample[-1 - sample.size // 100])
    if brightest <= black or black - darkest > BARS.flatness * (brightest - black):
        return None
    return np.subtract(frame, black, dtype=np.float32) / np.float32(brightest - black)


def _dark_margins(levels: Array) -> tuple[int, int]:
    """How many flat, black rows there are at the top and at the bottom."""
    profile = np.abs(levels).mean(axis=1)

    def margin(lines: Array) -> int:
        flat = int(np.argmax(lines > BARS.flatness))
        near = lines[flat : flat + BARS.ringing]
        return flat and flat + int(np.argmax(near >= BARS.edge_level * near.max()))

    return margin(profile), margin(profile[::-1])


def _bars(levels: Array, margins: tuple[int, int]) -> tuple[int, int]:
    """The dark margins at the top and the bottom if they are bars, and otherwise zeros."""
    (top, bottom), side = margins, len(levels)
    if (
        min(margins) < max(2, BARS.thinnest_bar * side)
        or abs(top - bottom) > max(2, BARS.asymmetry * max(margins))
        or side - top - bottom < max(4, BARS.least_picture * side)
    ):
        return 0, 0
    lit = (levels[top : side - bottom] > BARS.lit).mean(axis=1)
    # The very first line may be a blend of bar and picture. One edge may be dark, as a sky is.
    edge = max(lit[1], lit[-2])
    is_picture = min(edge, lit.mean()) >= BARS.least_lit and edge >= BARS.straightness * lit.mean()
    return margins if is_picture else (0, 0)
