"""The heads, against their definitions and against scikit-learn."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from dtcore.features.encoder import Blocks
from dtcore.recognition.folds import stratified_folds
from dtcore.recognition.heads import kernels, ridge, svm
from dtcore.recognition.heads.calibration import Sigmoid, Softmax
from dtcore.recognition.heads.head import Examples
from dtcore.recognition.heads.methods import METHODS


def roots(n_classes, each, seed):
    rng, y = np.random.default_rng(seed), np.tile(np.arange(n_classes), each)
    X = rng.poisson(1.5 + 3 * np.eye(8)[y]).astype(float)
    return np.sqrt(X / X.sum(axis=1, keepdims=True)), y


def trained(method, X, y):
    return (
        METHODS[method]
        .train(Examples(X, Blocks((8,), (1,)), y, np.arange(len(y)), np.random.default_rng(0)))
        .head
    )


def test_kernels_follow_table_3():
    X = roots(3, 4, 0)[0]
    a, b = X[:, None] ** 2, X[None] ** 2
    assert (a + b == 0).any()
    chi = np.divide((a - b) ** 2, a + b, out=np.zeros((12, 12, 8)), where=a + b > 0).sum(axis=2) / 2
    assert_allclose(kernels.chi_square_distance(X, X), chi, atol=1e-12)
    assert_allclose(kernels.intersection(X, X), np.minimum(a, b).sum(axis=2))
    assert_allclose(np.cos(kernels.square_root_distance(X, X)), np.sqrt(a * b).sum(axis=2))


@pytest.mark.parametrize("method", ["sr1", "sr3", "cs1", "cs3"])
def test_neighbours(method):
    (X, y), (new, _) = roots(2, 15, 0), roots(2, 30, 1)
    distance = kernels.square_root_distance if "sr" in method else kernels.chi_square_distance
    peer = KNeighborsClassifier(int(method[-1]), metric="precomputed").fit(distance(X, X), y)
    scores = trained(method, X, y).scores(new)
    assert_array_equal(scores.argmax(axis=1), peer.predict(distance(new, X)))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("method", ["csk", "ecs", "int", "bck"])
def test_stored_support_vectors_give_libsvms_margins(method, n_classes, monkeypatch):
    monkeypatch.setattr(svm, "_COSTS", (10.0,))
    (X, y), (new, _) = roots(n_classes, 10, 0), roots(n_classes, 10, 1)
    head = trained(method, X, y)
    kernel = {
        "csk": lambda a, b: 1 - 4 * kernels.chi_square_distance(a, b),
        "ecs": lambda a, b: np.exp(-head.gamma * kernels.chi_square_distance(a, b)),
        "int": kernels.intersection,
        "bck": kernels.bhattacharyya,
    }[method]
    peer = SVC(C=10, kernel=kernel, decision_function_shape="ovo").fit(X, y)
    margins = peer.decision_function(new)
    first = -margins if n_classes == 2 else margins[:, : n_classes - 1].min(axis=1)
    assert_allclose(head.scores(new)[:, 0], first, atol=1e-9)
    clear = head.scores(new).max(axis=1) > 0
    assert_array_equal(head.scores(new).argmax(axis=1)[clear], peer.predict(new)[clear])


def train_ridge(X, y, groups=None, widths=None):
    widths, groups = widths or X.shape[1:], np.arange(len(y)) if groups is None else groups
    return ridge.train_ridge_classifier(
        Examples(X, Blocks(widths, (1,) * len(widths)), y, groups, None)
    )


def test_ridge_holds_out_whole_groups_exactly(monkeypatch):
    monkeypatch.setattr(ridge, "SETTINGS", replace(ridge.SETTINGS, penalties=(0.2,)))
    (X, y), groups = (part[:22] for part in roots(3, 8, 0)), np.arange(22) // 5
    targets, weights = np.eye(3)[y], 22 / 3 / np.bincount(y)[y]
    head, held_out, _ = train_ridge(X, y, groups)
    (gram,) = head.kernels(X)

    def refit(rows):
        peer = KernelRidge(0.1, kernel="precomputed")
        peer.fit(gram[np.ix_(rows, rows)], targets[rows] - 1 / 3, sample_weight=weights[rows])
        # What the missing group took from the mean of each class is given back.
        return peer.predict(gram[:, rows]) + 2 / 3 - np.average(targets[rows], 0, weights[rows])

    assert_allclose(head.scores(X), refit(groups >= 0), atol=1e-9)
    for group in range(5):
        assert_allclose(
            held_out[groups == group], refit(groups != group)[groups == group], atol=1e-9
        )


def test_ridge_gradient_matches_differences():
    (X, y), step = roots(3, 8, 0), 1e-6 * np.eye(8)
    head = train_ridge(X, y, widths=(3, 5)).head
    assert len(head.gammas) > 1
    differences = (head.scores(X[0] + step) - head.scores(X[0] - step)) / 2e-6
    assert_allclose(head.gradient(X[0]), differences, atol=1e-6)


def test_ridge_prefers_the_block_that_holds_across_groups():
    """The first block names the recording, and so the label, but says nothing of a new one."""

    def recordings(seed):
        rng, groups = np.random.default_rng(seed), np.arange(120) // 6
        scene = rng.normal(size=(20, 2))[groups] + rng.normal(0, 0.01, (120, 2))
        return np.c_[scene, groups % 2 + rng.normal(0, 0.4, 120), np.ones(120)], groups % 2, groups

    (X, y, groups), (new, truth, _) = recordings(0), recordings(1)
    careful, fooled = (train_ridge(X, y, each, (2, 1, 1)).head for each in (groups, None))
    accuracy = [np.mean(head.scores(new).argmax(axis=1) == truth) for head in (careful, fooled)]
    assert accuracy[0] > 0.85 > accuracy[1]


def test_ridge_keeps_rare_classes_when_its_centres_run_out(monkeypatch):
    X, y = roots(3, 200, 0)
    X, y = (part[(y < 2) | (np.arange(600) < 15)] for part in (X, y))
    exact = train_ridge(X, y).head.scores(X).argmax(axis=1)
    monkeypatch.setattr(ridge, "SETTINGS", replace(ridge.SETTINGS, most_centres=60))
    head = train_ridge(X, y).head
    assert len(head.centres) == 60
    assert np.mean(head.scores(X).argmax(axis=1) == exact) > 0.95
    assert (head.scores(X[y == 2]).argmax(axis=1) == 2).all()


def test_calibration_recovers_planted_probabilities():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 3))
    drawn = rng.multinomial(1, softmax(2.5 * scores, axis=1))
    assert Softmax.fit(scores, drawn).inverse_temperature == pytest.approx(2.5, rel=0.07)
    yes = rng.random(scores.shape) < 1 / (1 + np.exp(1 - 3 * scores))
    assert astuple(Sigmoid.fit(scores, yes * 1.0)) == pytest.approx((3, -1), rel=0.07)


def test_folds_keep_groups_whole_and_spread_classes():
    y, groups = np.repeat([0, 1, 2], [30, 6, 2]), np.arange(38) // 2
    folds = stratified_folds(y, groups, 5, np.random.default_rng(0))
    assert_array_equal(folds[::2], folds[1::2])
    assert np.bincount(folds[y == 0]).tolist() == [6] * 5
    assert len(set(folds[y == 1])) == 3
