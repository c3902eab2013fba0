"""Missing values and live updates against the stacked Gaussian, on each instruction set."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lds_oracles import (
    Dense,
    assert_close,
    covariance,
    precise,
    random_texture,
    seeded,
    seeds,
    with_channel_noise,
)

from dtcore import Mixture, PatchExtractor, fit_mixture
from dtcore.lds.sequences import as_sequences
from dtcore.lds.training_set import UpdateRules

pytestmark = pytest.mark.usefixtures("core")
problems = given(
    seeds,
    st.integers(1, 19),
    st.integers(1, 11),
    st.lists(st.integers(1, 7), min_size=1, max_size=5),
)


def problem(seed, n, m, lengths):
    """A texture, at times singular, and sequences that lack from none to all of their values."""
    rng = np.random.default_rng(seed)
    d = random_texture(rng, n, m, rng.choice([0.9, 1.1]))
    if rng.random() < 0.3:
        d = replace(d, Q=covariance(rng, n, n // 2), S=covariance(rng, n, n // 3))
    d = with_channel_noise(d, rng) if rng.random() < 0.7 else d
    Y = [2 * rng.standard_normal((T, m)) for T in lengths]
    for y in Y:
        y[rng.random(y.shape) < rng.choice([0, 0.1, 0.5, 1], p=[0.2, 0.3, 0.4, 0.1])] = np.nan
        y[rng.random(len(y)) < 0.1] = np.nan
    Y[0][0, 0] = np.nan
    return rng, d, Y


def joint(d, y):
    return Dense(d, len(y), ~np.isnan(y))


@seeded
@problems
def test_likelihood(seed, n, m, lengths):
    rng, d, Y = problem(seed, n, m, lengths)
    mixture = Mixture([d, random_texture(rng, 2, m)])
    expected = np.array([[joint(each, y).score(y) for each in mixture] for y in Y])
    np.testing.assert_allclose(mixture.component_log_likelihood(Y), expected, rtol=1e-9)
    for y, frames in zip(Y, d.frame_log_likelihood(Y), strict=True):
        so_far = [joint(d, y[: t + 1]).score(y[: t + 1]) for t in range(len(y))]
        assert_close(frames.cumsum(), so_far)


@seeded
@problems
def test_smoother_filter_and_online(seed, n, m, lengths):
    _, d, Y = problem(seed, n, m, lengths)
    for y, smoothed, filtered in zip(Y, d.smooth(Y), d.filter(Y), strict=True):
        whole, live = joint(d, y), d.online()
        assert_close(smoothed.means, whole.means(y))
        assert_close(smoothed.covariances, whole.blocks(whole.H))
        assert_close(smoothed.cross_covariances, whole.blocks(whole.H, 1))
        for t, score in enumerate(d.frame_log_likelihood(y)):
            part = joint(d, y[: t + 1])
            assert_close(filtered.means[t], part.means(y[: t + 1])[-1])
            assert_close(filtered.covariances[t], part.H[-n:, -n:])
            assert live.update(y[t]) == score
            assert np.array_equal(live.mean, filtered.means[t])
            assert np.array_equal(live.covariance, filtered.covariances[t])


@seeded
@problems
def test_imputations_and_forecasts_are_the_conditional_gaussian(seed, n, m, lengths):
    _, d, Y = problem(seed, n, m, lengths)
    for y, filled, spread, ahead, ahead_spread in zip(
        Y, *d.impute(Y), *d.forecast(Y, 2), strict=True
    ):
        longer = np.r_[y, np.full((2, m), np.nan)]
        whole = joint(d, longer)
        gain = np.linalg.solve(whole.V_seen, whole.V[whole.seen]).T
        means = whole.y + gain @ (longer.ravel() - whole.y)[whole.seen]
        assert_close(np.r_[filled, ahead].ravel(), means)
        assert_close(
            np.r_[spread, ahead_spread].ravel(), np.diag(whole.V - gain @ whole.V[whole.seen])
        )
        assert np.array_equal(filled[~np.isnan(y)], y[~np.isnan(y)])


@seeded
@problems
def test_statistics(core, seed, n, m, lengths):
    rng, d, Y = problem(seed, n, m, lengths)
    w, terms = rng.random(len(Y)), [joint(d, y).statistics(y) for y in Y]
    for name, value in core.statistics(d.stack, as_sequences(Y), w[:, None], None, 1).items():
        assert_close(value[0], sum(each * term[name] for each, term in zip(w, terms, strict=True)))


@pytest.mark.parametrize("seed", range(4))
def test_each_channel_is_regressed_over_the_frames_that_have_it(core, seed):
    rng = np.random.default_rng(seed)
    d = random_texture(rng, 3, 4)
    d = with_channel_noise(d, rng) if seed % 2 else d
    y = np.where(rng.random((30, 4)) < [0, 0.2, 0.5, 1], np.nan, d.sample(30, random_state=rng))
    _, C, _, r, _, _, mean = (
        part[0]
        for part in core.update(d.stack, as_sequences(y), [[1.0]], None, UpdateRules(1e-12), 1)
    )
    whole, errors = joint(d, y), []
    x, H = (
        np.c_[whole.means(y), np.ones(30)],
        np.pad(whole.blocks(whole.H), ((0, 0), (0, 1), (0, 1))),
    )
    for j, seen in enumerate(~np.isnan(y.T[:3])):
        row = np.linalg.solve(x[seen].T @ x[seen] + H[seen].sum(0), y[seen, j] @ x[seen])
        assert_close(np.r_[C[j], mean[j]], row, 1e-5)
        errors.append((y[seen, j] - x[seen] @ row) ** 2 + H[seen] @ row @ row)
    assert_close(np.r_[C[3], mean[3]], np.r_[d.C[3], d.mean[3]], 1e-7)
    assert_close(
        r, [*map(np.mean, errors), d.r[3]] if seed % 2 else np.concatenate(errors).mean(), 1e-5
    )


@pytest.mark.parametrize(("n", "m"), [(2, 1), (3, 6), (9, 4)])
def test_a_precise_sensor_meets_a_vague_start(rng, n, m):
    d = random_texture(rng, n, m, r=1e-4, S=1e3 * np.eye(n))
    y = d.sample(12, random_state=rng)
    score, means, covariances = precise(d, y)
    gapped = np.r_[y, np.full((1, m), np.nan)]
    assert d.log_likelihood(gapped) == pytest.approx(score, rel=1e-8)
    assert_close(d.smooth(gapped).means[:-1], means, 1e-8)
    assert_close(d.smooth(gapped).covariances[:-1], covariances, 1e-8)


def test_online_equals_the_filter_for_complete_data_and_after_a_late_gap(rng):
    d = with_channel_noise(random_texture(rng, 4, 20), rng)
    y, live = d.sample(400, random_state=rng), d.online()
    assert_close(live.forecast(1)[0][0], d.C @ d.mu + d.mean)
    assert sum(map(live.update, y)) == pytest.approx(d.log_likelihood(y), rel=1e-10)
    assert_close(live.mean, d.filter(y).means[-1])
    assert_close(live.covariance, d.filter(y).covariances[-1])
    assert_close(live.forecast(3), d.forecast(y, 3))
    assert live.update(np.ma.masked_all(20)) == 0
    assert_close(live.forecast(2), np.array(d.forecast(y, 3))[:, 1:])


@pytest.mark.parametrize("bad", [np.ones(4), np.r_[1, 2, np.inf], np.full(3, 1e200), ["a"] * 3, {}])
def test_a_refused_frame_leaves_the_online_filter_as_it_was(rng, bad):
    d = random_texture(rng, 2, 3)
    live, y = d.online(), rng.integers(0, 5, (2, 3))
    live.update(y[0])
    with pytest.raises(ValueError, match=r"y |overflows"):
        live.update(bad)
    assert live.update(y[1].tolist()) == d.frame_log_likelihood(y)[1]
    assert live.n_frames == 2


def test_every_way_to_mark_a_gap_and_every_shape(rng):
    d, whole = random_texture(rng, 3, 4), rng.integers(0, 99, (5, 6, 4))
    masked = np.ma.array(whole, mask=rng.random(whole.shape) < 0.2)
    Y = masked.astype(float).filled(np.nan)
    expected = [d.log_likelihood(y) for y in Y]
    for form in (Y, Y.astype("f4"), masked, list(masked), [list(y) for y in masked]):
        assert_close(d.log_likelihood(form), expected)
    assert d.log_likelihood(list(masked[0])) == expected[0]
    assert_close(d.smooth(Y).cross_covariances[3], d.smooth(Y[3]).cross_covariances)
    assert_close(np.array(d.forecast(Y, 2))[:, 3], d.forecast(Y[3], 2))
    assert_close(np.array(d.impute(Y))[:, 3], d.impute(Y[3]))


def test_frames_of_a_view_are_scored_as_they_are_read(rng):
    d, patches = random_texture(rng, 2, 9), PatchExtractor((4, 3, 3)).extract(rng.random((8, 9, 9)))
    view = replace(as_sequences(patches), scale=3.0, center=True, form=None)
    assert_close(d.frame_log_likelihood(view).sum(axis=1), d.log_likelihood(view), 1e-5)


def test_a_mixture_is_recovered_through_gaps_on_any_number_of_threads(rng):
    truth = Mixture(
        with_channel_noise(random_texture(rng, 2, 4, mean=np.zeros(4)), rng) for _ in "ab"
    )
    Y, labels = truth.sample(60, 80, rng, return_labels=True)
    Y[::2][rng.random(Y[::2].shape) < 0.3] = np.nan
    Y[1] = np.nan
    one, three = (fit_mixture(Y, 2, 2, random_state=0, n_jobs=jobs) for jobs in (1, 3))
    assert np.array_equal(one.history, three.history)
    assert np.diff(one.history).min() > -1e-9
    assert one.history[-1] == pytest.approx(
        one.mixture.log_likelihood(Y).sum() / np.isfinite(Y).sum()
    )
    assert len(set(zip(labels[2:], one.labels[2:], strict=True))) == 2


def test_a_long_recording_is_imputed_from_its_smoothed_states(rng):
    d = random_texture(rng, 3, 40)
    Y = rng.normal(size=(2000, 40))
    Y[gaps := (rng.random(Y.shape) < 0.2) & (np.arange(2000) // 700 != 1)[:, None]] = np.nan
    states, (filled, spread) = d.smooth(Y), d.impute(Y)
    variances = np.einsum("ij,tjk,ik->ti", d.C, states.covariances, d.C) + d.r
    assert_close(filled, np.where(gaps, states.means @ d.C.T + d.mean, Y))
    assert_close(spread, gaps * variances)
