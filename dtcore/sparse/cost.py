"""AVDL's cost as a function of the dictionary, and its gradient. Frames and atoms are rows.

With X the elastic-net codes of the centred frames Y, R = Y - X D and E = X1 - X0 A',

    F = |E|^2 / 2 + gamma |A|^2 / 2 + mu |R|^2 / 2.

On frame i's support L the codes solve K x = D[L] y - l1 sign(x), with K = D[L] D[L]' + l2 I. That
makes R D' = l1 sign(X) + l2 X there, and differentiating it carries a change in D to the codes:

    G = dF/dX = [0; E] - [E A; 0] - mu (l1 sign(X) + l2 X)
    B[i, L] = K^-1 G[i, L], and zero elsewhere
    dF/dD = (B - mu X)' R - X' B D

No one mu suits every clip. The paper's eq. 2 bounds the reconstruction error instead, and so may
the last term here, by rising steeply in e_y = sum |R[i]| about a given `allowance` e:

    (e^2 / T) (e_y / e)^p / p

Its gradient is that of the plain term, with a weight mu[i] = (e / T) (e_y / e)^(p-1) / |R[i]| for
each frame. That is about 1 at the allowance, and 3 at 4% above it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from dtcore._native import sparse_core
from dtcore.support.checks import Array

_BARRIER_POWER = 30  # p above
_FEW_ATOMS = 32  # with no more, a dense product is quicker than one that skips the zeros


@dataclass(frozen=True)
class Problem:
    """Centred frames and the weights of the cost."""

    Y: Array  # (T, m): the clips end to end
    follows: Array  # (T - 1,): whether frame t + 1 belongs to the clip of frame t
    l1: float
    l2: float
    gamma: float
    mu: float = 0.0
    allowance: float = 0.0  # the bound e on e_y; if positive, it takes the place of mu
    threads: int = 1

    def product(self, X: Array, M: Array, transposed: bool = False) -> Array:
        """`X @ M`, or `X.T @ M`, for an X that is mostly zero."""
        if X.shape[1] <= _FEW_ATOMS:
            return (X.T if transposed else X) @ M
        return sparse_core.sparse_product(X, transposed, M, self.threads)


def transitions_within(lengths: "list[int] | Array") -> Array:
    """For clips laid end to end, whether each frame but the first follows the one before it."""
    return np.diff(np.repeat(np.arange(len(lengths)), lengths)) == 0


class Iterate:
    """A dictionary D with its codes X. What else the cost needs is computed on first use.

    `start` holds the codes under a similar dictionary. `A` is by default the best one for X.
    """

    def __init__(
        self, problem: Problem, D: Array, start: Array | None = None, A: Array | None = None
    ) -> None:
        self.problem, self.D, self._given_A = problem, D, A
        self._coder = sparse_core.Dictionary(D, problem.l2, problem.threads)
        self.X = self._coder.encode(problem.Y, problem.l1, start, problem.threads)

    @cached_property
    def R(self) -> Array:
        explained = self.problem.product(self.X, self.D)
        return np.subtract(self.problem.Y, explained, out=explained)

    @cached_property
    def _X0(self) -> Array:
        return self.X[:-1] * self.problem.follows[:, None]

    @cached_property
    def A(self) -> Array:
        if self._given_A is not None:
            return self._given_A
        gram = self.problem.product(self._X0, self._X0, transposed=True)
        cross = self.problem.product(self.X[1:], self._X0, transposed=True)
        return self.problem.product(cross, ridge_inverse(gram, self.problem.gamma))

    @cached_property
    def _At(self) -> Array:
        return np.ascontiguousarray(self.A.T)

    @cached_property
    def E(self) -> Array:
        """(T - 1, k), with rows of zeros between clips."""
        E = self.X[1:] - self.problem.product(self._X0, self._At)
        E[~self.problem.follows] = 0
        return E

    @cached_property
    def _residual_norms(self) -> Array:
        return np.sqrt(np.vecdot(self.R, self.R))

    @cached_property
    def _data_term(self) -> tuple[float, Array | float]:
        """The value of the reconstruction term, and the weight mu that its gradient uses."""
        e, mu, norms = self.problem.allowance, self.problem.mu, self._residual_norms
        if not e > 0:
            return mu * float(norms @ norms) / 2, mu
        slope = e / len(norms) * min(self.e_y / e, 1e3) ** (_BARRIER_POWER - 1)
        return slope * self.e_y / _BARRIER_POWER, slope / np.where(norms, norms, np.inf)[:, None]

    @cached_property
    def cost(self) -> float:
        dynamics = np.linalg.norm(self.E) ** 2 + self.problem.gamma * np.linalg.norm(self.A) ** 2
        return float(dynamics) / 2 + self._data_term[0]

    @property
    def e_y(self) -> float:
        """The paper's reconstruction error: the sum of |y - x D| over the frames."""
        return float(self._residual_norms.sum())

    @property
    def e_x(self) -> float:
        """The paper's transition error: the sum of |x[t+1] - A x[t]|."""
        return float(np.sqrt(np.vecdot(self.E, self.E)).sum())

    def gradient(self) -> Array:
        """dF/dD, projected onto the tangent space of the spheres."""
        problem, X, mu = self.problem, self.X, self._data_term[1]
        weighted = mu * X
        G = np.copysign(mu * problem.l1, X)  # this is -G; only the supports are read
        G += problem.l2 * weighted
        G[1:] -= self.E
        G[:-1] += sparse_core.sampled_product(X[:-1], self.E, self._At, problem.threads)
        B = self._coder.solve(X, np.negative(G, out=G), problem.threads)
        gradient = problem.product(B - weighted, self.R, transposed=True)
        if len(self.D) ** 2 < 8 * np.count_nonzero(X):  # X' B D, in the order that is less work
            gradient -= problem.product(X, B, transposed=True) @ self.D
        else:
            gradient -= problem.product(X, problem.product(B, self.D), transposed=True)
        return tangent(self.D, gradient)

    def transition_gradient(self) -> Array:
        """dF/dA, which is zero at the best A."""
        return self.problem.gamma * self.A - self.problem.product(self._X0, self.E, True).T


def tangent(D: Array, H: Array) -> Array:
    """Each row of H less its component along that atom (the paper's eq. 13)."""
    return H - np.vecdot(D, H)[:, None] * D


def unit_rows(D: Array) -> Array:
    """Each row scaled to unit norm: the retraction onto the spheres (eq. 18)."""
    return D / np.sqrt(np.vecdot(D, D))[:, None]


def ridge_inverse(gram: Array, ridge: float | Array) -> Array:
    """`(gram + diag(ridge))^-1`. The ridge is at least enough to make that well defined."""
    least = 1e-10 * np.trace(gram) or 1.0
    regular = gram + np.diag(np.maximum(ridge, np.full(len(gram), least)))
    factor = linalg.cholesky(regular.T, lower=True, overwrite_a=True, check_finite=False)
    half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
    half.flat[:: len(half) + 1] /= 2
    return half + half.T
