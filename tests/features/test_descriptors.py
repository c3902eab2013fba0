"""Each descriptor and the soft bins, against their formulas in NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from small_blocks import noise, only_block

from dtcore import PatchExtractor
from dtcore._native import patches_core
from dtcore.features.descriptors import (
    BLUENESS,
    Brightness,
    Contrast,
    Count,
    Flow,
    Hue,
    HueOfChange,
    Measure,
    describe,
)


def cut_out(video, block):
    length, rows, columns = block.cut.size
    return np.array(
        [video[t : t + length, y : y + rows, x : x + columns] for t, y, x in block.corners]
    )


@pytest.mark.parametrize("peak", [None, 0.7])
def test_descriptors_report_what_normalisation_removed(peak):
    video = noise(12, 7, 7, 3)
    block = only_block(video, PatchExtractor((6, 3, 2), (3, 2, 2), normalize="mean"))
    patches, level = cut_out(video, block).reshape(-1, 6, 6, 3) / 255, peak or block.level
    motion = patches.var(axis=1).mean(axis=(1, 2))
    detail = patches.mean(axis=1).var(axis=1).mean(axis=1)
    color = patches.mean(axis=(1, 2))
    brightness = color.mean(axis=1)
    floored = np.maximum(brightness, 0.7 * level)
    expected = {
        Count(): 0 * motion,
        Contrast("motion"): np.log2(motion / (level / 256) ** 2 + 0.1) / 12,
        Contrast("detail", lowest=0.1, octaves=2): np.log2(detail / (0.1 * level) ** 2 + 0.1) / 4,
        Brightness(): brightness / level,
        Hue("blue", BLUENESS, spread=0.6, darkest=0.7): 0.5 + color @ BLUENESS / (1.2 * floored),
    }
    assert_allclose(block.motion, motion)
    found = describe(block, [each.measure for each in expected], peak)
    assert_allclose(found, list(expected.values()))


def test_flow_matches_a_dense_regression_and_tells_drift_from_flicker():
    t, y, x = np.mgrid[:8, :12, :12]
    patches = PatchExtractor((8, 3, 3), (8, 3, 3))
    drift = np.sin(0.5 * (x - 0.4 * t)) + np.cos(0.4 * (y + 0.2 * t))
    assert describe(only_block(drift, patches), [Flow().measure]).min() > 0.85
    block = only_block(flicker := noise(8, 12, 12) / 255, patches)
    (flows,) = describe(block, [Flow().measure])
    for patch, flow in zip(cut_out(flicker, block), flows, strict=True):
        cubes = sliding_window_view(patch, (2, 2, 2))
        gt, *space = (np.diff(cubes, axis=axis).sum(axis=(3, 4, 5)).ravel() for axis in (3, 4, 5))
        G = np.transpose(space)
        velocity = np.linalg.solve(G.T @ G + 0.01 * np.sum(G**2) * np.eye(2), G.T @ gt)
        assert flow == pytest.approx(gt @ G @ velocity / (gt @ gt))


def test_colour_of_the_change_ignores_what_lies_behind():
    video = noise(8, 9, 9, 1) / 255 * np.array([0.5, 0.3, 0.1]) + [0, 0.2, 0.4]
    block = only_block(video, PatchExtractor((8, 3, 3), gray=True))
    slopes, hues = (
        describe(block, [Measure(quantity, mix=tuple(mix)) for mix in np.eye(3)]).T
        for quantity in ("hue_of_change", "hue")
    )
    assert_allclose(slopes, np.tile([5 / 3, 1, 1 / 3], (9, 1)))
    middles = video[:, 1::3, 1::3].reshape(8, 9, 3)
    assert_allclose(hues, middles.mean(axis=0) / middles.mean(axis=(0, 2))[:, None])

    change = middles.mean(axis=2).var(axis=0)
    damped = change / (change + (0.1 * block.level) ** 2) * (slopes @ BLUENESS)
    found = describe(block, [HueOfChange("blue", BLUENESS, spread=2, noise=0.1).measure])
    assert_allclose(found[0], 0.5 + damped / 4)


@pytest.mark.parametrize("quantity", ["hue", "hue_of_change"])
def test_grey_frames_have_no_hue(quantity):
    with pytest.raises(ValueError, match="needs frames in colour"):
        describe(only_block(noise(8, 6, 6), PatchExtractor((8, 3, 3))), [Measure(quantity)])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("joint", [False, True])
def test_soft_bins_interpolate_linearly(joint, weighted):
    weights, *values = np.random.default_rng(0).uniform(-0.2, 1.2, (5, 50))
    rows, n_bins = [3, 0, 2], [4, 1, 3]
    a, b, c = (
        np.transpose([np.interp(values[row], np.linspace(0, 1, n), each) for each in np.eye(n)])
        for row, n in zip(rows, n_bins, strict=True)
    )
    expected = np.einsum("ni,nj,nk->nijk", a, b, c).reshape(50, -1) if joint else np.c_[a, b, c]
    (found,) = patches_core.soft_bins(values, weights, [(rows, n_bins, joint, weighted)])
    assert_allclose(found, expected * weights[:, None] if weighted else expected, atol=1e-6)
