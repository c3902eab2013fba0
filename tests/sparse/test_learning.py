from itertools import islice

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dtcore import elastic_net
from dtcore.sparse.cost import Iterate, Problem, tangent, transitions_within, unit_rows
from dtcore.sparse.learning import SOLVERS, plain_dictionary
from dtcore.sparse.span import Span, in_span_of

lengths = st.lists(st.integers(2, 9), min_size=1, max_size=3)
data_terms = st.sampled_from([{"mu": 0}, {"mu": 2}, {"allowance": 1}])


def random_point(lengths, k, m, data_term, seed):
    rng = np.random.default_rng(seed)
    Y, D = rng.normal(size=(sum(lengths), m)), unit_rows(rng.normal(size=(k, m)))
    if "allowance" in data_term:
        plain = Iterate(Problem(Y, transitions_within(lengths), 0.2, 0.05, 0.3), D)
        data_term = {"allowance": 0.98 * plain.e_y}
    return Iterate(Problem(Y, transitions_within(lengths), 0.2, 0.05, 0.3, **data_term), D)


points = st.builds(
    random_point, lengths, st.integers(1, 45), st.integers(2, 12), data_terms, st.integers(0, 999)
)


@settings(derandomize=True, deadline=None)
@given(points, st.booleans())
def test_gradient_matches_finite_differences(point, best_A):
    rng, h = np.random.default_rng(0), 1e-6
    A, dA = 0.3 * rng.normal(size=(2, *point.A.shape))
    dD = tangent(point.D, rng.normal(size=point.D.shape))
    ahead, here, behind = (
        Iterate(point.problem, unit_rows(point.D + t * dD), A=None if best_A else A + t * dA)
        for t in (h, 0, -h)
    )
    assume(np.array_equal(np.sign(ahead.X), np.sign(behind.X)))
    slope = np.vdot(here.gradient(), dD) + np.vdot(here.transition_gradient(), dA)
    assert (ahead.cost - behind.cost) / (2 * h) == pytest.approx(slope, rel=1e-6, abs=1e-8)
    assert_allclose(np.vecdot(here.gradient(), here.D), 0, atol=1e-10)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(lengths, st.integers(1, 45), st.integers(0, 999))
def test_cost_matches_dense_algebra_and_skips_transitions_between_clips(lengths, k, seed):
    point = random_point(lengths, k, 7, {"mu": 2}, seed)
    clips = np.split(point.X, np.cumsum(lengths)[:-1])
    X0, X1 = np.vstack([X[:-1] for X in clips]), np.vstack([X[1:] for X in clips])
    A = np.linalg.solve(X0.T @ X0 + 0.3 * np.eye(k), X0.T @ X1).T
    E, R = X1 - X0 @ A.T, point.problem.Y - point.X @ point.D
    assert_allclose(point.A, A, atol=1e-11)
    assert point.cost == pytest.approx((np.sum(E**2) + 0.3 * np.sum(A**2)) / 2 + np.sum(R**2))
    assert point.e_x == pytest.approx(np.linalg.norm(E, axis=1).sum())
    assert point.e_y == pytest.approx(np.linalg.norm(R, axis=1).sum())


def test_plain_learning_recovers_planted_atoms():
    rng = np.random.default_rng(1)
    D = unit_rows(rng.normal(size=(6, 30)))
    Y = (rng.normal(size=(600, 6)) * (rng.random((600, 6)) < 0.3)) @ D
    learned = plain_dictionary(Problem(Y, transitions_within([600]), 0.2, 0, 0), 8, 60).D
    assert abs(D @ learned.T).max(1).min() > 0.99


def test_solvers_descend_on_the_spheres_and_lbfgs_is_ahead():
    start, ends = random_point([40, 30], 8, 12, {"mu": 2}, 2), {}
    for name, solver in SOLVERS.items():
        path = [start, *islice(solver(start), 25)]
        assert np.all(np.diff([point.cost for point in path]) <= 0)
        assert_allclose(np.linalg.norm(path[-1].D, axis=1), 1)
        ends[name] = path[-1].cost
    assert ends["lbfgs"] < ends["descent"] < 0.9 * start.cost


@pytest.mark.parametrize("m", [5, 2500])
def test_span_keeps_the_frames_and_their_geometry(m):
    frames = np.random.default_rng(3).integers(0, 256, (9, m), np.uint8)
    span, centred = Span(frames), frames - frames.mean(0)
    assert span.coordinates.shape[1] == min(m, 8)
    assert_allclose(span.pixels(span.coordinates), centred, atol=1e-9)
    assert_allclose(span.coordinates @ span.coordinates.T, centred @ centred.T, rtol=1e-9)


@pytest.mark.parametrize("m", [10, 2500])
def test_frames_keep_their_codes_in_the_span_of_atoms_that_repeat(m):
    rng = np.random.default_rng(0)
    atoms = unit_rows(rng.normal(size=(5, m)))[[0, 1, 2, 3, 4, 0, 1]]
    frames, mean = rng.integers(0, 256, (9, m), np.uint8), rng.normal(128, 5, m)
    Y, D = in_span_of(atoms, frames, mean)
    assert Y.shape[1] <= 2 * len(atoms)
    assert_allclose(Y @ D.T, (frames - mean) @ atoms.T, atol=1e-9)
    assert_allclose(elastic_net(Y, D, 9, 0.1), elastic_net(frames - mean, atoms, 9, 0.1), atol=1e-7)
