import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from dtcore import denoise, remove_occlusions, write_video
from dtcore.datasets import KINDS, simulate
from dtcore.restoration.inpainting import _most_likely
from dtcore.restoration.noise import noise_level
from dtcore.restoration.tiles import Tiles, cover, local_boxes, volume_of
from dtcore.video.scale import as_pixels

WATER = simulate("water", 60, (32, 32), random_state=0)


def gain(restored, damaged, clean):
    before, after = (np.mean(np.subtract(x, clean, dtype=float) ** 2) for x in (damaged, restored))
    return 10 * np.log10(before / after)


def noisy(clip, sigma):
    return clip + np.random.default_rng(0).normal(0, sigma, clip.shape)


sides = st.tuples(*[st.integers(1, 9)] * 3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(sides, sides)
def test_boxes_cover_the_volume_and_adding_is_the_transpose_of_cutting(size, shape):
    rng, tiles = np.random.default_rng(0), cover(size, shape, [max(1, n - 1) for n in shape])
    index = np.arange(np.prod(size), dtype=np.float32).reshape(size)
    places = tiles.cut(index).astype(int)
    assert_array_equal(np.unique(places), index.ravel())
    assert_array_equal(places[-1, -1, -1], index[-shape[0] :, -shape[1] :, -shape[2] :].ravel())
    values, total = rng.random(places.shape, np.float32), np.zeros_like(index)
    tiles.add(values, total)
    assert_allclose(total.ravel(), np.bincount(places.ravel(), values.ravel()), rtol=1e-5)
    with pytest.raises(ValueError, match="outside"):
        Tiles(tiles.shape, tiles.corners + 1).cut(index)


def test_pixels_are_rounded_and_held_in_range():
    assert as_pixels(np.array([-3, 1.6, 300]), np.uint8).tolist() == [0, 2, 255]
    assert as_pixels(np.array([1e30]), np.int64)[0] > 2**62


@pytest.mark.parametrize("kind", KINDS)
def test_denoising_beats_the_best_pca(kind):
    clip = simulate(kind, 60, (24, 24), random_state=1)
    damaged = noisy(clip, 15)
    mean = damaged.mean(0)
    U, s, V = np.linalg.svd((damaged - mean).reshape(60, -1), full_matrices=False)
    ranks = [mean + ((U[:, :n] * s[:n]) @ V[:n]).reshape(clip.shape) for n in range(61)]
    best = max(gain(each, damaged, clip) for each in ranks)
    assert gain(denoise(damaged), damaged, clip) > best + 1


@pytest.mark.parametrize("sigma", [4, 30])
def test_the_noise_level_is_found_beside_black_bars(sigma):
    frames = noisy(WATER, sigma)
    frames[:, :14] = 0
    volume = volume_of(frames)
    level = noise_level(volume, local_boxes(volume), volume_of(frames == 0))
    assert level == pytest.approx(sigma, rel=0.12)


def test_denoising_keeps_colour_scale_and_dtype(tmp_path):
    clip = simulate("smoke", 30, (21, 19), color=True, random_state=2)
    damaged = as_pixels(noisy(clip, 12), np.uint8)
    write_video(tmp_path / "noisy.npy", damaged)
    restored = denoise(tmp_path / "noisy.npy", 12, n_jobs=1)
    assert restored.dtype == np.uint8
    assert gain(restored, damaged, clip) > 8
    assert_array_equal(denoise(damaged, 12, n_jobs=3), restored)
    assert_allclose((denoise(damaged * 1e-6 + 5, 12e-6) - 5) * 1e6, restored, atol=0.6)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 20, 20), (2, 3, 40), (70, 1, 1), (5, 6, 7, 3)])
def test_denoising_takes_any_size(shape):
    damaged = noisy(np.zeros(shape), 1)
    for sigma in (None, 1, 1e300):
        assert np.mean(denoise(damaged, sigma) ** 2) <= np.mean(damaged**2)
    assert_array_equal(denoise(damaged, 0), damaged)
    assert_array_equal(denoise(np.ones(shape)), np.ones(shape))


def test_the_fill_is_the_gaussian_conditional_mean():
    rng = np.random.default_rng(3)
    volume, tiles = rng.normal(size=(4, 5, 6)).astype("f4"), cover((4, 5, 6), (2, 2, 3), (1, 1, 1))
    precision = np.cov(rng.normal(size=(12, 40))).astype("f4")
    whole = np.zeros((120, 120))
    for box in tiles.cut(np.arange(120, dtype="f4").reshape(4, 5, 6)).reshape(-1, 12).astype(int):
        whole[np.ix_(box, box)] += precision
    places = rng.permutation(120)[:30]
    volume.flat[places] = 0
    expected = -np.linalg.solve(whole[np.ix_(places, places)], whole[places] @ volume.ravel())
    assert_allclose(_most_likely(volume, places, [(tiles, precision)]), expected, atol=1e-3)


@pytest.mark.parametrize(
    "corners",
    [
        {0: (3, 4), 17: (20, 25), 41: (10, 0)},
        {9: (12, 12), 30: (12, 12), 31: (12, 12)},
        {t: (8, t - 15) for t in range(20, 28)},
    ],
    ids=["scattered", "one place", "passing"],
)
def test_occluders_are_found_and_filled(corners):
    clip = simulate("smoke", 60, (32, 32), random_state=4)
    hidden = np.zeros(clip.shape, bool)
    for t, (top, left) in corners.items():
        hidden[t, top : top + 6, left : left + 7] = True
    damaged = np.where(hidden, np.uint8(255), clip)
    cleaned, mask = remove_occlusions(damaged)
    assert mask[hidden].all()
    assert mask.sum() < 1.2 * hidden.sum()
    assert gain(cleaned, damaged, clip) > 20
    assert_array_equal(cleaned[~mask], damaged[~mask])


@pytest.mark.parametrize("kind", KINDS)
def test_clean_clips_are_left_alone(kind):
    assert remove_occlusions(simulate(kind, 60, (32, 32), random_state=5))[1].mean() < 1e-3


def test_large_colour_frames_get_a_mask_at_their_own_size():
    clip = simulate("water", 24, (100, 121), color=True, random_state=6)
    damaged, (y, x) = clip.copy(), np.ogrid[:100, :121]
    disc = np.hypot(y - 41, x - 108) < 15
    damaged[9, disc] = (230, 20, 20)
    cleaned, mask = remove_occlusions(damaged, n_jobs=1)
    assert mask[9, disc].all()
    assert mask.sum() < 1.4 * disc.sum()
    assert gain(cleaned, damaged, clip) > 20
    assert_array_equal(remove_occlusions(damaged, n_jobs=3)[0], cleaned)


def test_a_given_mask_may_hide_whole_frames_or_the_same_pixels_always():
    dropped, logo = np.zeros(WATER.shape, bool), np.zeros(WATER.shape[1:], int)
    dropped[20], logo[10:13, 5:9] = True, 255
    for mask in (dropped, logo):
        damaged = np.where(mask, 0, WATER)
        cleaned, used = remove_occlusions(damaged, mask)
        assert_array_equal(used, np.broadcast_to(mask > 0, WATER.shape))
        assert gain(cleaned, damaged, WATER) > 10


@pytest.mark.parametrize("shape", [(8, 1, 1), (9, 2, 30), (12, 5, 5, 3)])
def test_tiny_and_still_clips_have_no_occlusions(shape):
    for clip in (np.ones(shape), noisy(np.ones(shape), 1)):
        assert_array_equal(remove_occlusions(clip)[0], clip)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="sigma"):
        denoise(WATER, -1)
    with pytest.raises(ValueError, match="has 3 frames"):
        remove_occlusions(WATER[:3])
    with pytest.raises(ValueError, match=r"\(32, 32\), not \(4, 4\)"):
        remove_occlusions(WATER, np.ones((4, 4)))
    with pytest.raises(ValueError, match="whole video"):
        remove_occlusions(WATER, np.ones((32, 32)))
