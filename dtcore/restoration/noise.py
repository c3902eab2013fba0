"""The level of white noise in a clip, from the clip alone.

Noise has the same variance along every axis, and the signal almost none along some. So the variance
is measured along the quietest principal axes, in the boxes with the least signal. Axes and boxes
are chosen on other values than those measured, since otherwise the choice would favour values that
are small by chance.
"""

import numpy as np

from dtcore.restoration.settings import DENOISE_SETTINGS
from dtcore.restoration.tiles import Tiles
from dtcore.support.checks import Array


def noise_level(volume: Array, blocks: list[Tiles], clipped: Array) -> float:
    """The noise's standard deviation, erring low. `clipped` marks saturated values."""
    step = -(-len(blocks) // DENOISE_SETTINGS.noise_blocks)
    floors = [_noise_floor(volume, block, clipped) for block in blocks[::step]]
    quietest, following = np.reshape([floor for floor in floors if floor], (-1, 2)).T
    if not len(quietest):
        return 0.0
    # Variance that is still falling at the last axes is fine texture, not a floor of noise.
    flatness = min(1, np.median(quietest / following) / DENOISE_SETTINGS.min_flatness)
    return float(np.sqrt(np.quantile(quietest, DENOISE_SETTINGS.noise_quantile)) * flatness**4)


def _noise_floor(volume: Array, block: Tiles, clipped: Array) -> tuple[float, float] | None:
    """The variance along the quietest eighth of the axes, and along the next eighth."""
    boxes = block.cut(volume).astype(float)
    size, split = boxes.shape[3], int(np.argmax(boxes.shape[:3]))
    train, test = (half.reshape(-1, size) for half in np.array_split(boxes, 2, split))
    usable = np.array_split(block.cut(clipped).mean(3) < 0.1, 2, split)[1].ravel()
    test = test[usable & (np.ptp(test, axis=1) > 0)]
    if size < 8 or len(test) < 16:
        return None
    # Among axes whose variances differ only by sampling error, a roughness term ranks the roughest
    # as the quietest, because video has the least signal at high frequencies.
    units = np.eye(size).reshape(size, *block.shape)
    steps = np.hstack([np.diff(units, axis=axis).reshape(size, -1) for axis in (1, 2, 3)])
    scatter = train.T @ train
    sampling_error = np.median(np.linalg.eigvalsh(scatter)) * np.sqrt(size / len(train)) / 2
    energy = (test @ np.linalg.eigh(scatter - sampling_error * steps @ steps.T)[1]) ** 2
    n = size // 8
    calm = energy[np.argsort(energy[:, 2 * n :].sum(1))[: len(test) // 4]]
    quietest, following = calm[:, :n].mean(), calm[:, n : 2 * n].mean()
    return (quietest, following) if following > 0 else None
