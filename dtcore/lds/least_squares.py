"""Principal components, then regression: the SVD fit, and the start of EM."""

from collections.abc import Iterator

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.sequences import Sequences
from dtcore.lds.stack import Stack
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory

_BLOCK = 1 << 15  # values converted at a time, to stay in cache
_EXACT_TERMS = 256  # products of 8-bit differences whose sum float32 holds exactly
# The core finds the components sooner than BLAS and LAPACK do for very few channels, and for a
# moderate number if the data are small.
_FEW_CHANNELS, _MODERATE_CHANNELS, _FEW_VALUES = 32, 128, 250_000


def least_squares(
    Y: Sequences, n: int, floor: float | None, rng: np.random.Generator
) -> tuple[Stack, float]:
    """A stack of one texture, and the floor on its variances (from the data, if None)."""
    F, m = int(Y.lengths.sum()), Y.m
    size = 24.0 * (min(F, m) ** 2 + n * (F + m + 10 * n))
    require_memory(
        size,
        f"Fitting {n:,} states to {F:,} frames of {m:,} values",
        "use fewer states, or fewer or smaller frames",
    )
    is_small = m <= _FEW_CHANNELS or (m <= min(F, _MODERATE_CHANNELS) and F * m <= _FEW_VALUES)
    in_core = is_small and Y.scale == 1 and not Y.center and Y.contrast_floors is None
    if in_core:
        parts, floor = lds_core.least_squares(Y, n, floor, None)
        model = Stack(*parts)
    else:  # C stays out of the core, since for whole frames copying it would double the time
        mean, C, X, unexplained = principal_components(Y.frames(), n)
        parts, floor = lds_core.least_squares(Y, n, floor, (mean, X, unexplained))
        model = Stack(*parts)._replace(C=np.ascontiguousarray(C)[None])
    return (model if model.n == n else with_more_states(model, n, rng)), floor


def with_more_states(model: Stack, n: int, rng: np.random.Generator) -> Stack:
    """One texture grown to n states, with small random columns, since EM never revives a zero."""
    extra, model = np.arange(model.n, n), model.resized(n)
    if len(extra):
        model.C[0][:, extra] = rng.normal(0, 0.1 / np.sqrt(model.m), (model.m, len(extra)))
        model.Q[0, extra, extra] = model.S[0, extra, extra] = model.r.mean()
        model.A[0, extra, extra] = rng.uniform(-0.5, 0.9, len(extra))
    return model


def principal_components(frames: Array, n: int) -> tuple[Array, Array, Array, float]:
    """The mean, up to n orthonormal components, their scores, and the variance that is left.

    The eigenvectors come from the smaller of the two Gram matrices, so wide video is cheap.
    """
    F, m = frames.shape
    wide, gram = m > F, np.zeros((min(F, m),) * 2)
    exact = frames.dtype == np.uint8 and len(gram) >= 48
    step = _EXACT_TERMS if exact else max(256, _BLOCK // len(gram))
    ones, sums = np.ones(step, np.float32 if exact else float), np.zeros(len(gram))
    with np.errstate(over="ignore", invalid="ignore"):
        for _, block in _changes(frames, step, ones.dtype):
            gram += block.T @ block
            if not wide:
                sums += ones[: len(block)] @ block
    if not np.isfinite(gram).all():
        raise ValueError("Y is too large to square in float64; scale it down")
    if wide:  # both branches centre the Gram matrix on the mean
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
    else:
        gram -= np.outer(sums, sums / F)

    values, vectors = np.linalg.eigh(gram)
    rank = min(n, F - 1, int(np.sum(values > 1e-13 * values[-1])))
    unexplained = max(values[: len(values) - rank].sum(), 0) / F
    sizes, vectors = np.sqrt(values[::-1][:rank]), vectors[:, ::-1][:, :rank]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(rank)])
    weights = (vectors - vectors.mean(axis=0)) / sizes if wide else vectors
    other, shift = np.empty((max(F, m), rank)), np.empty(m) if wide else sums / F
    for part, block in _changes(frames, max(256, _BLOCK // len(gram)), np.dtype(float)):
        np.matmul(block, weights, out=other[part])
        if wide:
            np.matmul(block, np.full(F, 1 / F), out=shift[part])
        else:
            other[part] -= shift @ vectors
    C, X = (other, vectors * sizes) if wide else (vectors, other)
    return frames[0] + shift, C, X, unexplained


def _changes(frames: Array, step: int, dtype: np.dtype) -> Iterator[tuple[slice, Array]]:
    """The frames less the first, in blocks cut along their longer axis, which is put first.

    The first frame is a cheap origin: it keeps the sums small, and makes constant channels zero.
    """
    wide, origin = frames.shape[1] > len(frames), frames[0].astype(dtype)
    for start in range(0, max(frames.shape), step):
        part = slice(start, start + step)
        block = (frames[:, part] if wide else frames[part]).astype(dtype)
        block -= origin[part] if wide else origin
        yield part, block.T if wide else block
