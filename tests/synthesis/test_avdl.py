import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from dtcore import AVDL, Video, elastic_net
from dtcore.datasets import simulate

CLIP = simulate("water", 80, (16, 16), random_state=0)


@pytest.fixture(scope="module")
def model():
    return AVDL().fit(CLIP)


def test_dynamics_improve_at_little_cost_in_reconstruction(model):
    start = AVDL(max_iter=0).fit(CLIP)
    assert model.e_x_ < 0.7 * start.e_x_
    assert model.e_y_ < 1.05 * start.e_y_
    assert np.all(np.diff(model.history_) <= 0)
    assert model.history_[0] == start.history_[0]


def test_attributes_mean_what_the_paper_says(model):
    Y, D, A = CLIP.reshape(80, -1) - CLIP.mean(0).ravel(), model.dictionary_, model.transition_
    X = elastic_net(Y, D, model.l1_, model.l2)
    assert_allclose(np.linalg.norm(D, axis=1), np.ones(20))
    assert_allclose(model.codes_, X, atol=1e-7)
    assert_allclose(model.transform(CLIP), X, atol=1e-7)
    errors = [np.linalg.norm(E, axis=1).sum() for E in (Y - X @ D, X[1:] - X[:-1] @ A.T)]
    assert_allclose([(model.e_y_, model.e_x_), model.errors(CLIP)], [errors, errors])
    assert model.compression_rate_ == np.count_nonzero(X) / CLIP.size
    growth = np.linalg.norm(np.linalg.matrix_power(A / model.spectral_radius_, 4096)) ** (1 / 4096)
    assert growth == pytest.approx(1, abs=0.01)
    frames = model.inverse_transform(X)
    assert frames.dtype == np.uint8
    assert_allclose(frames, (X @ D).reshape(CLIP.shape) + CLIP.mean(0), atol=0.5)


def test_the_printed_cost_collapses_and_its_roll_out_freezes(model):
    printed = AVDL(data_weight=0).fit(CLIP)
    assert printed.e_y_ > 1.5 * model.e_y_
    assert np.ptp(model.synthesize(400, sampler="threshold")[-50:], axis=0).max() == 0
    descended = AVDL(solver="descent").fit(CLIP).history_
    assert model.history_[-1] < descended[-1] < descended[0]


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_any_scale(scale, offset):
    plain, scaled = (AVDL(max_iter=3).fit(clip) for clip in (CLIP, CLIP * float(scale) + offset))
    assert_allclose(scaled.dictionary_, plain.dictionary_, atol=1e-5)
    assert scaled.e_x_ == pytest.approx(scale * plain.e_x_, rel=1e-4)


def test_clips_of_different_depths_mix():
    deep = Video(CLIP[50:].astype(np.uint16) * 4, white=1020)
    mixed, plain = (AVDL(max_iter=2).fit([CLIP[:50], last]) for last in (deep, CLIP[50:]))
    assert_array_equal(mixed.transition_, plain.transition_)
    assert_array_equal(*plain.transform([deep, CLIP[50:]]))


def test_threads_do_not_change_the_result():
    clip = simulate("flame", 300, (20, 20), random_state=1)
    one, three = (AVDL(200, max_iter=2, init_iter=1, n_jobs=n).fit(clip) for n in (1, 3))
    assert_array_equal(one.dictionary_, three.dictionary_)


@pytest.mark.parametrize("options", [{"n_atoms": 30}, {"l1": 1e9}, {"l1": 0, "l2": 0, "gamma": 0}])
@pytest.mark.parametrize("solver", ["lbfgs", "descent"])
def test_degenerate_settings_give_a_finite_model(options, solver):
    model = AVDL(solver=solver, **options).fit(CLIP[[0, 1, 1, 0, 2, 3, 3, 3]])
    assert all(np.isfinite(x).all() for x in (model.dictionary_, model.transition_, model.history_))
    assert model.synthesize(9, 0).shape == model.synthesize(9, 0, sampler="gaussian").shape


@pytest.mark.parametrize("name", ["n_atoms", "l1", "l2", "gamma", "data_weight", "solver"])
def test_bad_options_are_named(model, name):
    with pytest.raises(ValueError, match=name):
        clone(model).set_params(**{name: -1}).fit(CLIP)


def test_bad_shapes_are_named(model):
    with pytest.raises(ValueError, match=r"video 1 has frames of shape \(8, 16\)"):
        AVDL().fit([CLIP, CLIP[:, :8]])
    with pytest.raises(ValueError, match=r"\(frames, 20\)"):
        model.inverse_transform(np.ones((3, 4)))
    with pytest.raises(MemoryError, match="fewer atoms"):
        AVDL(10**7).fit(CLIP)
