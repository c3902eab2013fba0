"""Every kernel against the stacked Gaussian of a whole sequence, on each instruction set."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from lds_oracles import (
    Dense,
    assert_close,
    precise,
    random_texture,
    seeded,
    seeds,
    with_channel_noise,
)

from dtcore import Mixture, expected_log_likelihood, kl_divergence
from dtcore.lds.sequences import as_sequences
from dtcore.lds.training_set import TrainingSet, UpdateRules

pytestmark = pytest.mark.usefixtures("core")
states, channels, frames = st.integers(1, 23), st.integers(1, 14), st.integers(1, 7)
sizes = st.lists(states, min_size=1, max_size=3)
lengths = st.lists(frames, min_size=1, max_size=35) | st.builds(
    lambda T, N: [T] * N, frames, st.integers(1, 35)
)


def problem(seed, sizes, m, lengths):
    rng = np.random.default_rng(seed)
    textures = [random_texture(rng, n, m) for n in sizes]
    textures = [with_channel_noise(d, rng) if seed % 3 == 1 else d for d in textures]
    dense = [{T: Dense(d, T) for T in set(lengths)} for d in textures]
    return rng, Mixture(textures), dense, [2 * rng.standard_normal((T, m)) for T in lengths]


def assert_sums(actual, k, terms, weights):
    for name, value in actual.items():
        assert_close(value[k], sum(w * term[name] for w, term in zip(weights, terms, strict=True)))


@seeded
@given(seeds, sizes, channels, lengths)
def test_likelihood(seed, sizes, m, lengths):
    _, mixture, dense, Y = problem(seed, sizes, m, lengths)
    expected = np.array([[each[len(y)].score(y) for each in dense] for y in Y])
    np.testing.assert_allclose(mixture.component_log_likelihood(Y), expected, rtol=1e-9)
    assert mixture.components[0].log_likelihood(Y[0]) == pytest.approx(expected[0, 0], rel=1e-9)
    total = np.logaddexp.reduce(expected + np.log(mixture.weights), axis=1)
    np.testing.assert_allclose(mixture.log_likelihood(Y), total, rtol=1e-9)
    responsibilities = np.exp(expected - total[:, None]) * mixture.weights
    np.testing.assert_allclose(mixture.predict_proba(Y), responsibilities, atol=1e-8)
    assert np.array_equal(mixture.predict(Y), expected.argmax(1))
    single = mixture.component_log_likelihood([y.astype(np.float32) for y in Y])
    assert np.all(1e-3 * m * np.array(lengths) >= np.abs(single - expected).T)


@seeded
@given(seeds, states, channels, lengths)
def test_smoother_and_filter(seed, n, m, lengths):
    _, (d,), (dense,), Y = problem(seed, [n], m, lengths)
    for y, smoothed, filtered in zip(Y, d.smooth(Y), d.filter(Y), strict=True):
        joint = dense[len(y)]
        assert_close(smoothed.means, joint.means(y))
        assert_close(smoothed.covariances, joint.blocks(joint.H))
        assert_close(smoothed.cross_covariances, joint.blocks(joint.H, 1))
        for T in (T for T in dense if len(y) >= T):
            assert_close(filtered.means[T - 1], dense[T].means(y[:T])[-1])
            assert_close(filtered.covariances[T - 1], dense[T].H[-n:, -n:])


@seeded
@given(seeds, states, channels, lengths)
def test_statistics(core, seed, n, m, lengths):
    rng, mixture, dense, Y = problem(seed, [n, n], m, lengths)
    weights = rng.random((len(Y), 2)) * (rng.random((len(Y), 2)) < 0.7)
    sums = core.statistics(mixture.stack, as_sequences(Y), weights, None, 1)
    for k in range(2):
        assert_sums(sums, k, [dense[k][len(y)].statistics(y) for y in Y], weights[:, k])


@seeded
@given(seeds, st.lists(st.integers(1, 14), min_size=1, max_size=19), states, channels, frames)
@example(0, [2, 3] * 5 + [1], 3, 140, 2)  # several panels of sources, and blocks of channels
@example(0, [33, 32], 34, 3, 2)  # matrices tall enough to be copied
def test_hem_expectations(core, seed, source_sizes, n, m, T):
    rng, models, dense, _ = problem(seed, [n, n], m, [T])
    base = Mixture([random_texture(rng, size, m) for size in source_sizes])
    base = Mixture(with_channel_noise(b, rng) for b in base) if seed % 2 else base
    sources = [Dense(b, T) for b in base]
    expected = np.array([[each[T].score(b.y, b.V) for each in dense] for b in sources])
    np.testing.assert_allclose(expected_log_likelihood(base, models, T), expected, rtol=1e-9)
    own = np.array([[b.score(b.y, b.V)] for b in sources])
    assert_close(kl_divergence(base, models, T), own - expected)

    weights, videos = rng.random((len(base), 2)), as_sequences(base.stack.mean_videos(T))
    sums = core.statistics(models.stack, videos, weights, (base.stack, np.arange(len(base))), 1)
    for k in range(2):
        assert_sums(sums, k, [dense[k][T].statistics(b.y, b.V) for b in sources], weights[:, k])


@seeded
@given(seeds, st.integers(1, 6), channels, lengths)
def test_update_is_three_regressions(core, seed, n, m, lengths):
    rng, mixture, (dense,), Y = problem(seed, [n], m, [*lengths, 4, 5])
    w = rng.uniform(0.5, 1, len(Y))
    terms = [dense[len(y)].statistics(y) for y in Y]
    s = {k: sum(each * term[k] for each, term in zip(w, terms, strict=True)) for k in terms[0]}
    parts = core.update(mixture.stack, as_sequences(Y), w[:, None], None, UpdateRules(1e-12), 1)
    A, C, Q, r, mu, S, mean = (part[0] for part in parts)
    cross = np.c_[s["yx"], s["y"]]
    B = cross @ np.linalg.inv(np.block([[s["xx"], s["x"][:, None]], [s["x"], s["frames"]]]))
    assert_close(np.c_[C, mean - mixture.stack.mean[0]], B)
    errors = (s["channel_yy"] - np.sum(B * cross, axis=1)) / s["frames"]
    assert_close(r, errors if mixture.stack.has_channel_noise else errors.mean())
    assert_close(A @ (s["xx"] - s["xx_last"]), s["lag"])
    assert_close(Q * (s["frames"] - w.sum()), s["xx"] - s["xx_first"] - A @ s["lag"].T)
    assert_close(mu, s["x_first"] / w.sum())
    assert_close(S, s["xx_first"] / w.sum() - np.outer(mu, mu))


@seeded
@given(seeds, channels, lengths, st.sampled_from(["u1", "u2", "f4", "f8"]), st.booleans())
def test_values_are_adjusted_as_they_are_read(seed, m, lengths, dtype, center):
    rng, mixture, _, _ = problem(seed, [3], m, [1])
    raw = [rng.integers(0, 256, (T, m)).astype(dtype) for T in lengths]
    floors = rng.uniform(0.05, 0.5, len(raw)) if rng.random() < 0.5 else None
    view = replace(as_sequences(raw), scale=0.01, center=center, contrast_floors=floors, form=None)
    plain = [0.01 * y.astype(float) for y in raw]
    plain = [
        (y - center * y.mean(0))
        / (1 if floors is None else np.sqrt(y.var(0).mean() + floors[i] ** 2))
        for i, y in enumerate(plain)
    ]
    np.testing.assert_allclose(view.frames(), np.concatenate(plain), atol=1e-12)
    expected = mixture.component_log_likelihood(plain)
    np.testing.assert_allclose(mixture.scores(view, 1), expected, rtol=1e-5)


@seeded
@given(seeds, st.integers(1, 6), channels, frames)
def test_hems_bound_holds_with_noise_for_each_channel(core, seed, n, m, T):
    rng, models, _, _ = problem(seed, [n, n], m, [T])
    base = Mixture(with_channel_noise(random_texture(rng, 3, m), rng) for _ in range(5)).stack
    data = TrainingSet.of_textures(base, T, 1)
    at_mean = models.component_log_likelihood(base.mean_videos(T))
    exact = at_mean - data.scores(models.stack)
    bound = at_mean - data.scores(models.stack, least=np.full(5, np.inf))
    assert np.all(bound <= exact * (1 + 1e-9))


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize(("T", "m"), [(1, 3), (5, 13), (8, 16)])
def test_sequences_in_one_piece_are_read_like_strided_ones(rng, dtype, T, m):
    mixture = Mixture([random_texture(rng, 3, m, r=50) for _ in range(2)])
    Y = rng.integers(256, size=(61, T, m)).astype(dtype)
    whole, strided = map(mixture.component_log_likelihood, (Y, np.asfortranarray(Y)))
    np.testing.assert_array_equal(whole, strided)


def test_precise_channels_are_scored_by_the_square_root_filter(rng):
    textures = [random_texture(rng, 3, 4, r=10 ** rng.uniform(-10, -2, 4)) for _ in range(2)]
    y = textures[1].sample(6, random_state=rng)
    expected = [precise(d, y)[0] for d in textures]
    np.testing.assert_allclose(Mixture(textures).component_log_likelihood(y), expected, rtol=1e-9)
