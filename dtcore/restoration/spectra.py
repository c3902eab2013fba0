"""The power spectra of a sample of boxes, which is all that noise is measured from."""

from typing import NamedTuple

import numpy as np

from dtcore._native import restoration_core as core
from dtcore.support.checks import Array

SIDE, BOX_FRAMES = 16, core.BOX_FRAMES


class Spectra(NamedTuple):
    """Powers in which white noise has its variance, as in csrc/restoration/wiener.hpp."""

    powers: Array  # (boxes, channels, 4, 8, 8), by the size of the frequency in t, x and y
    brightness: Array  # (boxes,), the mean pixel value
    alive: Array  # (boxes,), the share of pixels that change, unlike those of a black bar
    clipped: Array  # (boxes,), the share of values that are at a limit, in those pixels
    span: float  # from the darkest values to the brightest, without a few outliers
    density: float  # of changes, their mean size over their RMS: 0.8 for noise, less for rain
    has_motion: bool  # if not, a box is made of unrelated squares, and texture looks like noise
    step: float  # from the lower limit to the next value


def sample_spectra(
    frames: Array, mixing: Array, limits: tuple[float, float], count: int
) -> Spectra:
    """The spectra of `count` boxes at random places in `frames`, (T, H, W, C)."""
    boxes = _sample_boxes(frames, count)
    flat = boxes.reshape(count, -1)
    window = np.square(_waves(SIDE)).sum(0)
    green = boxes[..., len(mixing) // 2]
    is_alive = np.any(green != green[:, :1], axis=1)
    at_limits = np.mean((boxes == limits[0]) | (boxes == limits[1]), (1, 4), np.float32)
    alive, clipped = (
        each @ window @ window / window.sum() ** 2 for each in (is_alive, is_alive * at_limits)
    )
    values = flat[:, ::61].astype(float)
    low, high = np.quantile(values, [0.001, 0.999])
    step = values.min(where=values > limits[0], initial=limits[1]) - limits[0]
    powers = np.concatenate([_powers(part, mixing) for part in np.array_split(boxes, count // 16)])
    return Spectra(
        powers,
        flat.mean(1, np.float32),
        alive,
        clipped,
        span=float(high - low),
        density=_density(green, is_alive),
        has_motion=len(frames) >= BOX_FRAMES,
        step=float(step),
    )


def _sample_boxes(frames: Array, count: int) -> Array:
    """Boxes (count, BOX_FRAMES, SIDE, SIDE, C). A small picture is mirrored to make room."""
    rng, length = np.random.default_rng(0), len(frames)
    if min(frames.shape[1:3]) < SIDE:
        missing = [(0, max(SIDE - side, 0)) for side in frames.shape[1:3]]
        frames = np.pad(frames, [(0, 0), *missing, (0, 0)], "symmetric")
    squares = np.lib.stride_tricks.sliding_window_view(
        frames, (SIDE, SIDE, frames.shape[3]), (1, 2, 3)
    )
    if length >= BOX_FRAMES:
        times = rng.integers(length - BOX_FRAMES + 1, size=(count, 1)) + np.arange(BOX_FRAMES)
        places = (count, 1)
    else:  # too short to show motion, so a box is made of unrelated squares
        places = (count, BOX_FRAMES)
        times = rng.integers(length, size=places)
    rows, columns = (rng.integers(n, size=places) for n in squares.shape[1:3])
    return squares[times, rows, columns, 0]


def _density(boxes: Array, is_alive: Array) -> float:
    """The median over `boxes` of the mean size of the bends in time, over their RMS."""
    bends = np.abs(np.diff(boxes[:, :3].astype(np.float32), 2, axis=1))
    energies = np.square(bends).sum((1, 2, 3)) * is_alive.sum((1, 2))
    ratios = bends.sum((1, 2, 3))[energies > 0] / np.sqrt(energies[energies > 0])
    return float(np.median(ratios)) if len(ratios) else 0


def _powers(boxes: Array, mixing: Array) -> Array:
    """The power at each size of frequency, as the mean over the eight directions that have it.

    That mean is the sum of squares of the eight products of cosines and sines, so real
    arithmetic is enough.
    """
    count, channels = len(boxes), len(mixing)
    along_x = np.kron(_waves(SIDE), mixing).astype(np.float32)
    values = boxes.reshape(-1, SIDE * channels).astype(np.float32) @ along_x.T
    values = _waves(SIDE) @ values.reshape(-1, SIDE, SIDE * channels)
    values = _waves(BOX_FRAMES) @ values.reshape(count, BOX_FRAMES, -1)
    squares = np.square(values, out=values).reshape(count, 2, -1)
    for inner in (SIDE // 2 * SIDE * channels, SIDE // 2 * channels):  # add the sines in t, then y
        squares = (squares[:, 0] + squares[:, 1]).reshape(-1, 2, inner)
    powers = (squares[:, 0] + squares[:, 1]).reshape(count, -1, SIDE // 2, SIDE // 2, channels)
    return powers.transpose(0, 4, 1, 3, 2)


def _waves(n: int) -> Array:
    """The cosines, then the sines, of the n / 2 frequencies of a windowed run of n values."""
    places = np.arange(n) + 0.5
    angles = 2 * np.pi * np.outer(places[: n // 2], places) / n
    waves = np.vstack([np.cos(angles), np.sin(angles)]) * np.sin(np.pi * places / n)
    return (waves * np.sqrt(2 / n)).astype(np.float32)
