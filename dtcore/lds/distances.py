"""Comparing textures. Each argument is a list of textures, a mixture or a texture."""

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.mixture import TexturesLike, as_mixture, in_order
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import TrainingSet
from dtcore.support.checks import Array, check_int
from dtcore.support.resources import serial_blas, thread_count

_STABILIZED_RADIUS = 0.99  # an unstable A is scaled to this for the Martin distance
_EPSILON = np.finfo(float).eps


def expected_log_likelihood(
    sources: TexturesLike, models: TexturesLike, n_frames: int, *, n_jobs: int | None = None
) -> Array:
    """Compute E[log p(y | model)] in closed form, for sequences y drawn from each source.

    Parameters
    ----------
    sources : Mixture, DynamicTexture or iterable of DynamicTexture
        The textures that generate the sequences. A mixture stands for its components.
    models : Mixture, DynamicTexture or iterable of DynamicTexture
        The textures that score them, with the same number of channels.
    n_frames : int
        The length of the sequences. Keep it within the length that the textures were learned from,
        since they may be unstable beyond it.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.

    Returns
    -------
    ndarray of shape (n_sources, n_models)
        Expected log-densities of a whole sequence, in nats.

    Examples
    --------
    >>> from dtcore import DynamicTexture, expected_log_likelihood
    >>> poles = 0.9, 0.8, -0.8, -0.9
    >>> base = [DynamicTexture([[a]], [[1]], [[1]], 0.1, [0], [[1]], [0]) for a in poles]
    >>> expected_log_likelihood(base, base, n_frames=20).argmax(axis=1).tolist()
    [0, 1, 2, 3]
    """
    source_stack, model_stack = _stacks(sources, models)
    n_frames = check_int(n_frames, "n_frames")
    return TrainingSet.of_textures(source_stack, n_frames, thread_count(n_jobs)).scores(model_stack)


def kl_divergence(
    sources: TexturesLike, models: TexturesLike, n_frames: int, *, n_jobs: int | None = None
) -> Array:
    """Compute KL(source || model) between the distributions of sequences that textures define.

    Parameters
    ----------
    sources : Mixture, DynamicTexture or iterable of DynamicTexture
        The textures that generate the sequences. A mixture stands for its components.
    models : Mixture, DynamicTexture or iterable of DynamicTexture
        The textures that score them, with the same number of channels.
    n_frames : int
        The length of the sequences. Keep it within the length that the textures were learned from,
        since they may be unstable beyond it.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.

    Returns
    -------
    ndarray of shape (n_sources, n_models)
        Divergences in nats, for a whole sequence.

    Examples
    --------
    >>> from dtcore import DynamicTexture, kl_divergence
    >>> poles = 0.9, 0.8, -0.8, -0.9
    >>> base = [DynamicTexture([[a]], [[1]], [[1]], 0.1, [0], [[1]], [0]) for a in poles]
    >>> kl_divergence(base[0], base, n_frames=20).argsort().tolist()
    [[0, 1, 2, 3]]
    """
    sources = as_mixture(sources)
    expected = expected_log_likelihood(sources, models, n_frames, n_jobs=n_jobs)
    own = negative_entropy(sources.stack, n_frames, thread_count(n_jobs))
    return np.maximum(own[:, None] - expected, 0)


def negative_entropy(stack: Stack, n_frames: int, threads: int) -> Array:
    """Each texture's expected log-likelihood under itself."""
    return lds_core.log_normalizers(stack, n_frames, threads) - n_frames * stack.m / 2


def martin_distance(textures: TexturesLike, others: TexturesLike | None = None) -> Array:
    """Compute the Martin distance between textures, which depends on A and C alone.

    It is `sqrt(-sum log cos^2 angle)`, over the principal angles between two infinite observability
    spaces, and is exact for stable systems. A system with spectral radius 1 or more has its A
    scaled to radius 0.99, and a right angle counts as a cosine of 2e-16, so it is always finite.

    The angles depend on the channels' units. So if the textures of the columns have noise for each
    channel, every channel is first divided by the geometric mean of their noise levels in it.

    Parameters
    ----------
    textures : Mixture, DynamicTexture or iterable of DynamicTexture
        The textures of the rows. A mixture stands for its components.
    others : Mixture, DynamicTexture, iterable of DynamicTexture or None, default=None
        The textures of the columns, with the same number of channels. By default `textures`.

    Returns
    -------
    ndarray of shape (n_textures, n_others)
        The distances.

    Examples
    --------
    >>> from dtcore import DynamicTexture, martin_distance
    >>> poles = 0.9, 0.8, -0.8, -0.9
    >>> base = [DynamicTexture([[a]], [[1]], [[1]], 0.1, [0], [[1]], [0]) for a in poles]
    >>> martin_distance(base[0], base).argsort().tolist()
    [[0, 1, 2, 3]]
    """
    left, right = _stacks(textures, textures if others is None else others)
    return MartinColumns(right).distances(None if others is None else left)


class MartinColumns:
    """The columns of `martin_distance`, prepared once for any number of rows."""

    def __init__(self, stack: Stack) -> None:
        by_channel = stack.has_channel_noise
        self._gains = np.exp(-0.5 * np.log(stack.r).mean(axis=0)) if by_channel else None
        with serial_blas:
            self._form = self._form_of(stack)

    def _form_of(self, stack: Stack) -> tuple[Array, list[Array], Array]:
        return _orthonormal_form(stack if self._gains is None else stack.scaled(self._gains))

    def distances(self, rows: Stack | None) -> Array:
        """From each of `rows` to each column. With None, the columns are the rows too."""
        with serial_blas:
            C1, powers1, rank1 = self._form if rows is None else self._form_of(rows)
            C2, powers2, rank2 = self._form
            squares = np.zeros((len(C1), len(C2)))
            for i in range(len(C1)):
                j = slice(i + 1 if rows is None else 0, None)
                overlap = C1[i].T @ C2[j]  # summed over 1, 2, 4, ... frames
                for P1, P2 in zip(powers1, powers2, strict=False):
                    if not P1[i].any():
                        break
                    overlap += P1[i].T @ overlap @ P2[j]
                cosines = np.clip(np.linalg.svd(overlap, compute_uv=False), _EPSILON, 1)
                counted = np.arange(cosines.shape[1]) < np.minimum(rank1[i], rank2[j])[:, None]
                squares[i, j] = 2 * np.sum(np.log(1 / cosines), axis=1, where=counted)
        return np.sqrt(squares + squares.T if rows is None else squares)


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
    first = as_mixture(first)
    left, right = first.stack, in_order(as_mixture(second), first.channel_names).stack
    if left.m != right.m:
        raise ValueError(f"cannot compare textures of {left.m} channels with those of {right.m}")
    return left, right
