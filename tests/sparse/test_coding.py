import signal
import threading
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard
from sklearn.linear_model import ElasticNet

from dtcore import _native, elastic_net
from dtcore._native import sparse_core
from dtcore.sparse import coding

KINDS = ["random", "twice", "zeros", "ties", "coherent", "low rank", "near twins", "any norm"]


@pytest.fixture(scope="module", params=_native.AVAILABLE, autouse=True)
def core(request):
    """Runs every test on each instruction set in turn."""
    module = import_module(f"dtcore._native._core_{request.param}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(coding, "sparse_core", module)
        patch.setitem(globals(), "sparse_core", module)
        yield


def problem(kind, k, m, seed):
    rng = np.random.default_rng(seed)
    Y, D = rng.normal(size=(5, m)), rng.normal(size=(k, m))
    if kind == "ties":
        return rng.integers(-2, 3, Y.shape) * 1.0, rng.integers(-1, 2, D.shape) * 1.0
    if kind == "coherent":
        D += 3 * rng.normal(size=m)
    if kind == "low rank":
        D = (
            rng.normal(size=(k, m // 2 + 1))
            @ np.linalg.qr(rng.normal(size=(m, m)))[0][: m // 2 + 1]
        )
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    if kind == "twice":
        D = np.vstack([D, D, -D[:1]])
    if kind == "near twins":
        D = np.vstack([D, D + 10.0 ** rng.integers(-12, -3) * rng.normal(size=D.shape)])
        Y = rng.normal(size=(5, k)) @ D[:k]
    if kind == "zeros":
        D[::3] = Y[0] = 0
    if kind == "any norm":
        D *= 10 ** rng.uniform(-1, 1, (k, 1))
    return Y, D


def violation(Y, D, X, l1, l2):
    """How far the codes are from the optimality conditions, in extended precision."""
    Y, D, X = (np.asarray(array, np.longdouble) for array in (Y, D, X))
    slope = (Y - X @ D) @ D.T - l2 * X
    return np.where(X != 0, abs(slope - l1 * np.sign(X)), abs(slope) - l1).max()


problems = st.builds(
    problem, st.sampled_from(KINDS), st.integers(1, 70), st.integers(1, 40), st.integers(0, 10**6)
)


@settings(derandomize=True, max_examples=600, deadline=None)
@given(problems, st.floats(-5, 0.1), st.sampled_from([0, 1e-9, 0.005, 1]), st.booleans())
def test_codes_are_optimal_from_any_start(problem, log_l1, l2, warm):
    Y, D = problem
    l1 = 10**log_l1 * (abs(Y @ D.T).max() or 1)
    if warm:
        start = np.random.default_rng(0).integers(-1, 2, (len(Y), len(D))) * 1.0
        X = sparse_core.Dictionary(D, l2, 1).encode(Y, l1, start, 1)
    else:
        X = elastic_net(Y, D, l1, l2)
    assert violation(Y, D, X, l1, l2) <= 1e-9 * l1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("k", "m"), [(15, 25), (23, 40), (32, 131), (67, 33), (101, 601)])
def test_every_signal_of_a_batch_is_optimal(kind, k, m):
    """Few atoms are coded in vector lanes, and many from rounded correlations."""
    rng, D = np.random.default_rng(k), problem(kind, k, m, m)[1]
    D /= np.linalg.norm(D, axis=1).max()
    Y = rng.normal(size=(53, len(D))) * (rng.random((53, len(D))) < 0.1) @ D
    Y += rng.normal(0, 0.01, Y.shape)
    Y *= rng.choice([0, 1, 1, 1, 1, 1, 100], (53, 1))  # the loudest are too loud to be rounded
    X = elastic_net(Y, D, 0.05, 0.005)
    assert X.any() and violation(Y, D, X, 0.05, 0.005) <= 1e-9 * 0.05


@pytest.mark.parametrize("shape", ["noise", "flat", "spike"])
def test_atoms_within_rounding_of_the_bound_are_told_apart(shape):
    """Flat atoms fill the sums of 16-bit products, and spikes the 16-bit values themselves."""
    rng = np.random.default_rng(6)
    D = {
        "noise": np.linalg.qr(rng.normal(size=(256, 256)))[0],
        "flat": hadamard(256) / 16,
        "spike": np.eye(256),
    }[shape][:70]
    correlations = rng.choice([-1, 1], (20, 70)) * (1 + rng.choice([-1e-9, 1e-9], (20, 70)))
    correlations[::2, 1:] *= rng.random((10, 69)) < 0.1
    correlations[:10, 0] = 100
    X = elastic_net(correlations @ D, D, 1)
    assert_allclose(X, correlations - correlations.clip(-1, 1), rtol=0, atol=1e-12)


@pytest.mark.parametrize(("k", "m", "seed"), [(8, 7, 1), (60, 50, 2)])
def test_codes_many_times_the_signal_are_optimal(k, m, seed):
    Y, D = problem("coherent", k, m, seed)
    X = elastic_net(Y, D, l1 := 1e-5 * abs(Y @ D.T).max())
    assert abs(X).max() > 20 and violation(Y, D, X, l1, 0) <= 1e-9 * l1


def test_a_dictionary_outlives_the_array_that_it_was_made_from():
    Y, D = problem("ties", 70, 40, 7)
    coder = sparse_core.Dictionary(D.astype(int), 0.1, 1)
    np.full(D.shape, np.nan)  # takes the place of the converted atoms, if they were freed
    assert_array_equal(coder.encode(Y, 0.3, None, 1), elastic_net(Y, D, 0.3, 0.1))


def test_matches_coordinate_descent():
    Y, D = problem("random", 150, 300, 0)
    peer = ElasticNet(0.3 / 300, l1_ratio=2 / 3, fit_intercept=False, tol=1e-14).fit(D.T, Y.T)
    assert_allclose(elastic_net(Y, D, 0.2, 0.1), peer.coef_, atol=1e-10)


def test_ties_enter_together():
    assert_allclose(elastic_net([-2.5, -2.5], np.eye(2), 1), [-1.5, -1.5], rtol=1e-15)


@pytest.mark.parametrize("k", [7, 50])
def test_without_l1_it_is_ridge_or_least_squares(k):
    Y, D = problem("random", k, 20, 1)
    ridge = np.linalg.solve(D @ D.T + 0.1 * np.eye(k), D @ Y.T).T
    assert_allclose(elastic_net(Y, D, 0, 0.1), ridge, atol=1e-12)
    assert_allclose(elastic_net(Y, D, 0) @ D, Y @ np.linalg.pinv(D) @ D, atol=1e-11)


@pytest.mark.parametrize("scale", [1e-200, 1e-25, 1e-9, 1e9, 1e25, 1e200])
@pytest.mark.parametrize(("k", "m"), [(8, 12), (30, 12), (70, 90)])
def test_any_scale(scale, k, m):
    Y, D = problem("random", k, m, 2)
    X = elastic_net(Y, D, 0.1)
    assert_allclose(elastic_net(Y * scale, D, 0.1 * scale) / scale, X, atol=1e-11)
    assert_allclose(elastic_net(Y, D * scale, 0.1 * scale) * scale, X, atol=1e-11)


def test_any_layout_and_dtype():
    Y, D = problem("ties", 9, 6, 3)
    X = elastic_net(Y, D, 0.3, 0.1)
    for dtype in (">f8", "f2", "i8"):
        backwards = np.asfortranarray(Y[::-1].astype(dtype))[::-1]
        assert_array_equal(elastic_net(backwards, D.astype(dtype), 0.3, 0.1), X)
    assert elastic_net(Y[:0], D, 0.3).shape == (0, 9)
    assert not elastic_net(Y, 0 * D, 0).any()


@pytest.mark.parametrize("k", [20, 130])
def test_threads_do_not_change_the_result(k):
    rng = np.random.default_rng(4)
    Y, D = rng.normal(size=(301, 300)), rng.normal(size=(k, 300))
    assert_array_equal(elastic_net(Y, D, 20, n_jobs=1), elastic_net(Y, D, 20, n_jobs=3))


def test_ctrl_c_stops_it():
    rng = np.random.default_rng(5)
    Y, D = rng.normal(size=(3000, 400)), rng.normal(size=(800, 400))
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        elastic_net(Y, D, 1e-3, n_jobs=2)
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("Y", "D", "l1", "message"),
    [
        ([[1, np.nan]], np.eye(2), 1, r"Y has nan at \[0, 1\]"),
        (np.ones((4, 3)), np.eye(2), 1, r"\(2, 2\), not \(4, 3\)"),
        ([1, 2], [1, 2], 1, "an atom in each row"),
        ([1, 2], np.eye(2), -1, "l1 must be"),
        ([1e308, 1e308], np.ones((1, 2)), 1, "too large"),
        (np.full(40, 1e308), np.ones((70, 40)), 1, "too large"),
    ],
)
def test_bad_input_is_named(Y, D, l1, message):
    with pytest.raises(ValueError, match=message):
        elastic_net(Y, D, l1)


def test_a_gram_matrix_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match="fewer atoms"):
        elastic_net([1.0], np.ones((5_000_000, 1)), 1)


@settings(derandomize=True, deadline=None)
@given(problems, st.integers(1, 300))
def test_solves_and_products_match_dense_algebra(problem, columns):
    Y, D = problem
    rng = np.random.default_rng(columns)
    G = rng.normal(size=(columns, len(D)))
    X = G * (rng.random(G.shape) < 0.4)
    B = sparse_core.Dictionary(D, 0.1, 1).solve(X, G, 1)
    assert not B[X == 0].any()
    assert_allclose((B @ D @ D.T + 0.1 * B)[X != 0], G[X != 0], atol=1e-9)
    assert_allclose(sparse_core.sparse_product(X, False, G.T, 2), X @ G.T, atol=1e-12)
    assert_allclose(sparse_core.sparse_product(X, True, G, 2), X.T @ G, atol=1e-12)
    V = rng.normal(size=(len(D), len(D)))
    assert_allclose(sparse_core.sampled_product(X, G, V, 2), G @ V.T * (X != 0), atol=1e-12)
    with pytest.raises(ValueError, match="must have shape"):
        sparse_core.Dictionary(D, 0.1, 1).encode(Y, 1, np.ones((6, len(D))), 1)
