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
        values, vectors = np.linalg.eigh(sum(block @ block.T for _, block in self._blocks()))
        kept = values > 1e-12 * values[-1]
        self.coordinates = np.ascontiguousarray(vectors[:, kept] * np.sqrt(values[kept]))
        self._weights = (self.coordinates / values[kept]).T

    def pixels(self, vectors: Array) -> Array:
        """Rows of coordinates as rows of pixels, without the mean."""
        if self._weights is None:
            return vectors
        weights, result = vectors @ self._weights, np.empty((len(vectors), len(self.mean)))
        for columns, block in self._blocks():
            result[:, columns] = weights @ block
        return result

    def _blocks(self, width: int = 1024) -> Iterator[tuple[slice, Array]]:
        for start in range(0, len(self.mean), width):
            columns = slice(start, start + width)
            yield columns, self._frames[:, columns] - self.mean[columns]
