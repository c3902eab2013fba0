"""Random textures, and references for them that share no algebra with the core."""

from dataclasses import replace

import mpmath
import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from dtcore import DynamicTexture

seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)


def covariance(rng, n, rank=None):
    G = rng.standard_normal((n, n + 2 if rank is None else rank))
    return G @ G.T / (n + 2)


def random_texture(rng, n, m, radius=0.9, **given):
    A = rng.standard_normal((n, n))
    parts = {
        "A": A * radius / np.abs(np.linalg.eigvals(A)).max(),
        "C": rng.standard_normal((m, n)),
        "Q": covariance(rng, n),
        "r": rng.uniform(0.2, 1),
        "mu": rng.standard_normal(n),
        "S": covariance(rng, n),
        "mean": rng.standard_normal(m),
    }
    return DynamicTexture(**parts | given)


def with_channel_noise(d, rng):
    return replace(d, r=10 ** rng.uniform(-1.5, 1, d.n_channels))


def rebased(d, rng):
    """The same distribution in another state basis."""
    G = np.linalg.qr(rng.standard_normal(d.A.shape))[0] * rng.uniform(0.3, 3, d.n_states)
    back = np.linalg.inv(G)
    return DynamicTexture(
        G @ d.A @ back, d.C @ back, G @ d.Q @ G.T, d.r, G @ d.mu, G @ d.S @ G.T, d.mean
    )


def assert_close(actual, expected, relative=1e-9):
    """Agreement relative to the largest entry."""
    scale = np.abs(expected).max(initial=0)
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=relative * scale)


class Dense:
    """The joint Gaussian of all the states and all the frames of a sequence, stacked."""

    def __init__(self, d, T, seen=None):
        """`seen`, (T, m), marks the values that are not missing."""
        self.d, self.T, self.n = d, T, d.n_states
        powers = [np.linalg.matrix_power(d.A, t) for t in range(T)]
        drive = np.block([[powers[t - s] * (s <= t) for s in range(T)] for t in range(T)])
        noise = np.kron(np.eye(T), d.Q)
        noise[: self.n, : self.n] = d.S
        C, P = np.kron(np.eye(T), d.C), drive @ noise @ drive.T
        self.x = drive[:, : self.n] @ d.mu
        self.y = C @ self.x + np.tile(d.mean, T)
        self.V = C @ P @ C.T + np.diag(np.resize(d.r, len(C)))
        self.seen = seen = np.ones(len(C), bool) if seen is None else seen.ravel()
        self.V_seen, self.gain = self.V[np.ix_(seen, seen)], np.zeros((len(P), len(C)))
        self.gain[:, seen] = np.linalg.solve(self.V_seen, C[seen] @ P).T
        self.H = P - self.gain @ C @ P

    def score(self, y, covariance=None):
        """The expected log-density of a sequence with this mean and covariance."""
        e = (y.ravel() - self.y)[self.seen]
        moment = np.outer(e, e) + (0 if covariance is None else covariance)
        quadratic = np.trace(np.linalg.solve(self.V_seen, moment))
        return -0.5 * (quadratic + np.linalg.slogdet(2 * np.pi * self.V_seen)[1])

    def means(self, y):
        return (self.x + self.gain @ np.nan_to_num(y.ravel() - self.y)).reshape(self.T, self.n)

    def blocks(self, X, lag=0):
        """The blocks (t + lag, t) of a matrix of T by T blocks."""
        X = X.reshape(self.T, len(X) // self.T, self.T, -1)
        return X[np.arange(lag, self.T), :, np.arange(self.T - lag)]

    def statistics(self, y, covariance=None):
        covariance = np.zeros_like(self.V) if covariance is None else covariance
        x, y = self.means(y), np.nan_to_num(y.reshape(self.T, -1) - self.d.mean)
        xx = np.outer(x, x) + self.H + self.gain @ covariance @ self.gain.T
        own = self.blocks(xx)
        return {
            "sequences": 1,
            "frames": self.T,
            "yy": np.sum(y**2) + np.trace(covariance),
            "channel_yy": np.sum(y**2 + covariance.diagonal().reshape(y.shape), axis=0),
            "y": y.sum(0),
            "x": x.sum(0),
            "x_first": x[0],
            "x_last": x[-1],
            "yx": self.blocks(np.outer(y, x) + covariance @ self.gain.T).sum(0),
            "xx": own.sum(0),
            "xx_first": own[0],
            "xx_last": own[-1],
            "lag": self.blocks(xx, 1).sum(0),
        }


@mpmath.workdps(100)
def precise(d, Y):
    """Log-likelihood, smoothed means and covariances by the textbook filter and the
    Bryson-Frazier smoother, with 100 digits."""
    exact = np.vectorize(mpmath.mpf, otypes=[object])
    A, C, Q, x, P, mean = map(exact, (d.A, d.C, d.Q, d.mu, d.S, d.mean))
    total, steps = 0, []
    for y in exact(np.asarray(Y, float)):
        V = mpmath.matrix((C @ P @ C.T + d.r * np.eye(len(C))).tolist())
        inverse, e = np.array((V**-1).tolist()), y - mean - C @ x
        total -= (e @ inverse @ e + mpmath.log(mpmath.det(2 * mpmath.pi * V))) / 2
        gain = A @ P @ C.T @ inverse
        steps.append((x, P, C.T @ inverse @ e, C.T @ inverse @ C, L := A - gain @ C))
        x, P = A @ x + gain @ e, A @ P @ L.T + Q
    pull, stiffness, means, covariances = 0 * x, 0 * P, [], []
    for x, P, score, information, L in reversed(steps):
        pull, stiffness = score + L.T @ pull, information + L.T @ stiffness @ L
        means.append(x + P @ pull)
        covariances.append(P - P @ stiffness @ P)
    return float(total), np.array(means[::-1], float), np.array(covariances[::-1], float)


def nasty_texture(rng):
    """Any mix of tiny noise, singular or graded covariances, instability and dependent columns."""
    n, m = rng.integers(1, 13), rng.choice([1, 2, 5, 12, 25, 49])

    def ill_conditioned():
        grades = 10 ** rng.uniform(-rng.choice([0, 2, 4]), 0, n)
        P = covariance(rng, n, rng.choice([None, rng.integers(n + 1)]))
        return P * np.outer(grades, grades) * 10 ** rng.uniform(-4, 4)

    U, sizes, Vt = np.linalg.svd(rng.standard_normal((m, n)), full_matrices=False)
    sizes *= 10 ** rng.uniform(-rng.choice([0, 1, 4]), 0, len(sizes))
    parts = {
        "C": U * sizes @ Vt,
        "Q": ill_conditioned(),
        "S": ill_conditioned(),
        "r": 10 ** rng.uniform(-7, 1),
        "mu": rng.standard_normal(n) * rng.choice([0, 1, 100]),
        "mean": rng.standard_normal(m) * rng.choice([0, 1, 1000]),
    }
    if rng.random() < 0.2:
        parts["A"] = np.eye(n) + rng.choice([0, 0.1, 1]) * np.eye(n, k=1)
    return random_texture(rng, n, m, rng.choice([0.1, 0.9, 1, 1.1]), **parts)
