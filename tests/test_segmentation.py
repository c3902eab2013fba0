import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter
from sklearn.metrics import adjusted_rand_score, rand_score

from dtcore import segment
from dtcore.datasets import make_composite, simulate


@pytest.mark.parametrize("kinds", [("water", "rain"), ("water", "smoke", "rain")])
def test_regions_of_equal_brightness_and_contrast(kinds):
    clip, mask = make_composite(kinds, size=(56, 64), equalize=True, random_state=0)
    labels = segment(clip, len(kinds), random_state=0)
    assert rand_score(mask.ravel(), labels.ravel()) > 0.93
    assert_array_equal(segment(clip, len(kinds), random_state=0, n_jobs=1), labels)
    assert np.mean(segment(clip * 1e-6, len(kinds), random_state=0) == labels) > 0.99


@pytest.mark.parametrize("rates", [(6, 14, 10), (2, 6, 4), (20, 45, 30)])
def test_regions_that_differ_only_in_how_fast_they_beat(rates):
    rng, (rows, columns) = np.random.default_rng(0), np.mgrid[:64, :64]
    hertz = np.zeros((64, 64))
    for (y, x), rate in zip([(17, 17), (18, 46), (46, 31)], rates, strict=True):
        hertz[np.hypot(rows - y, columns - x) < 12] = rate
    phase = 2 * np.pi * (hertz * np.arange(400)[:, None, None] / 200 + columns / 25)
    phase += 12 * gaussian_filter(rng.normal(size=hertz.shape), 2)
    frames = 1800 + (hertz > 0) * 60 * np.sin(phase) + rng.normal(0, 20, phase.shape)
    labels = segment(frames.astype(np.uint16), 4, random_state=0)
    assert adjusted_rand_score(hertz.ravel(), labels.ravel()) > 0.85


def test_per_frame_follows_a_moving_edge():
    water, rain = (simulate(kind, 120, (40, 64), random_state=0) for kind in ("water", "rain"))
    mask = np.arange(64) < np.linspace(12, 52, 120)[:, None, None] + np.zeros((40, 1))
    labels = segment(np.where(mask, water, rain), 2, per_frame=True, random_state=0)
    assert labels.shape == mask.shape
    assert max(np.mean(labels == mask), np.mean(labels != mask)) > 0.95


def test_a_still_background_is_a_region_at_the_clips_own_size():
    clip = np.full((16, 100, 300, 3), 90, np.uint8)
    clip[:, :, :100] = simulate("water", 16, (100, 100), color=True, random_state=0)
    labels = segment(clip, 2, random_state=0)
    assert np.mean(labels == (np.arange(300) < 100)) > 0.97


def test_unusable_clips():
    with pytest.raises(ValueError, match="no motion"):
        segment(np.ones((20, 16, 16)), 2)
    with pytest.raises(ValueError, match="has 3 frames"):
        segment(simulate("rain", 3), 2)


def test_a_long_clip_is_sampled_to_its_end():
    clip = np.full((900, 24, 48), 90, np.uint8)
    clip[-150:, :, :16] = simulate("water", 150, (24, 16), random_state=0)
    assert np.mean(segment(clip, 2, random_state=0) == (np.arange(48) < 16)) > 0.9


def test_many_regions_share_their_components():
    tiles = [
        simulate(kind, 40 * speed, (32, 32), random_state=speed)[::speed]
        for kind in ("water", "flame", "smoke", "rain")
        for speed in (1, 2, 4)
    ]
    clip = np.block([tiles[:4], tiles[4:8], tiles[8:]])
    mask = np.kron(np.arange(12).reshape(3, 4), np.ones((32, 32), int))
    labels = segment(clip, 12, random_state=0)
    assert len(np.unique(labels)) == 12
    assert rand_score(mask.ravel(), labels.ravel()) > 0.9
