"""Footage that stands for each codeword, since its own patch is too small to read."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from dtcore.features.codebook import CodebookFeatures
from dtcore.features.histograms import HistogramEncoder
from dtcore.features.maps import PatchGrid
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchScorer
from dtcore.lds.distances import martin_distance
from dtcore.lds.mixture import Mixture
from dtcore.lds.texture import DynamicTexture
from dtcore.plots.thumbnails import excerpt, spread
from dtcore.recognition.base import FeatureEstimator
from dtcore.support.checks import Array, check_int
from dtcore.support.resources import serial_blas
from dtcore.video.scale import to_bytes
from dtcore.video.source import VideoLike, Videos, open_video, video_list

FRAMES, SIDE = 24, 24
_WINDOW = (6, 7, 7)  # the most of a patch that its spectrum is taken from
_SEARCHED = 64  # clips


class Preview(NamedTuple):
    codeword: int
    weight: float
    #: 8-bit colour clips: the model's own motion, then its best matches, each from another video.
    clips: list[Array]


def encoder_with_codebook(model: object) -> HistogramEncoder | None:
    """The fitted features of `model`, if it has some and they count codewords."""
    if isinstance(model, CodebookFeatures | FeatureEstimator):
        with suppress(AttributeError):  # it is not fitted
            return model.encoder_ if isinstance(model.encoder_, HistogramEncoder) else None
    return None


def codeword_previews(
    model: Any, videos: Videos | None, which: Any, n_matches: int
) -> list[Preview]:
    """Previews of the codewords listed in `which`, or of that many varied ones."""
    if (encoder := encoder_with_codebook(model)) is None:
        raise ValueError(f"this {type(model).__name__} has no codebook, or is not fitted")
    scorer, codebook = encoder.scorers[0], encoder.scorers[0].textures
    if np.ndim(which) == 0:
        which = _varied(codebook, check_int(which, "which"))
    if not len(which) or max(check_int(k, "each codeword", 0) for k in which) >= len(codebook):
        raise ValueError(f"which must list codewords from 0 to {len(codebook) - 1}, not {which}")
    matches: dict[int, list[tuple[float, Array]]] = {int(k): [] for k in which}
    with serial_blas:
        for video in [] if videos is None else spread(video_list(videos), _SEARCHED):
            for k, share, clip in _best_places(model.read_spec, scorer, video, list(matches)):
                matches[k] = sorted([*matches[k], (share, clip)], key=lambda m: -m[0])[:n_matches]
        size = scorer.patches.size
        return [
            Preview(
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
    spec: ReadSpec, scorer: PatchScorer, video: VideoLike, which: list[int]
) -> Iterator[tuple[int, float, Array]]:
    """For each codeword, its largest share of a neighbourhood at the video's start, and that."""
    patches = scorer.patches
    try:
        with replace(spec, color=True).open(open_video(video)) as stream:
            clip = excerpt(stream, max(FRAMES, patches.size[0]))
        with spec.open(open_video(clip)) as stream:
            grid, blocks = (
                PatchGrid(patches, stream.frame_shape),
                replace(scorer, budget=None).blocks(stream),
            )
            usage = sum(
                grid.total(b.patches.positions, b.responsibilities[:, which]) for b in blocks
            )
    except (
        OSError,
        ValueError,
    ):  # it starts with a still stretch or is a bad clip, and so matches nothing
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
