"""Background subtraction: its kernels against NumPy and SciPy, then what users see."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import ndimage, stats

import dtcore
from dtcore import BackgroundSubtractor
from dtcore._native import background_core as core
from dtcore.datasets import simulate

SIZE, SIDE = (72, 96), 28


def water(n_frames=140, color=True, size=SIZE):
    return simulate("water", n_frames, size, color=color, random_state=1).astype(float) * 0.8


def with_box(frames, lefts):
    """Paints a box at the column that `lefts` gives for each frame, and returns where."""
    truth = np.zeros(frames.shape[:3], bool)
    for t, left in lefts.items():
        truth[t, 20 : 20 + SIDE, left : left + SIDE] = True
    frames[truth] = (250, 200, 40) if frames.ndim == 4 else 250
    return truth


def crossing(color=True):
    frames = water(color=color)
    return frames, with_box(frames, {t: 2 * (t - 108) for t in range(108, 140)})


def masks_of(frames, subtractor=None):
    subtractor = subtractor or BackgroundSubtractor()
    return np.array([subtractor.apply(frame) for frame in frames])


def f_measure(masks, truth):
    return 2 * np.sum(masks & truth) / (masks.sum() + truth.sum())


def lanes(mixtures):
    """(pixels, components, parameters), from the core's blocked layout."""
    return np.moveaxis(mixtures, -1, 1).reshape(-1, *mixtures.shape[1:3])


def test_surprise_is_the_least_cost_of_a_gaussian():
    rng, (h, w) = np.random.default_rng(0), (5, 7)
    mixtures = rng.uniform(0.05, 1, core.mixtures_shape(h * w)).astype(np.float32)
    looks, floors = rng.uniform(-1, 2, (4, h, w)), rng.uniform(0.01, 0.1, (4, h, w))
    enough, scene = rng.uniform(0.1, 0.5, (h, w)), rng.uniform(0.5, 2, 4)
    surprise, matched, usual = core.score_looks(mixtures, looks, floors, enough, scene, 2, 5, 1)

    weights, means, variances = np.split(lanes(mixtures)[: h * w], [1, 5], axis=2)
    x, weights = looks.reshape(4, -1).T[:, None], weights[..., 0]
    spreads = np.sqrt(variances + floors.reshape(4, -1).T[:, None])
    density = stats.norm.logpdf(x, means, spreads) - stats.norm.logpdf(0, 0, np.sqrt(scene))
    costs = -density.sum(axis=2) - np.log(weights)
    shortfall = np.log(enough.reshape(-1, 1) / weights).clip(0)
    # The core's logarithms are good to 0.03 each.
    np.testing.assert_allclose(surprise.ravel(), (costs + 2 * shortfall).min(axis=1), atol=0.17)
    is_near = np.sum(((x - means) / spreads) ** 2, axis=2) < 5
    np.testing.assert_array_equal(matched.ravel() >= 0, is_near.any(axis=1))
    np.testing.assert_array_equal(usual.reshape(4, -1).T, means[range(h * w), weights.argmax(1)])


def test_a_mixture_learns_the_weights_means_and_variances_of_its_source():
    rng, shape, ones = np.random.default_rng(0), (3, 3), np.ones(4)
    mixtures = np.zeros(core.mixtures_shape(9), np.float32)
    floors, enough = np.full((4, *shape), 1e-3), np.ones(shape)
    for t in range(1, 3001):
        looks = rng.normal(size=(4, *shape)) + 20 * (rng.random(shape) < 0.3)
        _, matched, _ = core.score_looks(mixtures, looks, floors, enough, ones, 0, 100, 1)
        core.learn_looks(mixtures, looks, matched, np.full(shape, 1 / t), ones, 0, 1)
    expected = [[0.7, *[0] * 4, *[1] * 4], [0.3, *[20] * 4, *[1] * 4]]
    for mixture in lanes(mixtures)[:9]:
        heaviest = mixture[np.argsort(-mixture[:, 0])[:2]]
        np.testing.assert_allclose(heaviest, expected, atol=0.2)
        np.testing.assert_allclose(heaviest[:, 0], [0.7, 0.3], atol=0.03)


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (13, 21)])
def test_filters_agree_with_scipy(shape):
    plane, taps = np.random.default_rng(0).random(shape, np.float32), np.array([1, 2, 3, 4, 5.0])
    blurred = ndimage.correlate(plane, np.outer(taps, taps), mode="nearest")
    np.testing.assert_allclose(core.blur(plane, taps), blurred, rtol=1e-5)
    ranges = ndimage.morphological_gradient(plane, 3, mode="nearest")
    np.testing.assert_array_equal(core.local_range(plane), ranges)
    large = ndimage.zoom(plane - 0.5, 3, order=1, mode="nearest", grid_mode=True)[:-1, :-2]
    np.testing.assert_array_equal(core.enlarge(plane - 0.5, *large.shape, 3), large > 0)


@pytest.mark.parametrize("factor", [2, 3])
def test_shrinking_averages_squares_even_at_the_border(factor):
    frame = np.random.default_rng(0).integers(0, 256, (7, 11, 3), np.uint8)
    planes = core.shrink(frame, factor, 10, 1)
    for y, x in np.ndindex(planes.shape[1:]):
        r, g, b = frame[y * factor :, x * factor :][:factor, :factor].mean(axis=(0, 1)) / 10
        expected = (r + g + b) / 3, (r - b) / 2, g / 2 - (r + b) / 4
        np.testing.assert_allclose(planes[:, y, x], expected, atol=1e-4)


def test_a_stray_is_known_nearby_and_only_for_its_own_look():
    bins, looks = core.Binning(4, 0, 1, 1, 1, 2), np.zeros((4, 16, 16))
    counts, weights = np.zeros(bins.shape(16, 16), np.float32), np.zeros((16, 16))
    weights[:4, :4] = 1
    bins.add(counts, looks, weights, 0.5)
    looks[0, 0, 0] = 3
    seen = bins.read(counts, looks, np.ones((16, 16), bool))
    assert seen[1, 1] == 0.5 / 4
    assert 0 < seen[6, 6] < seen[5, 5] < seen[1, 1]
    assert seen[0, 0] == seen[9, 9] == 0


@pytest.mark.parametrize("color", [True, False])
def test_it_finds_a_box_on_water_and_leaves_the_water(color):
    frames, truth = crossing(color)
    masks = masks_of(frames)
    assert (masks.dtype, masks.shape) == (bool, truth.shape)
    assert masks[50:108].mean() < 0.002
    assert f_measure(masks[108:], truth[108:]) > 0.85


@pytest.mark.parametrize(
    "stored",
    [
        lambda x: x.astype(np.uint16) * 16,
        lambda x: x.astype(">u2"),
        lambda x: x.astype(np.int32),
        lambda x: x.astype(np.float32) / 255,
        lambda x: x * 1e-60,
        lambda x: x * 1e60,
        np.asfortranarray,
        lambda x: x[..., ::-1],
    ],
)
def test_type_gain_and_layout_do_not_matter(stored):
    frames = crossing()[0].astype(np.uint8)
    assert f_measure(masks_of(stored(frames)), masks_of(frames)) > 0.995


@pytest.mark.parametrize("offset", [-100, 3000])
def test_black_need_not_be_zero(offset):
    frames, truth = crossing(color=False)
    assert f_measure(masks_of(frames + offset)[50:], truth[50:]) > 0.85


def test_large_frames_of_odd_size_get_masks_of_their_own_size():
    def large(frame):
        return frame.repeat(5, 0).repeat(5, 1)[:-1, :-3]

    frames, truth = crossing()
    masks = masks_of(map(large, frames), BackgroundSubtractor(max_side=70))
    assert f_measure(masks[108:], np.array([large(each) for each in truth[108:]])) > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2, 3), (9, 9, 1)])
def test_tiny_frames_work(shape):
    frames = np.random.default_rng(0).random((30, *shape))
    frames[20:, :5] += 9
    assert masks_of(frames).shape == (30, *shape[:2])


@pytest.mark.parametrize("level", [0, 100])
def test_a_blank_background(level):
    frames = np.full((60, *SIZE), level, np.uint8)
    truth = with_box(frames, {t: 3 * (t - 40) for t in range(40, 60)})
    assert f_measure(masks_of(frames), truth) > 0.9


@pytest.mark.parametrize("last", [0.4, 2.5])
def test_it_follows_the_light(last):
    frames, truth = crossing()
    frames *= np.geomspace(1, last, len(frames))[:, None, None, None]
    masks = masks_of(frames)
    assert masks[50:108].mean() < 0.002
    assert f_measure(masks[108:], truth[108:]) > 0.85


def test_it_follows_light_that_changes_in_one_part():
    frames = water(400)
    frames[:, :, :40] *= np.linspace(1, 0.6, 400)[:, None, None, None]
    assert masks_of(frames)[50:].mean() < 0.002


def test_an_object_in_the_first_frames_leaves_no_ghost():
    frames = water(180)
    with_box(frames, dict.fromkeys(range(100), 30))
    truth = with_box(frames, dict.fromkeys(range(170, 180), 50))
    masks = masks_of(frames)
    assert masks[102:170].mean() < 0.002
    assert f_measure(masks[170:, :, 60:], truth[170:, :, 60:]) > 0.8


def test_an_object_that_stops_is_held_then_learned_and_leaves_no_ghost():
    frames = water(420)
    truth = with_box(frames, dict.fromkeys(range(200, 380), 30))
    masks = masks_of(frames, BackgroundSubtractor(history=200))
    assert f_measure(masks[200:280], truth[200:280]) > 0.85
    assert not masks[360:380].any()
    assert masks[382:].mean() < 0.002


@pytest.mark.parametrize("before", ["black", "flame"])
def test_a_new_scene_is_learned_afresh(before):
    frames, truth = crossing()
    other = simulate("flame", 300, SIZE, color=True, random_state=0) * (before == "flame")
    masks = masks_of([*other, *frames])[300:]
    assert masks[50:108].mean() < 0.002
    assert f_measure(masks[108:], truth[108:]) > 0.85


def test_a_blinking_lamp_becomes_background():
    frames = water(300)
    with_box(frames, {t: 30 for t in range(300) if t % 20 >= 10})
    assert masks_of(frames)[150:].mean() < 0.002


def test_judging_without_learning_changes_nothing():
    frames, truth = crossing()
    subtractor = BackgroundSubtractor()
    with pytest.raises(ValueError, match="no frame has been learned"):
        subtractor.apply(frames[0], learn=False)
    masks_of(frames[:108], subtractor)
    before = pickle.dumps(subtractor)
    assert f_measure(subtractor.apply(frames[125], learn=False), truth[125]) > 0.85
    assert pickle.dumps(subtractor) == before


def test_threads_do_not_change_the_result():
    frames = water(30, size=(480, 640))
    with_box(frames, {t: 9 * t for t in range(20, 30)})
    one, three = BackgroundSubtractor(n_jobs=1), BackgroundSubtractor(n_jobs=3)
    masks = masks_of(frames, one)
    assert masks.any()
    np.testing.assert_array_equal(masks, masks_of(frames, three))
    np.testing.assert_array_equal(one._model.mixtures, three._model.mixtures)


@pytest.mark.parametrize("seen", [0, 115])
def test_it_goes_on_alike_after_saving_or_pickling(seen, tmp_path):
    frames, subtractor = crossing()[0], BackgroundSubtractor(300, 5, max_side=40)
    masks_of(frames[:seen], subtractor)
    dtcore.save(subtractor, tmp_path / "scene.dtm")
    copies = dtcore.load(tmp_path / "scene.dtm"), pickle.loads(pickle.dumps(subtractor))
    expected = masks_of(frames[seen:], subtractor)
    assert expected.any()
    for copy in copies:
        np.testing.assert_array_equal(masks_of(frames[seen:], copy), expected)


def test_memory_is_flat():
    frames, subtractor, used = crossing()[0], BackgroundSubtractor(), []
    tracemalloc.start()
    for _ in range(4):
        masks_of(frames, subtractor)
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[1] < 20_000


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "not None"),
        ("clip.mp4", "real numbers"),
        (np.zeros((8, 8), complex), "real numbers"),
        (np.full((8, 8), np.nan), "finite"),
        (np.zeros(8), "one picture"),
        (np.zeros((0, 8)), "one picture"),
        (np.zeros((5, 8, 8)), "one picture"),
        (np.zeros((8, 9)), r"those before it had \(8, 8\)"),
        (np.zeros((8, 8, 3)), "those before it"),
    ],
)
def test_a_bad_frame_is_refused_and_nothing_is_lost(frame, message):
    subtractor = BackgroundSubtractor()
    subtractor.apply(np.ones((8, 8)))
    before = pickle.dumps(subtractor)
    with pytest.raises(ValueError, match=message):
        subtractor.apply(frame)
    assert pickle.dumps(subtractor) == before


@pytest.mark.parametrize(
    "option", [{"history": 0}, {"threshold": 0}, {"threshold": 16}, {"max_side": 0}, {"n_jobs": 0}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        BackgroundSubtractor(**option)


@pytest.mark.parametrize("factor", [3e-4, 3e3])
def test_a_scale_that_has_wandered_is_brought_back_without_harm(factor):
    frames, subtractor = crossing()[0], BackgroundSubtractor()
    expected = masks_of(frames)[100:]
    masks_of(frames[:100], subtractor)
    subtractor._model.rescale(factor)
    assert f_measure(masks_of(frames[100:], subtractor), expected) > 0.99
    assert 0.1 < subtractor._model.scale / frames.max() < 10
