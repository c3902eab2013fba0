import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtcore.datasets import KINDS, make_clips, make_composite, simulate


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_gives_one_scene_in_grey_and_colour(kind):
    grey = simulate(kind, 9, (20, 31), random_state=1)
    color = simulate(kind, 9, (20, 31), color=True, random_state=1)
    assert (grey.shape, grey.dtype) == ((9, 20, 31), np.uint8)
    assert_allclose(color @ [0.299, 0.587, 0.114], grey, atol=1)
    assert not np.array_equal(grey, simulate(kind, 9, (20, 31), random_state=2))
    assert simulate(kind, 1, (1, 1)).shape == (1, 1, 1)


def test_kinds_differ_in_dynamics_alone():
    clips, labels = make_clips(5, random_state=0)
    assert_array_equal(labels, np.repeat(KINDS, 5))
    moving = clips - clips.mean(1, keepdims=True)
    power = (moving**2).mean((1, 2, 3))
    lags = np.stack(
        [(moving[:, k:] * moving[:, :-k]).mean((1, 2, 3)) / power for k in (1, 3, 7)], 1
    )
    distances = np.linalg.norm(lags[:, None] - lags, axis=-1) + np.diag([np.inf] * len(lags))
    assert_array_equal(labels[distances.argmin(1)], labels)


def test_composite_regions_are_large_and_can_be_equalized():
    clip, mask = make_composite(KINDS[:3], equalize=True, random_state=0)
    assert (clip.shape, mask.shape) == ((40, 48, 48), (48, 48))
    for k in range(3):
        assert (mask == k).mean() > 0.25
        assert_allclose([clip[:, mask == k].mean(), clip[:, mask == k].std()], [120, 30], atol=2)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="kind must be one of"):
        simulate("snow")
    with pytest.raises(ValueError, match="size"):
        simulate("rain", size=48)
    with pytest.raises(ValueError, match="kinds"):
        make_composite("rain")
