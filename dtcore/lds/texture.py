"""One dynamic texture: inference, sampling, forecasts and its spectrum."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import lds_core
from dtcore.lds.sequences import Sequences, SequencesLike, as_sequences
from dtcore.lds.stack import Stack, square_root
from dtcore.support.checks import (
    Array,
    Seed,
    as_generator,
    check_float,
    check_int,
    check_real_array,
)
from dtcore.support.resources import require_memory, thread_count


@dataclass(frozen=True, eq=False)
class States:
    """Gaussian estimates of the hidden state, from `DynamicTexture.filter` or `smooth`.

    The covariances depend on a sequence's length alone, so all N sequences share them.

    Parameters
    ----------
    means : ndarray of shape (N, T, n) or (T, n)
        The mean of the state at each frame. For one sequence there is no axis N.
    covariances : ndarray of shape (T, n, n)
        The covariance of the state at each frame.
    cross_covariances : ndarray of shape (T - 1, n, n) or None, default=None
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


@dataclass(frozen=True, eq=False, repr=False)
class DynamicTexture:
    """An immutable linear dynamical system with n states and m channels.

    The model is::

        x[1] ~ N(mu, S)    x[t+1] = A x[t] + N(0, Q)    y[t] = C x[t] + mean + N(0, r I)

    Use `fit_texture` to learn one from data.

    Parameters
    ----------
    A : array-like of shape (n, n)
        The transition matrix. It may be singular or unstable.
    C : array-like of shape (m, n)
        The observation matrix.
    Q : array-like of shape (n, n)
        The covariance of the state noise, symmetric and positive semidefinite.
    r : float
        The variance of each channel's observation noise, in squared data units. It is positive.
    mu : array-like of shape (n,)
        The mean of the first state.
    S : array-like of shape (n, n)
        The covariance of the first state, symmetric and positive semidefinite.
    mean : array-like of shape (m,)
        The offset of the observations, in the data's units.

    Attributes
    ----------
    A, C, Q, mu, S, mean : ndarray
        Read-only float64 copies of the parameters.
    r : float
        The variance of the observation noise.

    Examples
    --------
    >>> from dtcore import DynamicTexture
    >>> texture = DynamicTexture(
    ...     A=[[0.9]], C=[[1], [2]], Q=[[1]], r=0.1, mu=[0], S=[[1]], mean=[0, 0]
    ... )
    >>> texture
    DynamicTexture(n_states=1, n_channels=2)
    >>> Y = texture.sample(50, n_sequences=3, random_state=0)
    >>> texture.log_likelihood(Y).shape
    (3,)
    """

    A: Array
    C: Array
    Q: Array
    r: float
    mu: Array
    S: Array
    mean: Array

    def __post_init__(self) -> None:
        given = (np.asanyarray(getattr(self, name))[None] for name in Stack._fields)
        self._adopt(Stack(*given).checked())

    def _adopt(self, stack: Stack) -> None:
        parts = {name: part[0] for name, part in stack.frozen()._asdict().items()}
        vars(self).update(parts, r=float(stack.r[0]))

    @classmethod
    def from_stack(cls, stack: Stack) -> Self:
        """Wrap parameters that are known to be valid, without checking or copying them.

        Parameters
        ----------
        stack : dtcore.lds.stack.Stack
            The float64 parameters of one texture. Its arrays become read-only.

        Returns
        -------
        DynamicTexture
            The texture with those parameters.
        """
        texture = cls.__new__(cls)
        texture._adopt(stack)
        return texture

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in Stack._fields)

    def describe(self) -> dict[str, Any]:
        """Give the facts about this model that `dtcore info` shows, as a dict."""
        return {"states": self.n_states, "channels": self.n_channels}

    def __repr__(self) -> str:
        return f"DynamicTexture(n_states={self.n_states}, n_channels={self.n_channels})"

    @property
    def n_states(self) -> int:
        """The dimension n of the hidden state."""
        return self.C.shape[1]

    @property
    def n_channels(self) -> int:
        """The number m of values in a frame."""
        return self.C.shape[0]

    @property
    def stack(self) -> Stack:
        """The parameters with a leading axis of length 1, as the C++ core reads them."""
        return Stack(*(np.asarray(getattr(self, name))[None] for name in Stack._fields))

    def log_likelihood(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array | float:
        """Compute the log-density of each sequence.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        ndarray of shape (N,), or float
            Log-densities in nats; a float for one (T, m) sequence.
        """
        Y, threads = as_sequences(Y, self.n_channels), thread_count(n_jobs)
        scores = lds_core.Plans(self.stack, Y.lengths, threads).score(Y, None, False, threads)
        return float(scores[0, 0]) if Y.form == "one" else scores[:, 0]

    def filter(self, Y: SequencesLike, *, n_jobs: int | None = None) -> States | list[States]:
        """Estimate each state from the frames up to and including its own, by the Kalman filter.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        States or list of States
            The filtered means and covariances; a list for a list of sequences.
        """
        Y = self._for_states(Y)
        means, covariances = lds_core.filter(self.stack, Y, thread_count(n_jobs))
        if Y.form == "list":
            return [States(x, covariances[: len(x)]) for x in Y.shaped(means)]
        return States(Y.shaped(means), covariances)

    def smooth(self, Y: SequencesLike, *, n_jobs: int | None = None) -> States | list[States]:
        """Estimate each state from all the frames of its sequence, by the Kalman smoother.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        States or list of States
            The smoothed means, covariances and cross-covariances; a list for a list of sequences.
        """
        Y = self._for_states(Y)
        means, by_length = lds_core.smooth(self.stack, Y, thread_count(n_jobs))
        if Y.form == "list":
            return [States(x, *by_length[len(x)]) for x in Y.shaped(means)]
        return States(Y.shaped(means), *by_length[Y.longest])

    def _for_states(self, Y: SequencesLike) -> Sequences:
        Y, n = as_sequences(Y, self.n_channels), self.n_states
        size = 8.0 * n * (Y.lengths.sum() + 2.0 * n * np.unique(Y.lengths).sum())
        require_memory(size, "Estimating the states", "pass fewer or shorter sequences")
        return Y

    def sample(
        self, n_frames: int, n_sequences: int | None = None, random_state: Seed = None
    ) -> Array:
        """Draw random sequences from the model.

        Parameters
        ----------
        n_frames : int
            The length of each sequence.
        n_sequences : int or None, default=None
            The number of sequences. By default there is one, and the result has no axis for it.
        random_state : int, Generator, RandomState or None, default=None
            The seed. Pass an int for the same result on every call.

        Returns
        -------
        ndarray of shape (n_sequences, n_frames, m) or (n_frames, m)
            The sequences, in float64, with their observation noise.
        """
        T = check_int(n_frames, "n_frames")
        N = 1 if n_sequences is None else check_int(n_sequences, "n_sequences")
        size = 16.0 * N * T * sum(self.C.shape)
        require_memory(size, "Sampling", "lower n_frames or n_sequences")
        rng = as_generator(random_state)
        x = rng.standard_normal((T, N, self.n_states))
        x[0] = self.mu + x[0] @ square_root(self.S).T
        x[1:] = x[1:] @ square_root(self.Q).T
        for t in range(1, T):
            x[t] += x[t - 1] @ self.A.T
        Y = rng.normal(self.mean, np.sqrt(self.r), (N, T, self.n_channels))
        Y += x.transpose(1, 0, 2) @ self.C.T
        return Y[0] if n_sequences is None else Y

    def forecast(
        self, Y: SequencesLike, n_steps: int, *, n_jobs: int | None = None
    ) -> tuple[Array, Array] | tuple[list[Array], list[Array]]:
        """Predict the frames that follow each sequence.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_steps : int
            The number of frames to predict.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        means : ndarray of shape (N, n_steps, m) or (n_steps, m), or list of ndarray
            The predicted frames. One sequence has no axis N, and a list of sequences gives a list.
        variances : ndarray of shape (n_steps, m), or list of ndarray
            The variance of each prediction, observation noise included. Sequences of one length
            share it; a list of sequences gives a list.
        """
        n_steps = check_int(n_steps, "n_steps")
        states = self.filter(Y, n_jobs=n_jobs)
        if isinstance(states, States):
            return self._propagate(states, n_steps)
        means, variances = zip(*(self._propagate(each, n_steps) for each in states), strict=True)
        return list(means), list(variances)

    def _propagate(self, states: States, n_steps: int) -> tuple[Array, Array]:
        x, P = states.means[..., -1, :], states.covariances[-1]
        size = 16.0 * n_steps * self.n_channels * (x.size / self.n_states + 1)
        require_memory(size, "The forecast", "lower n_steps")
        means, variances = [], []
        for _ in range(n_steps):
            x, P = x @ self.A.T, self.A @ P @ self.A.T + self.Q
            means.append(x @ self.C.T + self.mean)
            variances.append(np.sum(self.C @ P * self.C, axis=1) + self.r)
        return np.stack(means, axis=-2), np.array(variances)

    def spectrum(self, frequencies: ArrayLike, fps: float = 1.0) -> Array:
        """Compute the power spectral density, summed over the channels.

        It is two-sided: for a stable texture, its integral from -fps/2 to fps/2 is the variance.

        Parameters
        ----------
        frequencies : array-like
            Frequencies in the units of `fps`, of any shape.
        fps : float, default=1.0
            The sampling rate. With the default, frequencies are in cycles per frame.

        Returns
        -------
        ndarray
            The density in squared data units per unit of frequency, shaped like `frequencies`.
        """
        fps = check_float(fps, "fps", positive=True)
        cycles = check_real_array(frequencies, "frequencies").astype(np.float64) / fps
        # z lies just outside the unit circle, so a pole on it gives a huge value and no error.
        z = (1 + 1e-14) * np.exp(2j * np.pi * cycles.reshape(-1, 1, 1))
        B, G, power = np.linalg.qr(self.C, mode="r"), square_root(self.Q), []
        for block in np.array_split(z, 1 + z.size * self.n_states**2 // 2**20):
            response = B @ np.linalg.solve(block * np.eye(self.n_states) - self.A, G)
            power.append(np.sum(np.abs(response) ** 2, axis=(1, 2)))
        return (np.concatenate(power) + self.n_channels * self.r).reshape(cycles.shape) / fps
