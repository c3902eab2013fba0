"""The level of white noise in a clip, from the clip alone.

Noise has the same variance along every axis, and the signal almost none along some. So the calmest
boxes are measured along the quietest axes. Each choice uses other values than those measured, or
it would pick what is quieter than the noise by chance.
"""

import numpy as np

from dtcore.restoration.tiles import Tiles
from dtcore.support.checks import Array

_BLOCKS = 48  # neighbourhoods that are looked at
_FLAT = 0.9  # the ratio of the quietest axes' variance to the next ones' that noise stays above


def noise_level(volume: Array, blocks: list[Tiles], clipped: Array) -> float:
    """A standard deviation that errs low. `clipped` marks values at the ends of the range."""
    floors = [_floor(volume, block, clipped) for block in blocks[:: -(-len(blocks) // _BLOCKS)]]
    quietest, following = np.reshape([floor for floor in floors if floor], (-1, 2)).T
    if not len(quietest):
        return 0.0
    # Variance that is still falling at the last axes is fine texture, not a floor of noise.
    flatness = min(1, np.median(quietest / following) / _FLAT)
    return float(np.sqrt(np.quantile(quietest, 0.3)) * flatness**4)


def _floor(volume: Array, block: Tiles, clipped: Array) -> tuple[float, float] | None:
    """The variance along the quietest eighth of the axes, and along the next eighth."""
    boxes = block.cut(volume).astype(float)
    size, split = boxes.shape[3], int(np.argmax(boxes.shape[:3]))
    train, test = (half.reshape(-1, size) for half in np.array_split(boxes, 2, split))
    usable = np.array_split(block.cut(clipped).mean(3) < 0.1, 2, split)[1].ravel()
    test = test[usable & (np.ptp(test, axis=1) > 0)]
    if size < 8 or len(test) < 16:
        return None
    # Where the boxes cannot tell axes apart, the roughest is taken to be the quietest.
    units = np.eye(size).reshape(size, *block.shape)
    steps = np.hstack([np.diff(units, axis=axis).reshape(size, -1) for axis in (1, 2, 3)])
    scatter = train.T @ train
    doubt = np.median(np.linalg.eigvalsh(scatter)) * np.sqrt(size / len(train)) / 2
    energy = (test @ np.linalg.eigh(scatter - doubt * steps @ steps.T)[1]) ** 2
    n = size // 8
    calm = energy[np.argsort(energy[:, 2 * n :].sum(1))[: len(test) // 4]]
    quietest, following = calm[:, :n].mean(), calm[:, n : 2 * n].mean()
    return (quietest, following) if following > 0 else None
