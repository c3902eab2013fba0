"""Subspace identification: starts for EM that look at many frames at once.

Principal components of single frames miss whatever needs time to show, such as the phase of a sine
in one channel. Here the state is the part of the last h frames that best predicts the next h, by
canonical correlation analysis, and regressions on it give the parameters. No one horizon h suits
all data, so there is a start for each of several, and one from principal components.
"""

from typing import NamedTuple

import numpy as np

from dtcore.lds.em_settings import SERIES_SETTINGS
from dtcore.lds.least_squares import least_squares, principal_components, with_more_states
from dtcore.lds.sequences import Sequences, as_sequences
from dtcore.lds.stack import Stack, floor_eigenvalues
from dtcore.support.checks import Array

_RIDGE = 1e-10  # beside unit variances, so that channels that repeat each other can be whitened


class _Canonical(NamedTuple):
    """Covariances of canonical states, which have unit variance, the most predictive first."""

    lag: Array  # of the next state with this one
    after: Array  # of the next state
    C: Array  # of the frame with the state
    variances: Array  # of the channels
    mean: Array  # of the frames


class Starts:
    """Starts of any size for complete sequences whose channels have about unit variance."""

    def __init__(self, Y: Sequences, floor: float, rng: np.random.Generator) -> None:
        self._Y, self._floor, self._rng = Y, floor, rng
        frames = lagged = Y.frames()
        if Y.m > SERIES_SETTINGS.lagged_channels:
            lagged = principal_components(frames, SERIES_SETTINGS.lagged_channels)[2]
        left = np.repeat(np.cumsum(Y.lengths), Y.lengths) - np.arange(len(frames))
        self._canonical = [
            _canonical(frames, lagged, np.flatnonzero(left >= 2 * h), h)
            for h in _horizons(Y.lengths, lagged.shape[1])
        ]

    def of_size(self, n: int) -> list[Stack]:
        """The texture of n principal components, and then if possible one for each horizon."""
        plain = least_squares(self._Y, n, self._floor, self._rng)[0]
        # A horizon with too few states of its own is of use only if there is no longer one.
        usable = [each for each in self._canonical if len(each.lag) >= n] or self._canonical[:1]
        lagged = [self._regress(each, n) for each in usable]
        return [plain, Stack.join(lagged)] if lagged else [plain]

    def random_walks(self, n: int) -> Stack:
        """A texture of n - 1 principal components that each walk, and one state for their drift."""
        plain = least_squares(self._Y, n - 1, self._floor, self._rng)[0]
        to_state = np.linalg.pinv(plain.C[0]).T
        steps = np.concatenate([np.diff(y, axis=0) for y in self._Y.arrays()])
        steps, walks = steps @ to_state, plain.resized(n)
        A, _, Q, _, mu, S, _ = (part[0] for part in walks)
        A[:], A[:-1, -1] = np.eye(n), steps.mean(axis=0)
        Q[:-1, :-1] = steps.T @ steps / len(steps)
        mu[-1], S[-1, -1], Q[-1, -1] = 1, 1, 1 / self._Y.longest
        return walks

    def _regress(self, found: _Canonical, n: int) -> Stack:
        rank = min(n, len(found.lag))
        A, C = found.lag[:rank, :rank], found.C[:, :rank]
        Q = found.after[:rank, :rank] - A @ A.T
        # The regression's noise has no more directions than channels, and EM would add none.
        Q = floor_eigenvalues(Q + SERIES_SETTINGS.noise_spread * np.diag(Q.diagonal()), self._floor)
        errors = SERIES_SETTINGS.noise_share * (found.variances - np.sum(C**2, axis=1))
        parts = (A, C, Q, np.maximum(errors, self._floor), np.zeros(rank), np.eye(rank), found.mean)
        return with_more_states(Stack(*(part[None] for part in parts)), n, self._rng)


def roughly_filled(arrays: list[Array]) -> Sequences:
    """Sequences of zero mean and unit variance, with gaps filled in place, for a start.

    A channel that changes slowly is interpolated. Any other gets its mean, which only adds noise,
    where interpolation would put a false shape on its spectrum.
    """
    slow = mean_squares(np.concatenate([np.diff(y, axis=0) for y in arrays])) < 1
    for y in arrays:
        for j in np.flatnonzero(np.isnan(y).any(axis=0)):
            gaps, t = np.isnan(y[:, j]), np.arange(len(y))
            known = slow[j] and not gaps.all()
            y[gaps, j] = np.interp(t[gaps], t[~gaps], y[~gaps, j]) if known else 0
    return as_sequences(arrays)


def mean_squares(values: Array) -> Array:
    """The mean square of each column, leaving out NaN; 0 if that leaves nothing."""
    return np.nansum(values**2, axis=0) / np.maximum(np.sum(~np.isnan(values), axis=0), 1)


def _horizons(lengths: Array, channels: int) -> list[int]:
    """The longest horizon that leaves enough windows for its regression, then shorter ones."""
    h = np.arange(1, SERIES_SETTINGS.lagged_values // max(channels, 1) + 1)
    windows = np.maximum(lengths[:, None] - 2 * h + 1, 0).sum(axis=0)
    enough = np.maximum(SERIES_SETTINGS.windows_per_value * h * channels, lengths.sum() / 3)
    horizons = [int(h[windows >= enough].max(initial=0)) if channels else 0]
    while horizons[-1] > 2:
        horizons.append(round(horizons[-1] / SERIES_SETTINGS.horizon_ratio))
    return horizons if horizons[0] else []


def _canonical(frames: Array, lagged: Array, starts: Array, h: int) -> _Canonical:
    """From the windows of 2 h frames that begin at `starts`."""
    k, count = lagged.shape[1], len(starts)
    windows = lagged[starts[:, None] + np.arange(2 * h)].reshape(count, -1)
    windows -= windows.mean(axis=0)
    gram = windows.T @ windows / count
    past, later, future = slice(0, h * k), slice(k, (h + 1) * k), slice(h * k, None)
    ridge = _RIDGE * max(gram.diagonal().max(), 1) * np.eye(h * k)
    white_past, white_future = (
        np.linalg.inv(np.linalg.cholesky(gram[part, part] + ridge)) for part in (past, future)
    )
    correlation = white_future @ gram[future, past] @ white_past.T
    to_state = np.linalg.eigh(correlation.T @ correlation)[1][:, ::-1].T @ white_past
    present = frames[starts + h]
    return _Canonical(
        lag=to_state @ gram[later, past] @ to_state.T,
        after=to_state @ gram[later, later] @ to_state.T,
        C=(present.T @ windows[:, past] / count) @ to_state.T,
        variances=present.var(axis=0),
        mean=present.mean(axis=0),
    )
