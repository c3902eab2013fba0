"""Estimates of the hidden state of one texture, and the frames that follow from them."""

from dataclasses import dataclass

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.modes import overflow_error
from dtcore.lds.sequences import Sequences
from dtcore.lds.stack import Stack
from dtcore.support.checks import Array, check_int

_BLOCK_VALUES = 2**16  # worked on at a time, to stay in the cache


@dataclass(frozen=True, eq=False)
class States:
    """Gaussian estimates of the hidden state, from `DynamicTexture.filter` or `smooth`.

    Without gaps the covariances depend on a sequence's length alone, so all N sequences share them.
    If an (N, T, m) array has gaps, they have an axis N too.

    Parameters
    ----------
    means : ndarray of shape (N, T, n) or (T, n)
        The mean of the state at each frame. For one sequence there is no axis N.
    covariances : ndarray of shape (T, n, n) or (N, T, n, n)
        The covariance of the state at each frame.
    cross_covariances : ndarray of shape (T - 1, n, n) or (N, T - 1, n, n), or None, default=None
        `cov(x[t+1], x[t])`. Only `smooth` gives it.

    Attributes
    ----------
    means, covariances, cross_covariances : ndarray
        As above.

    Examples
    --------
    >>> from dtcore import DynamicTexture
    >>> texture = DynamicTexture([[0.9]], [[1]], [[1]], 0.1, [0], [[1]], [0])
    >>> states = texture.smooth(texture.sample(30, random_state=0))
    >>> states.means.shape, states.covariances.shape, states.cross_covariances.shape
    ((30, 1), (30, 1, 1), (29, 1, 1))
    """

    means: Array
    covariances: Array
    cross_covariances: Array | None = None


def filtered(stack: Stack, Y: Sequences, threads: int) -> States | list[States]:
    if Y.missing is not None:
        means, covariances = map(Y.shaped, lds_core.filter_frames(stack, Y, True, threads)[1:])
        if Y.form == "list":
            return [States(*each) for each in zip(means, covariances, strict=True)]
        return States(means, covariances)
    means, covariances = lds_core.filter(stack, Y, threads)
    if Y.form == "list":
        return [States(x, covariances[: len(x)]) for x in Y.shaped(means)]
    return States(Y.shaped(means), covariances)


def smoothed(stack: Stack, Y: Sequences, threads: int) -> States | list[States]:
    if Y.missing is not None:
        means, H, cross = map(Y.shaped, _smoothed_frames(stack, Y, threads))
        if Y.form == "list":
            return [States(x, P, lag[1:]) for x, P, lag in zip(means, H, cross, strict=True)]
        return States(means, H, cross[..., 1:, :, :])
    means, by_length = lds_core.smooth(stack, Y, threads)
    if Y.form == "list":
        return [States(x, *by_length[len(x)]) for x in Y.shaped(means)]
    return States(Y.shaped(means), *by_length[Y.longest])


def imputed(stack: Stack, Y: Sequences, threads: int) -> tuple[Array, Array]:
    """Every frame with its gaps filled, and the variance of each value, both (frames, m)."""
    values = Y.frames().astype(float)
    variances = np.zeros_like(values)
    if Y.missing is not None:
        means, H, _ = _smoothed_frames(stack, Y, threads)
        count = max(_BLOCK_VALUES // (stack.m * stack.n), 1)
        for start in range(0, len(values), count):
            rows = slice(start, start + count)
            if (gaps := np.isnan(values[rows])).any():
                expected, spread = _frame_moments(stack, means[rows], H[rows])
                np.copyto(values[rows], expected, where=gaps)
                np.copyto(variances[rows], spread, where=gaps)
    return values, variances


def propagate(stack: Stack, x: Array, P: Array, n_steps: int) -> tuple[Array, Array]:
    """The means and variances of the `n_steps` frames that begin at the state N(x, P)."""
    A, Q, n_steps = stack.A[0], stack.Q[0], check_int(n_steps, "n_steps")
    means, variances = (
        np.empty((*lead, n_steps, stack.m)) for lead in (x.shape[:-1], P.shape[:-2])
    )
    with np.errstate(over="ignore", invalid="ignore"):
        for t in range(n_steps):
            means[..., t, :], variances[..., t, :] = _frame_moments(stack, x, P)
            x, P = x @ A.T, A @ P @ A.T + Q
    if not (np.isfinite(means).all() and np.isfinite(variances).all()):
        raise overflow_error(A, n_steps)
    return means, variances


def forecast_after(stack: Stack, x: Array, P: Array, n_steps: int) -> tuple[Array, Array]:
    """The same for the frames that follow the one whose state is N(x, P)."""
    A = stack.A[0]
    return propagate(stack, x @ A.T, A @ P @ A.T + stack.Q[0], n_steps)


def _frame_moments(stack: Stack, x: Array, P: Array) -> tuple[Array, Array]:
    C = stack.C[0]
    PC = (P.reshape(-1, stack.n) @ C.T).reshape(*P.shape[:-1], stack.m)
    return x @ C.T + stack.mean[0], np.einsum("...ij,ji->...j", PC, C) + stack.r[0]


def _smoothed_frames(stack: Stack, Y: Sequences, threads: int) -> tuple[Array, Array, Array]:
    """Means, covariances and `cov(x[t], x[t-1])` for every frame, without the core's padding."""
    (means, H, cross), n = lds_core.smooth_frames(stack, Y, threads), stack.n
    if not np.isfinite(means.sum() + H.sum()):
        raise overflow_error(stack.A[0], Y.longest)
    return means[:, :n], H[:, :n, :n], cross[:, :n, :n]
