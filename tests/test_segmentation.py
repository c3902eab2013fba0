import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import rand_score

from dtcore import segment
from dtcore.datasets import make_composite, simulate


@pytest.mark.parametrize("kinds", [("water", "rain"), ("water", "smoke", "rain")])
def test_regions_of_equal_brightness_and_contrast(kinds):
    clip, mask = make_composite(kinds, size=(56, 64), equalize=True, random_state=0)
    labels = segment(clip, len(kinds), random_state=0)
    assert rand_score(mask.ravel(), labels.ravel()) > 0.93
    assert_array_equal(segment(clip, len(kinds), random_state=0, n_jobs=1), labels)
    assert np.mean(segment(clip * 1e-6, len(kinds), random_state=0) == labels) > 0.99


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
