"""Removing noise from a video of any length."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from dtcore.restoration.chunks import collect, in_chunks
from dtcore.restoration.edits import find_cuts
from dtcore.restoration.settings import DenoiseSettings
from dtcore.restoration.wiener import NATIVE_DTYPES, Denoised, denoise_shot
from dtcore.support.checks import Array, check_float
from dtcore.support.resources import serial_blas
from dtcore.video.reader import VideoReader
from dtcore.video.source import AS_STORED, VideoLike, open_video


def denoise(
    video: VideoLike,
    sigma: float | None = None,
    *,
    reader: VideoReader | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Array:
    """Remove noise from a grey or colour clip.

    Parameters
    ----------
    video : path, Video or ndarray of shape (T, H, W) or (T, H, W, 3)
        The clip.
    sigma : float or None, default=None
        The standard deviation of white noise, in the video's own units. By default the noise is
        measured in each band and at each brightness, so it may also be compressed or enlarged.
    reader : VideoReader or None, default=None
        How to read a path. By default as stored, colour included.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.
    progress : bool or None, default=None
        Whether to show a progress bar. By default it is shown on a terminal only.

    Returns
    -------
    ndarray of shape (T, H, W) or (T, H, W, 3)
        The denoised frames, in the video's own scale and dtype.

    Examples
    --------
    >>> import numpy as np
    >>> from dtcore import denoise
    >>> from dtcore.datasets import simulate
    >>> clean = simulate("smoke", random_state=0)
    >>> noisy = clean + np.random.default_rng(0).normal(0, 20, clean.shape)
    >>> bool(np.std(denoise(noisy) - clean) < 10)
    True
    """
    source = open_video(video, reader or AS_STORED, n_jobs=n_jobs)
    denoiser = Denoiser(sigma, source.threads)
    with source.open() as stream:
        source.check_length(stream, stream.check_fits)
        return collect(stream, denoiser.apply(stream), "Denoising", progress)


class Findings(NamedTuple):
    """What was found and removed. Levels are root mean squares, in the video's own units."""

    noise: float
    removed: float
    fineness: float  # the noise's level at the finest frequencies over that at the coarsest
    growth: float  # its level in the brightest parts over that in the darkest
    repeats: float  # the share of the frames


@dataclass
class Denoiser:
    """Denoises a stream of frames in constant memory, and keeps count of what it finds."""

    sigma: float | None
    threads: int
    settings: DenoiseSettings = field(default_factory=DenoiseSettings)

    def __post_init__(self) -> None:
        self.sigma = None if self.sigma is None else check_float(self.sigma, "sigma")
        self._totals, self._n_frames = np.zeros(len(Findings._fields)), 0

    def apply(self, frames: Iterable[Array]) -> Iterator[Array]:
        settings, rest = self.settings, iter(frames)
        first = next(rest)
        # A chunk is held as it came and as it goes, and other dtypes as floats too.
        size = 2 * first.nbytes + 8 * first.size * (first.dtype not in NATIVE_DTYPES)
        length = min(settings.chunk_frames, settings.chunk_bytes // size)
        length = max(length, settings.least_chunk_frames)
        return in_chunks(chain([first], rest), length, settings.overlap, self._denoise)

    def findings(self) -> Findings:
        """The means over the frames so far."""
        return Findings(*(self._totals / self._n_frames))

    def _denoise(self, frames: Array) -> Array:
        shots = list(map(self._denoise_shot, np.split(frames, find_cuts(frames, self.settings))))
        return shots[0] if len(shots) == 1 else np.concatenate(shots)

    def _denoise_shot(self, frames: Array) -> Array:
        with serial_blas:
            result = denoise_shot(frames, self.sigma, self.threads, self.settings)
        self._totals += len(frames) * np.array(_findings(frames, result))
        self._n_frames += len(frames)
        return result.frames


def _findings(frames: Array, result: Denoised) -> Findings:
    noise, sample = result.noise, np.s_[::3, ::7, ::5]
    change = np.subtract(frames[sample], result.frames[sample], dtype=float) / result.unit
    coarsest, finest = noise.shown[0, 0, 0], noise.shown[0, -1, -1]
    return Findings(
        noise=noise.variance**0.5 * result.unit,
        removed=float(np.mean(change**2)) ** 0.5 * result.unit,
        fineness=float(finest / coarsest if coarsest else 1) ** 0.5,
        growth=float(noise.factors[-1] / noise.factors[0]) ** 0.5,
        repeats=result.n_repeats / len(frames),
    )
