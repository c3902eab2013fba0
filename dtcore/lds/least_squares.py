"""Principal components, then regression: the SVD fit, and the start of EM."""

from collections.abc import Iterator

import numpy as np

from dtcore.lds.sequences import Sequences
from dtcore.lds.stack import Stack, floor_eigenvalues
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory

_BLOCK = 1 << 16  # values centred at a time, to stay in cache


def least_squares(
    Y: Sequences, n: int, floor: float | None, rng: np.random.Generator
) -> tuple[Stack, float]:
    """A stack of one texture, and the floor on its variances (from the data, if None)."""
    frames = Y.frames()
    F, m = frames.shape
    size = 24.0 * (min(F, m) ** 2 + n * (F + m + 10 * n))
    require_memory(size, f"Fitting {n:,} states to {F:,} frames of {m:,} values", "shrink the data")
    mean, C, X, unexplained = _principal_components(frames, n)
    rank = C.shape[1]
    continues = np.ones(F, bool)
    continues[np.cumsum(Y.lengths) - Y.lengths] = False
    before, after, first = X[:-1][continues[1:]], X[continues], X[~continues]
    if floor is None:
        change = np.sum((after - before) ** 2) / max(2 * len(after), 1) + unexplained
        floor = default_floor(change / m, (np.sum(X**2) / F + unexplained) / m, mean)

    ridge = floor * np.eye(rank)
    A = np.linalg.solve(before.T @ before + ridge, before.T @ after).T
    errors = after - before @ A.T
    spread = X.T @ X / F  # first frames are too few to give S
    Q = errors.T @ errors / len(errors) if len(errors) else spread
    # With as many states as channels nothing is left to give r, and EM cannot leave r = 0.
    r = unexplained / (m - rank) if rank < m else 0.1 * np.linalg.eigvalsh(Q)[0]
    parts = (A, C, Q, np.asarray(max(r, floor)), first.mean(axis=0), spread, mean)
    model = Stack(*(part[None] for part in parts)).resized(n)

    # States beyond the data's rank get small random columns, since EM never revives a zero one.
    extra = np.arange(rank, n)
    model.C[0][:, extra] = rng.normal(0, 0.1 / np.sqrt(m), (m, len(extra)))
    model.Q[0, extra, extra] = model.S[0, extra, extra] = model.r[0]
    model.A[0, extra, extra] = rng.uniform(-0.5, 0.9, len(extra))
    floored = {name: floor_eigenvalues(getattr(model, name), floor) for name in "QS"}
    return model._replace(**floored), floor


def default_floor(change: float, variance: float, mean: Array) -> float:
    """A millionth of the variance of a frame's change, but within float64's reach of the total.

    Constant data has neither, and takes its scale from its level, or 1 if that is zero too.
    """
    return float(max(1e-6 * change, 1e-11 * variance) or 1e-6 * (np.mean(mean**2) or 1))


def _principal_components(frames: Array, n: int) -> tuple[Array, Array, Array, float]:
    """The mean, up to n orthonormal components, their scores, and the variance that is left.

    The eigenvectors come from the smaller of the two Gram matrices, so wide video is cheap.
    """
    F, m = frames.shape
    wide = m > F
    origin = frames[0].astype(np.float64)  # near the data, and exact for constant channels
    mean = np.empty(m)
    if not wide:
        step = max(1, _BLOCK // m)
        mean = origin + sum(np.ones(len(b)) @ (b - origin) for b in _cut(frames, step)) / F

    def blocks() -> Iterator[Array]:
        """The centred frames, cut along their longer axis, which comes first."""
        step = max(256, _BLOCK // min(F, m))
        if not wide:
            yield from (block - mean for block in _cut(frames, step))
            return
        for block, level in zip(_cut(frames.T, step), _cut(mean, step), strict=True):
            block = block.astype(np.float64)
            level[:] = block[:, 0] + (block - block[:, :1]) @ np.full(F, 1 / F)
            block -= level[:, None]
            yield block

    gram = np.zeros((min(F, m),) * 2)
    for block in blocks():
        gram += block.T @ block
    if not np.isfinite(gram).all():
        raise ValueError("Y is too large to square in float64; scale it down")
    values, vectors = np.linalg.eigh(gram)
    rank = min(n, int(np.sum(values > 1e-13 * values[-1])))
    unexplained = max(values[: len(values) - rank].sum(), 0) / F
    sizes, vectors = np.sqrt(values[::-1][:rank]), vectors[:, ::-1][:, :rank]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(rank)])
    other, done = np.empty((max(F, m), rank)), 0
    for block in blocks():
        np.matmul(block, vectors / sizes if wide else vectors, out=other[done : done + len(block)])
        done += len(block)
    return (
        (mean, other, vectors * sizes, unexplained) if wide else (mean, vectors, other, unexplained)
    )


def _cut(array: Array, step: int) -> Iterator[Array]:
    return (array[start : start + step] for start in range(0, len(array), step))
