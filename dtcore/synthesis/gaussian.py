"""A linear model's states, driven by Gaussian noise."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice

import numpy as np
from numpy.linalg import matrix_power

from dtcore.lds.stack import square_root
from dtcore.sparse.cost import ridge_inverse, transitions_within
from dtcore.support.checks import Array


class GaussianStates:
    """States with the covariance of those of some clips, which have these `lengths`.

    Regressing on the covariance of all the states, the last included, makes A a contraction in
    that metric. So it is stable, and the noise that restores the covariance exists.
    """

    def __init__(self, states: Array, lengths: Array) -> None:
        self._Z = Z = states - states.mean(0)
        scatter, follows = Z.T @ Z, transitions_within(lengths)
        A = Z[1:][follows].T @ Z[:-1][follows] @ ridge_inverse(scatter, 1e-5 * np.trace(scatter))
        self._A, self._covariance = A, scatter / len(Z)
        self._noise = square_root((scatter - A @ scatter @ A.T) / len(Z))

    def endless(self, rng: np.random.Generator) -> Iterator[Array]:
        z = self._Z[rng.integers(len(self._Z))]
        while True:
            z = self._A @ z + self._noise @ rng.standard_normal(len(z))
            yield z

    def loop(self, n: int, rng: np.random.Generator) -> Iterator[Array]:
        """A path of `n` states, given that the one after them equals the first.

        A free path misses its start by `gap = z[n] - z[0]`. Taking away each state's regression on
        the gap leaves an exact draw of that kind. The path is walked twice, and never held.
        """
        A, S, rehearsal = self._A, self._covariance, self.endless(deepcopy(rng))
        first = next(rehearsal)
        gap = next(islice(rehearsal, n - 1, None)) - first
        across = matrix_power(A, n) @ S  # the covariance of z[n] with z[0]
        pull = np.linalg.lstsq(2 * S - across - across.T, gap, rcond=1e-10)[0]
        from_start = S @ pull
        for t, z in enumerate(islice(self.endless(rng), n)):
            yield z - S @ (pull @ matrix_power(A, n - t)) + from_start
            from_start = A @ from_start
