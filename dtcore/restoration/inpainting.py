"""Filling hidden pixels with their most likely values, given what surrounds them in space and time.

Each neighbourhood's visible boxes give a Gaussian model of the local motion, with precision P. The
fill minimises the sum of z' P z over all boxes z that touch a hole. That is a linear system in the
hidden values, which conjugate gradients solve.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np
from scipy import ndimage
from scipy.sparse.linalg import LinearOperator, cg

from dtcore.restoration.tiles import Tiles, local_boxes
from dtcore.support.checks import Array

_RIDGE = 1e-3  # added to each covariance, as a fraction of its mean variance


def inpaint(volumes: Array, hidden: Array, threads: int, advance: Callable[[], None]) -> None:
    """Overwrites the `hidden` values, (H, W, T), in each of the volumes. Some must be visible."""
    holes, places, blocks = hidden.astype(np.float32), np.flatnonzero(hidden), []
    for block in local_boxes(holes):
        if (touched := block.cut(holes).any(-1)).any():
            blocks.append((block, touched))
    del holes

    def model(volume: Array, block: Tiles, touched: Array) -> tuple[Tiles, Array]:
        return block[touched], _precision(volume, block, touched)

    for volume in volumes:
        background = _background(volume, hidden)
        volume -= background
        volume.ravel()[places] = 0
        with ThreadPoolExecutor(threads) as pool:
            models = list(pool.map(model, repeat(volume), *zip(*blocks, strict=True)))
        volume.ravel()[places] = _most_likely(volume, places, models)
        volume += background
        advance()


def _background(volume: Array, hidden: Array) -> Array:
    """The mean of each pixel's visible values, (H, W, 1).

    A pixel that is hidden in every frame is interpolated from those around it.
    """
    counts = (~hidden).sum(2)
    mean = volume.sum(2, where=~hidden, dtype=float) / np.maximum(counts, 1)
    if (unseen := counts == 0).any():
        depth, nearest = ndimage.distance_transform_edt(unseen, return_indices=True)
        mean = mean[tuple(nearest)]
        for _ in range(30):
            mean[unseen] = ndimage.gaussian_filter(mean, depth.max() / 4)[unseen]
    return mean[..., None].astype(np.float32)


def _precision(volume: Array, block: Tiles, touched: Array) -> Array:
    """The inverse covariance of a neighbourhood's boxes: from intact ones, if there are enough."""
    size = int(np.prod(block.shape))
    boxes = (block[~touched] if (~touched).sum() > 2 * size else block).cut(volume)
    rows = boxes.reshape(-1, size).astype(float)
    covariance = rows.T @ rows / len(rows)
    variance = np.trace(covariance) / size + 1e-10
    ridge = variance * (_RIDGE + (size / len(rows)) ** 2)
    return (variance * np.linalg.inv(covariance + ridge * np.eye(size))).astype(np.float32)


def _most_likely(volume: Array, places: Array, models: list[tuple[Tiles, Array]]) -> Array:
    """The values at `places`, where the volume now holds zeros."""
    trial, total = np.zeros(volume.shape, np.float32), np.zeros(volume.shape, np.float32)

    def gradient(values: Array) -> Array:
        total.ravel()[places] = 0  # the rest is never read
        for boxes, precision in models:
            boxes.add(boxes.cut(values) @ precision, total)
        return total.ravel()[places].astype(float)

    def hessian_product(values: Array) -> Array:
        trial.ravel()[places] = values
        return gradient(trial)

    system = LinearOperator((len(places), len(places)), hessian_product, dtype=float)
    return cg(system, -gradient(volume), rtol=1e-4, maxiter=100)[0]
