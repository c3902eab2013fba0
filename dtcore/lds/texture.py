"""One dynamic texture: inference, sampling, forecasts and its spectrum."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import lds_core
from dtcore.lds.modes import Modes, modes_of, overflow_error
from dtcore.lds.online import OnlineFilter
from dtcore.lds.sequences import Sequences, SequencesLike, as_sequences
from dtcore.lds.stack import Stack, square_root
from dtcore.lds.states import States, filtered, forecast_after, imputed, smoothed
from dtcore.lds.tables import Names, checked_names, is_table, like_table
from dtcore.support.checks import (
    Array,
    Seed,
    as_generator,
    check_float,
    check_int,
    check_real_array,
)
from dtcore.support.resources import thread_count


@dataclass(frozen=True, eq=False, repr=False)
class DynamicTexture:
    """An immutable linear dynamical system with n states and m channels.

    The model is::

        x[1] ~ N(mu, S)    x[t+1] = A x[t] + N(0, Q)    y[t] = C x[t] + mean + N(0, diag(r))

    Use `fit_texture` to learn one from data. In the data that any method takes, NaN or a masked
    value is missing, and a pandas table is one sequence with a row for each frame.

    Parameters
    ----------
    A : array-like of shape (n, n)
        The transition matrix. It may be singular or unstable.
    C : array-like of shape (m, n)
        The observation matrix.
    Q : array-like of shape (n, n)
        The covariance of the state noise, symmetric and positive semidefinite.
    r : float or array-like of shape (m,)
        The variance of the observation noise, for all channels or for each, in squared data units.
        It is positive.
    mu : array-like of shape (n,)
        The mean of the first state.
    S : array-like of shape (n, n)
        The covariance of the first state, symmetric and positive semidefinite.
    mean : array-like of shape (m,)
        The offset of the observations, in the data's units.
    channel_names : sequence of str or None, default=None
        The names by which the columns of a table are matched. A fit to a table sets them.
    tried : dict of int to float, or None, default=None
        If `fit_texture` chose the number of states, the held-out log-likelihood of each number that
        it tried, in nats per value.

    Attributes
    ----------
    A, C, Q, mu, S, mean : ndarray
        Read-only float64 copies of the parameters.
    r : float or ndarray
        The variance of the observation noise.
    channel_names, tried
        As above.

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
    r: float | Array
    mu: Array
    S: Array
    mean: Array
    channel_names: Names = None
    tried: dict[int, float] | None = None

    def __post_init__(self) -> None:
        given = (np.asanyarray(getattr(self, name))[None] for name in Stack._fields)
        stack = Stack(*given).checked()
        self._adopt(stack, checked_names(self.channel_names, stack.m), self.tried)

    def _adopt(self, stack: Stack, names: Names, tried: dict[int, float] | None) -> None:
        parts = {name: part[0] for name, part in stack.frozen()._asdict().items()}
        r = stack.r[0] if stack.has_channel_noise else float(stack.r[0])
        vars(self).update(parts, r=r, channel_names=names, tried=tried)

    @classmethod
    def from_stack(
        cls, stack: Stack, channel_names: Names = None, tried: dict[int, float] | None = None
    ) -> Self:
        """Wrap parameters that are known to be valid, without checking or copying them.

        Parameters
        ----------
        stack : dtcore.lds.stack.Stack
            The float64 parameters of one texture. Its arrays become read-only.
        channel_names : tuple of str or None, default=None
            The name of each channel.
        tried : dict of int to float, or None, default=None
            The held-out score of each number of states that was tried.

        Returns
        -------
        DynamicTexture
            The texture with those parameters.
        """
        texture = cls.__new__(cls)
        texture._adopt(stack, channel_names, tried)
        return texture

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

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
        Y, threads = self._view(Y), thread_count(n_jobs)
        scores = lds_core.Plans(self.stack, Y.complete_lengths, threads).score(
            Y, None, False, threads
        )
        return float(scores[0, 0]) if Y.form == "one" else scores[:, 0]

    def frame_log_likelihood(
        self, Y: SequencesLike, *, n_jobs: int | None = None
    ) -> Array | list[Array]:
        """Compute the log-density of each frame given those before it. Low values are surprises.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        ndarray of shape (N, T) or (T,), or list of ndarray
            Log-densities in nats, which sum to `log_likelihood`. Missing values add nothing.
        """
        Y = self._view(Y)
        stored = Y if Y.form else as_sequences(Y.arrays())
        return Y.shaped(lds_core.filter_frames(self.stack, stored, False, thread_count(n_jobs))[0])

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
        return filtered(self.stack, self._view(Y), thread_count(n_jobs))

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
        return smoothed(self.stack, self._view(Y), thread_count(n_jobs))

    def impute(
        self, Y: SequencesLike, *, n_jobs: int | None = None
    ) -> tuple[Array, Array] | tuple[list[Array], list[Array]]:
        """Fill each gap with its expected value, given the rest of its sequence.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        filled : ndarray shaped like Y, or list of ndarray
            A float64 copy of Y without gaps. A table gives a table of the model's channels.
        variances : ndarray shaped like Y, or list of ndarray
            The variance of each filled value, observation noise included, and 0 for the others.
        """

        def labelled(values: Any, given: Any) -> Any:
            return like_table(values, given, view.names) if is_table(given) else values

        view = self._view(Y)
        parts = map(view.shaped, imputed(self.stack, view, thread_count(n_jobs)))
        given: Any = Y
        filled, variances = (
            list(map(labelled, part, given)) if view.form == "list" else labelled(part, given)
            for part in parts
        )
        return filled, variances

    def online(self) -> OnlineFilter:
        """Start a Kalman filter that takes live data one frame at a time.

        Returns
        -------
        OnlineFilter
            A filter that has seen no frame yet.
        """
        return OnlineFilter(self.stack, self.channel_names)

    def _view(self, Y: SequencesLike) -> Sequences:
        return as_sequences(Y, self.n_channels, self.channel_names)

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
        rng = as_generator(random_state)
        x = rng.standard_normal((T, N, self.n_states))
        x[0] = self.mu + x[0] @ square_root(self.S).T
        x[1:] = x[1:] @ square_root(self.Q).T
        Y = rng.normal(self.mean, np.sqrt(self.r), (N, T, self.n_channels))
        with np.errstate(over="ignore", invalid="ignore"):
            for t in range(1, T):
                x[t] += x[t - 1] @ self.A.T
            Y += x.transpose(1, 0, 2) @ self.C.T
        if not np.isfinite(Y[:, -1]).all():
            raise overflow_error(self.A, T)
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
        variances : ndarray of shape (n_steps, m) or (N, n_steps, m), or list of ndarray
            The variance of each prediction, observation noise included. Sequences of one length
            share it unless there are gaps; a list of sequences gives a list.
        """
        n_steps = check_int(n_steps, "n_steps")
        states = self.filter(Y, n_jobs=n_jobs)
        if isinstance(states, States):
            return self._propagate(states, n_steps)
        means, variances = zip(*(self._propagate(each, n_steps) for each in states), strict=True)
        return list(means), list(variances)

    def _propagate(self, states: States, n_steps: int) -> tuple[Array, Array]:
        x, P = states.means[..., -1, :], states.covariances[..., -1, :, :]
        return forecast_after(self.stack, x, P, n_steps)

    def modes(self, fps: float = 1.0) -> Modes:
        """Find the frequency, damping, power and shape of each mode of the transition.

        Parameters
        ----------
        fps : float, default=1.0
            The sampling rate. With the default, frequencies are in cycles per frame.

        Returns
        -------
        Modes
            The modes, the strongest first.
        """
        return modes_of(self.stack, check_float(fps, "fps", positive=True))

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
        noise = np.mean(self.r) * self.n_channels
        return (np.concatenate(power) + noise).reshape(cycles.shape) / fps
