"""One dynamic texture: inference, sampling, forecasts and its spectrum."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import lds_core
from dtcore.lds.sequences import Sequences, SequencesLike, as_sequences
from dtcore.lds.stack import Stack, square_root
from dtcore.storage import storable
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
    """Gaussian estimates of the state. Covariances depend on a sequence's length alone."""

    means: Array
    covariances: Array
    cross_covariances: Array | None = None


@storable
@dataclass(frozen=True, eq=False, repr=False)
class DynamicTexture:
    """An immutable linear dynamical system with n states and m channels::

        x[1] ~ N(mu, S)    x[t+1] = A x[t] + N(0, Q)    y[t] = C x[t] + mean + N(0, r I)

    `Y` is (N, T, m), one (T, m) sequence, or a list of (T_i, m) sequences.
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
        """The texture in a stack of one that is known to be valid."""
        texture = cls.__new__(cls)
        texture._adopt(stack)
        return texture

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in Stack._fields)

    def __repr__(self) -> str:
        return f"DynamicTexture(n_states={self.n_states}, n_channels={self.n_channels})"

    @property
    def n_states(self) -> int:
        return self.C.shape[1]

    @property
    def n_channels(self) -> int:
        return self.C.shape[0]

    @property
    def stack(self) -> Stack:
        return Stack(*(np.asarray(getattr(self, name))[None] for name in Stack._fields))

    def log_likelihood(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array | float:
        """The log-density of each sequence, (N,); a float for one sequence."""
        Y, threads = as_sequences(Y, self.n_channels), thread_count(n_jobs)
        scores = lds_core.Plans(self.stack, Y.lengths, threads).score(Y, None, False, threads)
        return float(scores[0, 0]) if Y.form == "one" else scores[:, 0]

    def filter(self, Y: SequencesLike, *, n_jobs: int | None = None) -> States | list[States]:
        """`States` given the frames so far; a list of them for a list of sequences."""
        Y = self._for_states(Y)
        means, covariances = lds_core.filter(self.stack, Y, thread_count(n_jobs))
        if Y.form == "list":
            return [States(x, covariances[: len(x)]) for x in Y.shaped(means)]
        return States(Y.shaped(means), covariances)

    def smooth(self, Y: SequencesLike, *, n_jobs: int | None = None) -> States | list[States]:
        """`States` given all the frames; a list of them for a list of sequences."""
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
        """Random sequences, (n_sequences, n_frames, m); one (n_frames, m) sequence by default."""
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
        """Means (N, n_steps, m) and variances (n_steps, m) of the frames that follow `Y`.

        One sequence drops N. A list of sequences gives two lists.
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
        """Power spectral density summed over channels, at frequencies in the units of `fps`.

        It is two-sided: for a stable texture, its integral from -fps/2 to fps/2 is the variance.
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
