"""Removing white noise with a linear model of the motion in each part of the picture.

A box of a few pixels by a few frames is a short run of the local dynamic texture. The principal
axes of the boxes in one neighbourhood are that texture's atoms, and span what its dynamics can do.
Each box is coded in those atoms, each code is shrunk by the Wiener gain for its own variance, and
the overlapping boxes are averaged. Variances come mostly from adjacent boxes, so codes are sparse:
an atom that the adjacent boxes do not use is dropped, however strong it is elsewhere.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import prod

import numpy as np
from scipy import ndimage

from dtcore.restoration.channels import Channels
from dtcore.restoration.noise import noise_level
from dtcore.restoration.settings import DENOISE_SETTINGS
from dtcore.restoration.tiles import Tiles, local_boxes, volume_of
from dtcore.support.checks import Array, check_float
from dtcore.support.progress import progress_bar
from dtcore.support.resources import require_memory, serial_blas, thread_count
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
    """Remove white noise from a grey or colour clip.

    Parameters
    ----------
    video : path, Video or ndarray of shape (T, H, W) or (T, H, W, 3)
        The clip, which is read into memory whole.
    sigma : float or None, default=None
        The noise's standard deviation, in the video's own units. By default it is estimated.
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
    sigma = None if sigma is None else check_float(sigma, "sigma")
    threads = thread_count(n_jobs)
    source = open_video(video, reader or AS_STORED, n_jobs=n_jobs)
    frames = source.read().frames
    require_memory(
        2 * frames.nbytes + 4 * frames.size + 8 * prod(frames.shape[:3]),
        f"Denoising {source.name}",
        "read a part of it, or a smaller size",
    )
    channels = Channels.of(frames)
    blocks = local_boxes(channels.volumes[0])
    total, changed = len(channels.volumes) * len(blocks), False
    with serial_blas, progress_bar("Denoising", total, progress) as advance:
        if sigma is None:
            ends = (frames == frames.min()) | (frames == frames.max())
            clipped = volume_of(ends.mean(3, np.float32) if ends.ndim == 4 else ends)
            levels = [noise_level(volume, blocks, clipped) for volume in channels.volumes]
            del ends, clipped
        else:
            levels = [min(sigma / channels.scale, 1e6)] * len(channels.volumes)
        for volume, noise in zip(channels.volumes, levels, strict=True):
            if noise > 1e-6:  # less noise than this is lost in float32's rounding
                mean = volume.mean(2, keepdims=True, dtype=float).astype(np.float32)
                volume -= mean
                _filter(volume, blocks, noise, threads, advance)
                _filter(mean, local_boxes(mean), noise / np.sqrt(len(frames)), 1, lambda: None)
                volume += mean
                changed = True
    return channels.frames_like(frames) if changed else frames.copy()


def _filter(
    volume: Array, blocks: list[Tiles], noise: float, threads: int, advance: Callable[[], None]
) -> None:
    """Replaces the volume by the weighted mean of its shrunk boxes."""
    total, weight = np.zeros_like(volume), np.zeros_like(volume)
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(blocks), 8 * threads):  # few at a time, to bound the memory
            batch = blocks[first : first + 8 * threads]
            results = pool.map(lambda block: _shrink(volume, noise, block), batch)
            for block, (boxes, weights) in zip(batch, results, strict=True):
                block.add(boxes, total)
                block.add(np.repeat(weights, boxes.shape[-1], -1), weight)
                advance()
    np.divide(total, weight, out=volume)


def _shrink(volume: Array, noise: float, block: Tiles) -> tuple[Array, Array]:
    """A neighbourhood's denoised boxes times their weights, and those weights."""
    boxes = block.cut(volume)
    grid, rows = boxes.shape[:3], boxes.reshape(-1, boxes.shape[3])
    energy, atoms = np.linalg.eigh(rows.T @ rows)
    signal = _signal_variance(energy / (len(rows) * noise**2), rows.shape[1] / len(rows))
    atoms, signal = atoms[:, signal > 0], signal[signal > 0].astype(np.float32)
    codes = rows @ (atoms / np.float32(noise))
    nearby = ndimage.uniform_filter(np.square(codes).reshape(*grid, -1), 3, axes=(0, 1, 2))
    pooled = DENOISE_SETTINGS.pooled_fraction
    variance = np.maximum((1 - pooled) * (nearby.reshape(codes.shape) - 1) + pooled * signal, 0)
    gain = variance / (variance + 1)
    weights = 1 / (1 + np.vecdot(gain, gain))[:, None]  # boxes that keep less noise count more
    return (codes * gain * weights) @ (atoms.T * np.float32(noise)), weights


def _signal_variance(observed: Array, ratio: float) -> Array:
    """The signal along sample axes of `observed` variance, for noise of variance 1.

    With `ratio` dimensions per sample, noise alone reaches (1 + sqrt(ratio))^2. A true variance v
    shows as (v + 1)(1 + ratio / v), on an axis that keeps (v^2 - ratio) / (v + ratio) of it.
    """
    excess = np.maximum(observed.astype(float) - 1 - ratio, 2 * np.sqrt(ratio))
    true = (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio, 0))) / 2
    return np.where(excess > 2 * np.sqrt(ratio), (true**2 - ratio) / (true + ratio), 0)
