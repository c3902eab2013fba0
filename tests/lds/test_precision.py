"""Models and data on which the textbook recursions lose their digits."""

from dataclasses import replace

import numpy as np
import pytest
from lds_oracles import assert_close, covariance, nasty_texture, precise, random_texture
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

from dtcore import Mixture, fit_mixture
from dtcore.datasets import simulate
from dtcore.lds.sequences import as_sequences

pytestmark = pytest.mark.usefixtures("core")
G = np.random.default_rng(1)
CHAIN = {"A": np.eye(8) + np.eye(8, k=1), "C": np.eye(1, 8), "Q": np.diag(np.eye(8)[-1])}
# Name: texture, frames, and the relative accuracy of the smoother.
HARD = {
    "integrators": (random_texture(G, 8, 1, **CHAIN), 14, 1e-9),
    "singular A": (random_texture(G, 3, 4, A=np.eye(3, k=1)), 8, 1e-9),
    "singular Q": (random_texture(G, 4, 3, Q=covariance(G, 4, 1)), 12, 1e-9),
    "singular S": (random_texture(G, 4, 3, S=covariance(G, 4, 2)), 8, 1e-9),
    "no noise": (random_texture(G, 3, 2, Q=np.zeros((3, 3)), S=np.zeros((3, 3))), 8, 1e-9),
    "unstable": (random_texture(G, 2, 2, radius=1.05), 150, 1e-9),
    "vague start": (random_texture(G, 3, 4, S=1e12 * np.eye(3)), 8, 1e-9),
    "tiny r": (random_texture(G, 3, 5, r=1e-8), 8, 1e-9),
    "more states than channels": (random_texture(G, 6, 2), 10, 1e-9),
    "more states than channels, tiny r": (random_texture(G, 6, 2, r=1e-8), 10, 1e-6),
    "far from zero": (random_texture(G, 3, 4, mean=np.full(4, 1e6)), 8, 1e-9),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_models_match_100_digits(name):
    d, T, accuracy = HARD[name]
    Y = d.sample(T, random_state=0)
    score, means, covariances = precise(d, Y)
    assert d.log_likelihood(Y) == pytest.approx(score, rel=1e-9)
    states = d.smooth(Y)
    assert_close(states.means, means, accuracy)
    assert_close(states.covariances, covariances, accuracy)
    assert_close(d.filter(Y).means[-1], means[-1], accuracy)


@pytest.mark.parametrize("radius", [0.9, 1.0])
def test_long_sequence_matches_statsmodels(rng, radius):
    d = random_texture(rng, 4, 6, radius)
    Y = d.sample(5000, random_state=0)
    peer = KalmanSmoother(6, 4, tolerance=0)
    peer.bind(Y - d.mean)
    peer["design"], peer["obs_cov"], peer["transition"] = d.C, d.r * np.eye(6), d.A
    peer["selection"], peer["state_cov"] = np.eye(4), d.Q
    peer.initialize_known(d.mu.copy(), d.S.copy())
    expected, states = peer.smooth(), d.smooth(Y)
    assert d.log_likelihood(Y) == pytest.approx(expected.llf, rel=1e-9)
    assert_close(d.filter(Y).means, expected.filtered_state.T)
    assert_close(states.means, expected.smoothed_state.T)
    assert_close(states.covariances, expected.smoothed_state_cov.T)
    assert_close(states.cross_covariances, expected.smoothed_state_autocov.transpose(2, 0, 1)[:-1])


def test_error_estimates_cover_the_errors(core, rng):
    for _ in range(300):
        d, T = nasty_texture(rng), rng.choice([1, 3, 20, 60])
        Y = d.sample(T, 9, rng)
        Y[-2:] = Y[-2:, :1] + rng.choice([0, 1]) * rng.standard_normal((2, T, 1))
        Y, values = Y.astype(np.float32), T * d.n_channels
        reference, *information_form = core.Plans(d.stack, [T], 1).audit(as_sequences(Y))[:, 0].T
        # The reference has rounding of its own, which shows once an unstable model has exploded.
        size, energy = values + np.abs(reference), np.sum((Y - d.mean) ** 2, axis=(1, 2)) / d.r
        noise = 1e-12 * size + 1e-14 * np.sqrt(size * energy)
        for score, estimate in (information_form[:2], information_form[2:4]):
            assert not np.any((np.abs(score - reference) > estimate + noise) & (estimate < values))
        assert np.all(np.abs(d.log_likelihood(Y.astype(float)) - reference) < 1e-9 * size + noise)
        assert np.all(np.abs(d.log_likelihood(Y) - reference) < 1e-3 * values + noise)


def test_error_estimates_cover_the_errors_of_integer_projection(core, rng):
    kept = 0
    for _ in range(300):
        d, T = nasty_texture(rng), rng.choice([1, 3, 20, 60])
        Y = d.sample(T, 4, rng)
        # Half the sequences fit the model as well as 8 bits allow, and half do not fit it at all.
        gain = rng.choice([2, 127]) / np.abs(Y - d.mean).max()
        Y = np.vstack([128.5 + gain * (Y - d.mean), 255 * rng.integers(2, size=Y.shape)])
        d = replace(d, C=gain * d.C, r=gain**2 * d.r + 0.01, mean=np.full(d.n_channels, 128))
        Y, values = Y.astype(np.uint8), T * d.n_channels
        audit = core.Plans(d.stack, [T], 1).audit(as_sequences(Y))[:, 0]
        reference, score, estimate = audit[:, [0, 5, 6]].T
        noise = 1e-12 * (values + np.abs(reference))
        assert not np.any((np.abs(score - reference) > estimate + noise) & (estimate < values))
        kept += np.sum(estimate < 1e-3 * values)
    assert kept > 500 or core.__name__.endswith("baseline")


@pytest.mark.parametrize("n", [1, 7, 13])
@pytest.mark.parametrize("m", [14, 49, 256])
def test_8_bit_noise_under_a_model_with_little_noise(rng, n, m):
    """Float32 would be off by many nats here. 70 sequences fill some panels and not the last."""
    d = random_texture(rng, n, m, r=0.02, mean=rng.uniform(0, 255, m))
    Y = 255 * rng.integers(2, size=(70, 9, m), dtype=np.uint8)
    exact = d.log_likelihood(Y.astype(float))
    np.testing.assert_allclose(d.log_likelihood(Y), exact, rtol=0, atol=1e-3 * 9 * m)


@pytest.mark.parametrize("floor", [1 / 12, 0.01, None])
def test_8_bit_scores_on_flat_and_saturated_patches(floor):
    clip = simulate("water", 20, (60, 80), random_state=0) * np.linspace(0.5, 4, 80)
    clip[:, :15] = 16  # a black bar
    clip[:, 15:30] = clip[0, 15:30]  # a frozen one
    Y = np.minimum(clip, 255).astype(np.uint8).reshape(20, 12, 5, 16, 5)
    Y = Y.transpose(1, 3, 0, 2, 4).reshape(-1, 20, 25)
    fit = fit_mixture(Y, 6, floor=floor, random_state=0)
    assert fit.mixture.stack.r.min() < 0.1
    exact = fit.mixture.component_log_likelihood(Y.astype(float))
    scores = fit.mixture.component_log_likelihood(Y)
    np.testing.assert_allclose(scores, exact, rtol=1e-9, atol=1e-3 * 500)
    assert np.diff(fit.history).min() > -1e-4


@pytest.mark.parametrize("scale", [1e-30, 1e-15, 1e15, 1e30])
def test_float32_at_the_ends_of_its_range(rng, scale):
    noise = {"Q": scale**2 * np.eye(3), "S": scale**2 * np.eye(3), "r": scale**2}
    d = random_texture(rng, 3, 8, mu=np.zeros(3), mean=np.zeros(8), **noise)
    Y = d.sample(10, 20, rng).astype(np.float32)
    exact = d.log_likelihood(Y.astype(float))
    np.testing.assert_allclose(Mixture([d]).log_likelihood(Y), exact, rtol=0, atol=1e-3 * 80)


@pytest.mark.parametrize("noise", [10, 1, 0.1, 0.001])
def test_float32_updates_gain_as_much_as_float64(core, rng, noise):
    """The start is vague, so at small noise it is the result that must send the sums to float64."""
    start = random_texture(rng, 3, 12, r=100, Q=100 * np.eye(3), S=1e4 * np.eye(3))
    Y = replace(start, r=noise**2, Q=noise**2 * np.eye(3)).sample(20, 50, rng).astype(np.float32)
    single, double = (
        fit_mixture(y, 1, init=Mixture([start]), max_iter=25, tol=0).history
        for y in (Y, Y.astype(float))
    )
    np.testing.assert_allclose(single, double, atol=2e-3)
