"""Grouping patches, against the same rule worked out on each patch's own frames."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

import dtcore
from dtcore._native import patches_core
from dtcore.features.quick_start import QuickConfig, textures_of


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
    counts, moments = patches_core.group_patches(Y, 2, n_rounds, 1, 1e-9)
    assert_array_equal(counts, np.bincount(labels))
    assert_allclose(moments, [moments_of(Y[labels == k]) for k in range(2)], atol=1e-5)


def test_a_texture_is_recovered_from_its_moments():
    C = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 2)))[0]
    A, Q, r = np.array([[0.6, 0.5], [-0.5, 0.6]]), 0.39 * np.eye(2), 1e-4  # unit variance
    same, lag = C @ C.T + r * np.eye(5), C @ A @ C.T
    found = textures_of(np.block([[same, lag.T], [lag, same]])[None], 2, 1e-9)
    for ours, true in ((found.A, A), (found.Q, Q), (found.S, np.eye(2))):
        assert_allclose(found.C[0] @ ours[0] @ found.C[0].T, C @ true @ C.T, atol=1e-3)
    assert_allclose(found.r, [r])


@pytest.mark.parametrize("count", [1, 3, 4, 200])
@pytest.mark.parametrize("alike", [False, True])
def test_no_group_is_lost_however_few_or_alike_the_patches(count, alike):
    Y = autoregressions([0.5], [count], m=9)
    Y = np.ones_like(Y) * Y[:1, :, :1] if alike else Y
    config = QuickConfig.of(dtcore.PatchExtractor((8, 3, 3), normalize="mean"), 4, 7, 0)
    mixture = config.fit(Y, np.random.default_rng(0), 1)
    assert len(mixture) == min(count, 4)
    assert np.isfinite(mixture.log_likelihood(Y)).all()
