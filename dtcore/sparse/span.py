"""Centred frames in few coordinates.

Atoms start as frames and move along combinations of frames and atoms, so they never leave the span
of the T centred frames. Learning in an orthonormal basis of that span gives the same dictionary, at
a cost that does not grow with the number of pixels.
"""

from collections.abc import Iterator

import numpy as np

from dtcore.support.checks import Array


class Span:
    """`frames`, (T, m), as their `mean` and `coordinates`, (T, at most 2 T)."""

    def __init__(self, frames: Array) -> None:
        self._frames, self.mean = frames, frames.mean(0, dtype=float)
        self._weights = None  # of the centred frames, in each vector of the basis
        if frames.shape[1] <= 2 * len(frames):
            self.coordinates = frames - self.mean
            return
        gram = sum(block @ block.T for _, block in centred_strips(frames, self.mean))
        self.coordinates, self._weights = _basis(np.asarray(gram))

    def pixels(self, vectors: Array) -> Array:
        """Rows of coordinates as rows of pixels, without the mean."""
        if self._weights is None:
            return vectors
        weights, result = vectors @ self._weights, np.empty((len(vectors), len(self.mean)))
        for columns, block in centred_strips(self._frames, self.mean):
            result[:, columns] = weights @ block
        return result


def in_span_of(atoms: Array, frames: Array, mean: Array) -> tuple[Array, Array]:
    """`frames - mean` and `atoms` in few coordinates, in which the frames have the same codes."""
    if atoms.shape[1] <= 2 * len(atoms):
        return frames - mean, atoms
    coordinates, weights = _basis(atoms @ atoms.T)
    dots = sum(block @ atoms[:, columns].T for columns, block in centred_strips(frames, mean))
    return dots @ weights.T, coordinates


def centred_strips(frames: Array, mean: Array) -> Iterator[tuple[slice, Array]]:
    """Some columns of `frames - mean` at a time, so that they stay in the cache."""
    width = int(np.clip(2**23 // len(frames), 64, 1024))
    for start in range(0, len(mean), width):
        columns = slice(start, start + width)
        yield columns, frames[:, columns] - mean[columns]


def _basis(gram: Array) -> tuple[Array, Array]:
    """Vectors in an orthonormal basis of their span, and their weights in each vector of it."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-12 * values[-1]
    coordinates = np.ascontiguousarray(vectors[:, kept] * np.sqrt(values[kept]))
    return coordinates, (coordinates / values[kept]).T
