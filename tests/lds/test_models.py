"""Reading a model: samples, forecasts, spectra, distances and storage."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from lds_oracles import Dense, assert_close, random_texture, rebased
from scipy.linalg import solve_discrete_lyapunov, subspace_angles

import dtcore
from dtcore import Mixture, martin_distance


def test_samples_have_the_moments_of_the_model(rng):
    d = random_texture(rng, 3, 2)
    joint, Y = Dense(d, 4), d.sample(4, 40_000, rng).reshape(-1, 8)
    assert_close(Y.mean(0), joint.y, 0.03)
    assert_close(np.cov(Y.T), joint.V, 0.03)


def test_forecast_is_the_conditional_gaussian(rng):
    d = random_texture(rng, 3, 2)
    joint, Y = Dense(d, 8), d.sample(5, 4, rng)
    gain = np.linalg.solve(joint.V[:10, :10], joint.V[:10, 10:])
    means, variances = d.forecast(Y, 3)
    assert_close(means.reshape(4, 6), joint.y[10:] + (Y.reshape(4, 10) - joint.y[:10]) @ gain)
    assert_close(variances.ravel(), np.diag(joint.V[10:, 10:] - joint.V[10:, :10] @ gain))
    assert_close(d.forecast(Y[1], 3)[0], means[1])
    assert_close(d.forecast([Y[0, :2], Y[1]], 3)[0][1], means[1])


def test_spectrum_integrates_to_the_variance(rng):
    d = random_texture(rng, 4, 3)
    variance = np.trace(d.C @ solve_discrete_lyapunov(d.A, d.Q) @ d.C.T) + 3 * d.r
    assert 30 * d.spectrum(np.arange(-15, 15, 0.05), fps=30).mean() == pytest.approx(variance)


def test_spectrum_finds_a_beat_in_noise(rng):
    phase = 2 * np.pi * 12 * np.arange(300)[:, None] / 100 + np.linspace(0, 6, 256)
    clip = (128 + 5 * np.sin(phase) + rng.normal(0, 15, phase.shape)).astype(np.uint8)
    hertz = np.linspace(0, 50, 1001)
    power = dtcore.fit_texture(clip, 6).spectrum(hertz, fps=100)
    assert hertz[power.argmax()] == pytest.approx(12, abs=0.2)


def test_martin_distance_measures_subspace_angles(rng):
    textures = [random_texture(rng, n, 5) for n in (1, 3, 3, 7)]
    spans = [
        np.vstack([d.C @ np.linalg.matrix_power(d.A, t) for t in range(400)]) for d in textures
    ]
    squares = [[-2 * np.log(np.cos(subspace_angles(a, b))).sum() for b in spans] for a in spans]
    assert_close(martin_distance(textures) ** 2, squares)
    assert_close(martin_distance(textures, [rebased(d, rng) for d in textures]) ** 2, squares)


def test_martin_distance_is_finite_for_all(rng):
    textures = [random_texture(rng, 2, 4, radius) for radius in (0, 1, 3)]
    textures += [replace(textures[0], C=np.eye(4, 2, k)) for k in (0, -2, -4)]
    distances = martin_distance(textures)
    assert np.isfinite(distances).all()
    assert np.array_equal(distances, distances.T)


def test_pool_counts_each_mixture_equally(rng):
    a, b, c = (random_texture(rng, n, 4) for n in (1, 2, 3))
    mixtures = [Mixture([a]), Mixture([b, c], [3, 1])]
    assert_close(Mixture.pool(mixtures).weights, [0.5, 0.375, 0.125])
    assert_close(Mixture.pool(mixtures, [1, 4]).weights, [0.2, 0.6, 0.2])
    assert [d.n_states for d in Mixture.pool(mixtures)] == [1, 2, 3]


@pytest.mark.parametrize("way", ["file", "pickle"])
def test_stored_models_score_exactly_as_before(rng, tmp_path, way):
    def copy(model):
        if way == "pickle":
            return pickle.loads(pickle.dumps(model))
        dtcore.save(model, tmp_path / "model")
        return dtcore.load(tmp_path / "model")

    mixture = Mixture([random_texture(rng, n, 4) for n in (1, 3, 2)], [1, 2, 4])
    Y = mixture.sample(10, 30, rng)
    fit, tree = dtcore.fit_mixture(Y, [1, 2], 2), dtcore.build_hierarchy(mixture, (2, 1))
    for model in (mixture, mixture.components[2], fit.mixture):
        assert np.array_equal(model.log_likelihood(Y), copy(model).log_likelihood(Y))
    assert copy(fit).bic == fit.bic
    assert np.array_equal(copy(tree).labels, tree.labels)
    assert [d.n_states for d in copy(mixture)] == [1, 3, 2]


def test_models_are_immutable(rng):
    A = np.eye(2)
    d = random_texture(rng, 2, 3, A=A)
    A[0, 0] = 5
    assert d.A[0, 0] == 1
    for model, name in ((d, "A"), (Mixture([d]), "weights")):
        with pytest.raises(AttributeError):
            setattr(model, name, 0)
        with pytest.raises(ValueError, match="read-only"):
            getattr(model, name)[0] = 0


def test_a_mixture_reports_each_components_states(rng):
    mixture = Mixture([random_texture(rng, n, 4) for n in (3, 1)])
    for each in (mixture, Mixture.pool([mixture]), pickle.loads(pickle.dumps(mixture))):
        assert each.n_states.tolist() == [3, 1]
        assert not each.n_states.flags.writeable
