"""Footage that stands for each codeword, since its own patch is too small to read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from dtcore.lds.distances import martin_distance
from dtcore.lds.mixture import Mixture
from dtcore.lds.texture import DynamicTexture
from dtcore.plots.thumbnails import excerpt, spread, to_bytes
from dtcore.recognition.bag_of_systems import BagOfSystems
from dtcore.recognition.counting import Counter
from dtcore.recognition.maps import PatchGrid
from dtcore.support.checks import Array, check_int
from dtcore.support.resources import serial_blas, thread_count
from dtcore.video.source import VideoLike, video_list

FRAMES, SIDE = 24, 24
_WINDOW = (6, 7, 7)  # the most of a patch that its spectrum is taken from
_SEARCHED = 64  # clips


class Portrait(NamedTuple):
    codeword: int
    weight: float
    #: 8-bit colour clips: the model's own motion, then its best matches, each from another video.
    clips: list[Array]


def codebook_of(model: Any) -> BagOfSystems | None:
    features = getattr(model, "features_", model)
    return features if hasattr(features, "codebook_") else None


def portraits(model: Any, videos: Any, which: Any, n_matches: int) -> list[Portrait]:
    """Portraits of the codewords listed in `which`, or of that many varied ones."""
    if (features := codebook_of(model)) is None:
        raise ValueError(f"this {type(model).__name__} has no codebook, or is not fitted")
    codebook, counter = features.codebook_, features.counter()
    if np.ndim(which) == 0:
        which = _varied(codebook, check_int(which, "which"))
    if not len(which) or max(check_int(k, "each codeword", 0) for k in which) >= len(codebook):
        raise ValueError(f"which must list codewords from 0 to {len(codebook) - 1}, not {which}")
    matches: dict[int, list[tuple[float, Array]]] = {int(k): [] for k in which}
    with serial_blas:
        for video in [] if videos is None else spread(video_list(videos), _SEARCHED):
            for k, share, clip in _best_places(counter, video, list(matches)):
                matches[k] = sorted([*matches[k], (share, clip)], key=lambda m: -m[0])[:n_matches]
        size = counter.intake.patches.size
        return [
            Portrait(
                k,
                float(codebook.weights[k]),
                [enlarged(codebook.components[k], size), *(clip for _, clip in found)],
            )
            for k, found in matches.items()
        ]


def _varied(codebook: Mixture, count: int) -> list[int]:
    """The heaviest codeword, and then each time one that is heavy and unlike those before."""
    chosen, apart = [int(codebook.weights.argmax())], np.full(len(codebook), np.inf)
    while len(chosen) < min(count, len(codebook)):
        last = [codebook.components[chosen[-1]]]
        apart = np.minimum(apart, martin_distance(codebook.components, last)[:, 0])
        merit = codebook.weights * apart
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
    return chosen


def enlarged(texture: DynamicTexture, size: tuple[int, int, int]) -> Array:
    """A grey clip that loops, and that moves everywhere as patches of `size` do under `texture`.

    Capon's spectrum 1 / (e* inv(R) e), where R is the patch's covariance and e a plane wave,
    resolves waves that are longer than the patch. The clip is noise with that as its amplitude,
    rather than its power, which lifts the main motion out of the grain.
    """
    rng, shape = np.random.default_rng(0), (FRAMES, SIDE, SIDE)
    frames, rows, columns = map(min, size, _WINDOW)
    Y = texture.sample(frames, 1000 + 4 * frames * rows * columns, rng)
    Y = Y.reshape(len(Y), frames, *size[1:], -1)[:, :, :rows, :columns].mean(axis=-1)
    places, by_lag = np.indices((frames, rows, columns)).reshape(3, -1), np.zeros(shape)
    precision = np.linalg.inv(np.atleast_2d(np.cov(Y.reshape(len(Y), -1).T)))
    np.add.at(by_lag, tuple(places[:, :, None] - places[:, None]), precision)
    waves = np.fft.fftn(rng.standard_normal(shape)) / np.fft.fftn(by_lag).real
    field = np.fft.ifftn(waves).real
    field = (field - field.mean()) / field.std()
    return np.stack([to_bytes(field, -2.6, 2.6)] * 3, axis=-1)


def _best_places(
    counter: Counter, video: VideoLike, which: list[int]
) -> Iterator[tuple[int, float, Array]]:
    """For each codeword, its largest share of a neighbourhood at the video's start, and that."""
    intake, patches = counter.intake, counter.intake.patches
    clip = excerpt(replace(intake, color=True).open(video), max(FRAMES, patches.size[0]))
    grid = PatchGrid(patches, clip.shape[1:])
    try:
        blocks = counter.blocks(intake.open(clip), thread_count(None))
        usage = sum(grid.total(block.positions, shares[:, which]) for block, shares, _ in blocks)
    except ValueError:  # it starts with a still stretch, which matches nothing
        return
    step, side = np.array(patches.step[1:]), min(SIDE, *clip.shape[1:3])
    nearby = uniform_filter(usage, (1, *np.maximum(0.75 * side // step, 1).astype(int)))
    for k, shares in zip(which, nearby / len(clip), strict=True):
        place = np.unravel_index(shares.argmax(), shares.shape)
        corner = place * step + (np.array(patches.size[1:]) - side) // 2
        top, left = np.clip(corner, 0, np.array(clip.shape[1:3]) - side)
        part = clip[:FRAMES, top : top + side, left : left + side]
        low, high = float(part.min()), float(part.max())  # codewords are blind to contrast
        yield k, shares.max(), to_bytes(part, low, high if high > low else low + 1)
