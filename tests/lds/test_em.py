from dataclasses import replace

import numpy as np
import pytest
from lds_oracles import random_texture
from sklearn.metrics import adjusted_rand_score

from dtcore import DynamicTexture, Mixture, fit_mixture, fit_texture, martin_distance
from dtcore.lds.em_solver import EMSolver
from dtcore.lds.sequences import as_sequences
from dtcore.lds.training_set import MixtureParams, TrainingSet, UpdateRules


def planted(rng, weights, N, n=3, m=9, T=15):
    """Components with one mean, so that only their motion tells them apart."""
    parts = {"mean": np.zeros(m), "mu": np.zeros(n)}
    truth = Mixture([random_texture(rng, n, m, **parts) for _ in weights], weights)
    return truth, *truth.sample(T, N, rng, return_labels=True)


def assert_sound(fit, rounding=1e-9):
    fit.mixture.stack.checked()
    assert np.isfinite(fit.history).all()
    assert np.diff(fit.history).min(initial=0) >= -rounding
    for d in fit.mixture:
        for P in (d.Q, d.S):
            assert np.array_equal(P, P.T)
            assert np.linalg.eigvalsh(P)[0] > 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("weights", [[1, 1], [20, 3, 1], [8, 4, 2, 1, 1], [3] * 6 + [1] * 7])
@pytest.mark.parametrize("noise", ["shared", "channel"])
def test_recovers_planted_mixtures(weights, seed, noise):
    truth, Y, labels = planted(np.random.default_rng(seed), weights, 100 * len(weights))
    fit = fit_mixture(Y, len(weights), 3, noise=noise, random_state=seed)
    assert_sound(fit)
    assert fit.converged
    assert adjusted_rand_score(labels, fit.labels) > 0.98
    assert np.array_equal(fit.labels, fit.mixture.predict(Y))
    assert fit.history[-1] == pytest.approx(fit.mixture.log_likelihood(Y).sum() / Y.size)
    assert fit.history[-1] > truth.log_likelihood(Y).sum() / Y.size


def test_components_that_were_left_out_are_scored_at_the_end(rng):
    """Their means are so far apart that the passes before the last skip nearly every pair."""
    truth = Mixture([random_texture(rng, 2, 9, mean=rng.normal(0, 30, 9)) for _ in range(12)])
    Y = truth.sample(10, 600, rng)
    data = replace(TrainingSet.of_sequences(as_sequences(Y), 1), rules=UpdateRules(1e-6))
    start = MixtureParams(truth.stack, truth.weights)
    model, posterior, history, _ = EMSolver(data, 5, 0, rng, lambda: None).converge(start, 12)
    again = data.e_step(model)
    np.testing.assert_allclose(posterior.scores, again.scores, rtol=1e-8)
    assert np.array_equal(posterior.labels, again.labels)
    assert history[-1] == pytest.approx(again.objective)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_resting_components_end_where_full_passes_do(rng, gaps):
    """All but two components start at their optimum, and so rest while those two travel."""
    truth, Y, _ = planted(rng, [1] * 12, 900, n=2, m=6, T=10)
    Y[rng.random(Y.shape) < gaps] = np.nan
    data = replace(TrainingSet.of_sequences(as_sequences(Y), 1), rules=UpdateRules(1e-6))
    solver = EMSolver(data, 200, 1e-5, rng, lambda: None)
    plain = replace(solver, settings=replace(solver.settings, partial_passes_from=13))
    best = plain.converge(MixtureParams(truth.stack, truth.weights), 12)
    C = best.model.stack.C.copy()
    C[:2] += 0.3 * rng.standard_normal(C[:2].shape)
    found = solver.converge(best.model._replace(stack=best.model.stack._replace(C=C)), 12)
    assert found.history[0] < best.history[-1] - 0.01
    assert np.diff(found.history).min() >= -1e-9
    assert found.history[-1] == pytest.approx(data.e_step(found.model).objective)
    assert found.history[-1] == pytest.approx(best.history[-1], abs=2e-4)


def test_bic_finds_the_planted_number():
    found = 0
    for seed in range(10):
        K = 2 + seed % 4
        _, Y, _ = planted(np.random.default_rng(seed), np.ones(K), 60 * K)
        fit = fit_mixture(Y, range(1, 8), 3, random_state=seed)
        assert list(fit.bic) == list(range(1, 8))
        assert min(fit.bic.values()) == pytest.approx(fit.mixture.bic(Y))
        found += len(fit.mixture) == K
    assert found >= 9


@pytest.mark.parametrize("method", ["em", "svd"])
@pytest.mark.parametrize(("T", "m"), [(2000, 12), (300, 500)])
def test_recovers_one_texture(rng, method, T, m):
    truth = random_texture(rng, 3, m, r=0.01)
    d = fit_texture(truth.sample(T, random_state=0), 3, method, noise="shared")
    assert d.r == pytest.approx(0.01, rel=0.05)
    assert martin_distance(d, truth)[0, 0] < 0.5
    assert np.abs(np.linalg.eigvals(d.A)).max() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("shape", [(30, 200), (200, 30), (20, 9000)])
def test_svd_fit_has_the_principal_components(rng, shape, dtype):
    Y = (rng.random((shape[0], 6)) @ rng.random((6, shape[1])) * 40 + rng.random(shape)).astype(
        dtype
    )
    d, centred = fit_texture(Y, 4, "svd", noise="shared"), Y - Y.mean(0, dtype=float)
    Vt = np.linalg.svd(centred, full_matrices=False)[2]
    np.testing.assert_allclose(
        np.abs(Vt[:4] @ d.C), np.eye(4), atol=1e-9 if dtype == "f8" else 1e-5
    )
    np.testing.assert_allclose(d.mean, Y.mean(0, dtype=float))


def test_300_iterations_on_one_long_sequence(rng):
    Y = random_texture(rng, 6, 70, radius=0.99).sample(1000, random_state=0)
    fit = fit_mixture(Y, 1, 10, max_iter=300, tol=0)
    assert len(fit.history) == 301
    assert not fit.converged
    assert_sound(fit)


DEGENERATE = {
    "half constant": lambda Y: np.where(np.arange(10) < 5, 7, Y),
    "constant": lambda Y: np.full_like(Y, 7),
    "zero": np.zeros_like,
    "black bars": lambda Y: Y * (np.arange(len(Y)) % 2)[:, None, None],
    "repeated frames": lambda Y: Y[:, np.arange(12) // 3],
    "frozen": lambda Y: Y[:, np.zeros(12, int)],
    "two distinct sequences": lambda Y: Y[np.arange(len(Y)) % 2],
    "two frames": lambda Y: Y[:, :2],
    "one channel": lambda Y: Y[..., :1],
    "one each": lambda Y: Y[:5],
}


@pytest.mark.parametrize("dtype", ["u1", "f8"])
@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("noise", ["shared", "channel"])
def test_degenerate_data_gives_a_finite_model(rng, name, dtype, noise):
    Y = DEGENERATE[name](rng.integers(0, 256, (40, 12, 10))).astype(dtype)
    fit = fit_mixture(Y, 5, 4, max_iter=30, noise=noise, random_state=0)
    assert len(fit.mixture) == 5
    assert_sound(fit, 1e-3 if dtype == "u1" else 1e-7)
    assert np.isfinite(fit.mixture.log_likelihood(Y)).all()
    assert np.isfinite(fit_texture(Y, 4, "svd", noise=noise).log_likelihood(Y)).all()


def test_more_states_than_channels(rng):
    Y = random_texture(rng, 3, 10).sample(100, random_state=0)
    assert_sound(fit_mixture(Y, 1, 30, random_state=0))


def test_each_sequence_of_a_ragged_list_counts_right(rng):
    truth = random_texture(rng, 2, 5)
    Y = [truth.sample(T, random_state=rng) for T in [1, 2, 17, 400] * 12 + [1, 2]]
    fit = fit_mixture(Y, 1, 2, tol=1e-7)
    assert_sound(fit)
    each = [fit.mixture.log_likelihood(y) for y in Y]
    assert fit.history[-1] == pytest.approx(sum(each) / sum(y.size for y in Y))
    assert sum(each) > truth.log_likelihood(Y).sum()


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
@pytest.mark.parametrize("noise", ["shared", "channel"])
def test_units_change_only_the_jacobian(rng, scale, shift, noise):
    _, Y, _ = planted(rng, [2, 1, 1], 150)
    plain, moved = (
        fit_mixture(y, 3, 3, noise=noise, random_state=0) for y in (Y, scale * Y + shift)
    )
    assert np.array_equal(plain.labels, moved.labels)
    np.testing.assert_allclose(moved.history + np.log(scale), plain.history, atol=1e-7)


def test_continues_from_init_and_refills_empty_components(rng):
    truth, Y, labels = planted(rng, [1, 1, 1], 200)
    assert np.array_equal(fit_mixture(Y, 3, init=truth, max_iter=0).labels, truth.predict(Y))
    lost = DynamicTexture(**vars(truth.components[2]) | {"mean": np.full(9, 1e3)})
    for init in (truth.components[:1], [*truth.components[:2], lost]):
        fit = fit_mixture(Y, 3, init=Mixture(init), random_state=0)
        assert_sound(fit)
        assert adjusted_rand_score(labels, fit.labels) > 0.98


def test_floor_bounds_every_variance(rng):
    stack = fit_mixture(planted(rng, [1, 1], 60)[1], 2, 3, floor=5.0).mixture.stack
    assert min(stack.r.min(), np.linalg.eigvalsh([stack.Q, stack.S]).min()) == pytest.approx(5)
