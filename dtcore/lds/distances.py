"""Comparing textures. Each argument is a list of textures, a mixture or a texture."""

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.mixture import TexturesLike, as_mixture
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import TrainingSet
from dtcore.support.checks import Array, check_int
from dtcore.support.resources import serial_blas, thread_count

_STABILIZED_RADIUS = 0.99  # an unstable A is scaled to this for the Martin distance
_EPSILON = np.finfo(float).eps


def expected_log_likelihood(
    sources: TexturesLike, models: TexturesLike, n_frames: int, *, n_jobs: int | None = None
) -> Array:
    """E[log p(y | model)] for sequences y of `n_frames` frames from each source.

    The result has shape (len(sources), len(models)).
    """
    source_stack, model_stack = _stacks(sources, models)
    n_frames = check_int(n_frames, "n_frames")
    return TrainingSet.of_textures(source_stack, n_frames, thread_count(n_jobs)).scores(model_stack)


def kl_divergence(
    sources: TexturesLike, models: TexturesLike, n_frames: int, *, n_jobs: int | None = None
) -> Array:
    """KL(source || model) in nats, between distributions of sequences of `n_frames` frames."""
    sources = as_mixture(sources)
    expected = expected_log_likelihood(sources, models, n_frames, n_jobs=n_jobs)
    own = negative_entropy(sources.stack, n_frames, thread_count(n_jobs))
    return np.maximum(own[:, None] - expected, 0)


def negative_entropy(stack: Stack, n_frames: int, threads: int) -> Array:
    """Each texture's expected log-likelihood under itself."""
    return lds_core.log_normalizers(stack, n_frames, threads) - n_frames * stack.m / 2


def martin_distance(textures: TexturesLike, others: TexturesLike | None = None) -> Array:
    """`sqrt(-sum log cos^2 angle)`, over the angles between two infinite observability spaces.

    It depends on A and C alone, and is exact for stable systems. A system with spectral radius 1
    or more has its A scaled to radius 0.99, and a right angle counts as a cosine of 2e-16, so the
    distance is always finite. The result has shape (len(textures), len(others)).
    """
    left, right = _stacks(textures, textures if others is None else others)
    with serial_blas:
        C1, powers1, rank1 = _orthonormal_form(left)
        C2, powers2, rank2 = (C1, powers1, rank1) if others is None else _orthonormal_form(right)
        squares = np.zeros((left.K, right.K))
        for i in range(left.K):
            j = slice(i + 1 if others is None else 0, None)
            overlap = C1[i].T @ C2[j]  # summed over 1, 2, 4, ... frames
            for P1, P2 in zip(powers1, powers2, strict=False):
                if not P1[i].any():
                    break
                overlap += P1[i].T @ overlap @ P2[j]
            cosines = np.clip(np.linalg.svd(overlap, compute_uv=False), _EPSILON, 1)
            counted = np.arange(cosines.shape[1]) < np.minimum(rank1[i], rank2[j])[:, None]
            squares[i, j] = 2 * np.sum(np.log(1 / cosines), axis=1, where=counted)
    return np.sqrt(squares + squares.T if others is None else squares)


def _orthonormal_form(stack: Stack) -> tuple[Array, list[Array], Array]:
    """The systems in the basis where the observability matrix [C; CA; ...] is orthonormal.

    Returns C, the powers A, A^2, A^4, ... that are not negligible, and the observable ranks.
    """
    radius = np.abs(np.linalg.eigvals(stack.A)).max(axis=1)
    shrink = np.where(radius < 1 - 1e-9, 1, _STABILIZED_RADIUS / np.maximum(radius, 0.5))
    A = stack.A * shrink[:, None, None]
    padding = np.zeros((stack.K, stack.n, stack.n))
    R = np.linalg.qr(np.concatenate([stack.C, padding], axis=1), mode="r")
    for P in _doublings(A):
        R = np.linalg.qr(np.concatenate([R, R @ P], axis=1), mode="r")
    unit = np.linalg.norm(R, axis=1, keepdims=True)
    unit[unit == 0] = 1
    _, sizes, basis = np.linalg.svd(R / unit)
    observable = sizes > 1e-12 * sizes[:, :1]
    to_basis = (sizes * observable)[:, :, None] * basis * unit
    from_basis = (basis / unit).mT * (observable / np.where(observable, sizes, 1))[:, None, :]
    return stack.C @ from_basis, _doublings(to_basis @ A @ from_basis), observable.sum(axis=1)


def _doublings(A: Array) -> list[Array]:
    powers: list[Array] = []
    while A.any() and len(powers) < 40:
        powers.append(A)
        A = A @ A
        A[~(np.abs(A).max(axis=(1, 2)) > _EPSILON)] = 0
    return powers


def _stacks(first: TexturesLike, second: TexturesLike) -> tuple[Stack, Stack]:
    left, right = as_mixture(first).stack, as_mixture(second).stack
    if left.m != right.m:
        raise ValueError(f"cannot compare textures of {left.m} channels with those of {right.m}")
    return left, right
