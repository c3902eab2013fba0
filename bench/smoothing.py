"""`smooth` beside dynamax, statsmodels and pykalman, all in float64."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench.timing import Row, race
from bench.workloads import random_texture
from dtcore import DynamicTexture

Smoother = Callable[[], np.ndarray]  # gives the means for (N, T, m) data


def dynamax(d: DynamicTexture, Y: np.ndarray, means_only: bool = False) -> Smoother:
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.linear_gaussian_ssm.inference import lgssm_smoother, make_lgssm_params

    def outputs(params: object, y: object) -> tuple:
        found = lgssm_smoother(params, y)
        moments = found.smoothed_covariances, found.smoothed_cross_covariances
        return found.smoothed_means, () if means_only else moments

    R = d.r * np.eye(d.n_channels)
    params = make_lgssm_params(*map(jax.numpy.asarray, (d.mu, d.S, d.A, d.Q, d.C, R)))
    smooth, centred = jax.jit(jax.vmap(outputs, (None, 0))), jax.numpy.asarray(Y - d.mean)
    return lambda: jax.block_until_ready(smooth(params, centred))[0]


def dynamax_means(d: DynamicTexture, Y: np.ndarray) -> Smoother:
    """Compiled for the means alone, which spares it a copy of the covariances for each sequence."""
    return dynamax(d, Y, means_only=True)


def statsmodels(d: DynamicTexture, Y: np.ndarray) -> Smoother:
    from statsmodels.tsa.statespace import kalman_smoother as ks

    outputs = ks.SMOOTHER_STATE | ks.SMOOTHER_STATE_COV | ks.SMOOTHER_STATE_AUTOCOV
    peer = ks.KalmanSmoother(d.n_channels, d.n_states, smoother_output=outputs)
    peer.bind(Y[0] - d.mean)
    peer["design"], peer["obs_cov"], peer["transition"] = d.C, d.r * np.eye(d.n_channels), d.A
    peer["selection"], peer["state_cov"] = np.eye(d.n_states), d.Q
    peer.initialize_known(d.mu.copy(), d.S.copy())
    return lambda: peer.smooth().smoothed_state.T[None]


def pykalman(d: DynamicTexture, Y: np.ndarray) -> Smoother:
    from pykalman import KalmanFilter

    R = d.r * np.eye(d.n_channels)
    peer = KalmanFilter(d.A, d.C, d.Q, R, np.zeros(d.n_states), d.mean, d.mu, d.S)
    return lambda: peer.smooth(Y[0])[0][None]


def rows(data: Path | None) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for peer, N, T, m, n, target in (
        (dynamax, 2000, 20, 49, 10, 3),
        (dynamax_means, 2000, 20, 49, 10, 3),
        (dynamax, 1, 100_000, 10, 5, 5),
        (statsmodels, 1, 100_000, 10, 5, 5),
        (pykalman, 1, 2000, 10, 5, None),
    ):
        d = random_texture(rng, n, m)
        Y = d.sample(T, N, rng)
        ours, theirs = partial(d.smooth, Y, n_jobs=1), peer(d, Y)
        np.testing.assert_allclose(ours().means, theirs(), atol=1e-5)
        work = f"Smooth {N:,} x {T:,} frames, m={m}, n={n}"
        yield Row(work, peer.__name__.replace("_", ", "), *race(ours, theirs), target)
