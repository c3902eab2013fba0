"""Grouping patches, against the same rule worked out on each patch's own frames."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

import dtcore
from dtcore._native import patches_core
from dtcore.features.quick_start import QuickConfig
from dtcore.lds.stack import Stack


def autoregressions(poles, counts, m=3, length=8):
    rng = np.random.default_rng(0)
    pole = np.repeat(poles, counts)[:, None]
    Y = rng.normal(size=(len(pole), length, m))
    for t in range(1, length):
        Y[:, t] = pole * Y[:, t - 1] + np.sqrt(1 - pole**2) * Y[:, t]
    return Y.astype(np.float32)


def moments_of(Y):
    pairs = np.concatenate([Y[:, :-1], Y[:, 1:]], axis=2).reshape(-1, 2 * Y.shape[2]).astype(float)
    return pairs.T @ pairs / len(pairs)


def assert_is_regression_on_components(found, Y, n):
    """Compares in the space of frames, since the basis of the states is free."""
    m, moments = Y.shape[2], moments_of(Y)
    variances, axes = np.linalg.eigh((moments[:m, :m] + moments[m:, m:]) / 2)
    C = axes[:, -n:]
    before, after = (part.reshape(-1, m) @ C for part in (Y[:, :-1], Y[:, 1:]))
    A = np.linalg.lstsq(before, after)[0].T
    errors = after - before @ A.T
    Q, S = errors.T @ errors / len(errors), np.diag(variances[-n:])
    for ours, true in ((found.A, A), (found.Q, Q), (found.S, S)):
        assert_allclose(found.C @ ours @ found.C.T, C @ true @ C.T, atol=1e-5)
    assert found.r == pytest.approx(variances[:-n].mean(), abs=1e-5)


@pytest.mark.parametrize("n_rounds", [0, 1, 3])
def test_each_round_moves_patches_to_their_likeliest_regression(n_rounds):
    Y = autoregressions([0.8, -0.5], [61, 40])
    sizes = np.sum(Y[:, :-1] ** 2, axis=(1, 2)) + np.sum(Y[:, 1:] ** 2, axis=(1, 2))
    labels = (sizes >= np.median(sizes)).astype(int)
    for _ in range(n_rounds):
        scores = []
        for own in (Y[labels == k] for k in range(2)):
            before, after = own[:, :-1].reshape(-1, 3), own[:, 1:].reshape(-1, 3)
            A = np.linalg.lstsq(before, after)[0]
            errors = after - before @ A
            noise = multivariate_normal(cov=errors.T @ errors / len(errors))
            scores.append(noise.logpdf(Y[:, 1:] - Y[:, :-1] @ A).sum(axis=1) + np.log(len(own)))
        labels = np.argmax(scores, axis=0)
    parts, weights = patches_core.quick_mixture(Y, 2, n_rounds, 1, 1e-9, 2, 0, 0, 0)
    assert_array_equal(weights, np.bincount(labels) / len(Y))
    for k in range(2):
        assert_is_regression_on_components(Stack(*parts).take(k), Y[labels == k], 2)


def test_the_steps_that_follow_are_those_of_em():
    Y = autoregressions([0.8, -0.5], [61, 40], m=9)
    config = QuickConfig.of(dtcore.PatchExtractor((8, 3, 3), normalize="mean"), 2, 7, 0)
    start, found = (replace(config, n_steps=n).fit(Y, None, 1) for n in (0, 2))
    floor, init = config.floor * np.mean(Y**2), dtcore.Mixture.from_stack(*start)
    expected = dtcore.fit_mixture(Y, 2, init=init, max_iter=2, tol=0, floor=floor).mixture
    assert_allclose(found.weights, expected.weights, atol=1e-5)
    for name in "ACQrS":
        assert_allclose(getattr(found.stack, name), getattr(expected.stack, name), atol=1e-4)
    assert not found.stack.mu.any() and not found.stack.mean.any()


@pytest.mark.parametrize("count", [1, 3, 4, 200])
@pytest.mark.parametrize("alike", [False, True])
def test_no_group_is_lost_however_few_or_alike_the_patches(count, alike):
    Y = autoregressions([0.5], [count], m=9)
    Y = np.ones_like(Y) * Y[:1, :, :1] if alike else Y
    config = QuickConfig.of(dtcore.PatchExtractor((8, 3, 3), normalize="mean"), 4, 7, 0)
    mixture = dtcore.Mixture.from_stack(*config.fit(Y, np.random.default_rng(0), 1))
    assert len(mixture) == min(count, 4)
    assert np.isfinite(mixture.log_likelihood(Y)).all()
