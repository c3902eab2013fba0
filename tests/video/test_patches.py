import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from small_blocks import noise, only_block

from dtcore import PatchExtractor, Video, write_video
from dtcore.video.patches import PatchBudget


def windows(video, size, step):
    """Every patch and its corner, by NumPy alone."""
    view = sliding_window_view(video, size, axis=(0, 1, 2))[:: step[0], :: step[1], :: step[2]]
    corners = np.argwhere(np.ones(view.shape[:3])) * step
    view = np.moveaxis(view, 3, -1) if video.ndim == 4 else view
    return view.reshape(len(corners), size[0], -1).astype(float), corners


triples = st.tuples(st.integers(1, 9), st.integers(1, 6), st.integers(1, 6))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(triples, triples, st.sampled_from([9, 30, 600]), st.booleans(), st.sampled_from("BHfd"))
def test_patches_are_the_sliding_windows(size, step, n_frames, color, code):
    video = noise(n_frames, 9, 11, *[3] * color).astype(code)
    white = {"B": 255, "H": 65535}.get(code, 1)
    patches, corners = PatchExtractor(size, step, min_motion=0).extract(video, True)
    expected, expected_corners = windows(video, size, step)
    assert_array_equal(corners, expected_corners)
    assert_allclose(patches * white, expected, atol=1e-4)


@pytest.mark.parametrize("block_frames", [1, 7, 256])
def test_a_time_factor_averages_runs_of_frames(monkeypatch, block_frames):
    monkeypatch.setattr("dtcore.video.patches._BLOCK_FRAMES", block_frames)
    video, patches = noise(50, 6, 6), PatchExtractor((4, 3, 3), (2, 3, 3), time_factor=3)
    expected = windows(video[:48].reshape(16, 3, 6, 6).mean(axis=1), patches.size, patches.step)[0]
    assert_allclose(patches.extract(video) * 255, expected, atol=1e-4)


def test_steps_longer_than_a_block_skip_frames():
    video = noise(900, 5, 5)
    corners = PatchExtractor((4, 5, 5), (400, 1, 1)).extract(video, True)[1]
    assert corners[:, 0].tolist() == [0, 400, 800]


@pytest.mark.parametrize("motion", ["mean", "min"])
def test_motion_filters(motion):
    video = (noise(30, 20, 20) * np.linspace(0, 0.1, 20)).astype(np.uint8)
    everything, corners = windows(video, (10, 4, 4), (5, 2, 2))
    moves = getattr(everything.var(axis=1), motion)(axis=1) >= 5.001
    extractor = PatchExtractor((10, 4, 4), (5, 2, 2), 5.001 / 255**2, motion)
    assert 0 < moves.sum() < len(moves)
    assert_array_equal(extractor.extract(video, True)[1], corners[moves])


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_default_filter_drops_still_patches_at_any_scale(scale):
    video = noise(20, 10, 20) * float(scale)
    video[:, :, 10:] = video[0, :, 10:]
    corners = PatchExtractor(step=(1, 5, 5)).extract(video, True)[1]
    assert set(corners[:, 2]) == {0, 5}


def test_normalisation():
    video = noise(20, 8, 8)
    raw = PatchExtractor().extract(video).astype(float)
    centred = raw - raw.mean(axis=1, keepdims=True)
    assert_allclose(PatchExtractor(normalize="mean").extract(video), centred, atol=1e-6)
    level = (
        sliding_window_view(np.mean((video / 255) ** 2, 0), (2, 2)).min(axis=(2, 3)).max() ** 0.5
    )
    spread = np.sqrt(np.mean(centred**2, axis=(1, 2), keepdims=True) + (level / 128) ** 2)
    assert_allclose(
        PatchExtractor(normalize="contrast").extract(video), centred / spread, atol=1e-5
    )


@pytest.mark.parametrize("gray", [False, True])
@pytest.mark.parametrize("code", "BHfd")
def test_a_coarse_scale_averages_whole_squares(code, gray):
    video = noise(4, 13, 20, 3).astype(code)
    block = only_block(video, PatchExtractor((4, 2, 2), max_side=7, gray=gray))
    expected = video[:, :12, :18].reshape(4, 4, 3, 6, 3, 3).mean(axis=(2, 4), dtype=float)
    expected = expected @ [[0.299], [0.587], [0.114]] if gray else expected
    assert_allclose(block.sequences.buffer, expected, rtol=1e-5)


def test_a_budget_draws_patches_by_their_motion_and_weighs_them_without_bias():
    video = noise(200, 30, 40) * np.linspace(0, 1, 40) ** 2 / 255
    patches = PatchExtractor((4, 2, 2), (4, 1, 1), min_motion=0)
    every = only_block(video[:40], patches)
    drawn = only_block(video[:40], patches, PatchBudget(200, 4, 80, motion_power=0.25))
    counts = np.bincount(drawn.positions[:, 0] // 4)
    assert_allclose(counts, np.maximum(200 * 4 / (4 + np.arange(10)), 80), rtol=0.1)
    mass = (every.motion / every.level**2) ** 0.25
    by_side = [
        np.bincount(b.positions[:, 2] // 20, w) for b, w in [(every, mass), (drawn, drawn.weights)]
    ]
    assert_allclose(*by_side, rtol=0.05)


def test_a_stuck_pixel_or_line_does_not_raise_the_level():
    video = noise(8, 16, 16).astype(np.uint16)
    patches = PatchExtractor((8, 3, 3))
    level = only_block(video, patches).peak
    video[:, 3, 3] = video[:, :, 9] = 65535
    assert_allclose(only_block(video, patches).peak, level, rtol=0.1)


def test_files_depths_and_layouts_agree(tmp_path):
    video, extractor = noise(25, 16, 16), PatchExtractor()
    write_video(tmp_path / "a.mkv", video, lossless=True)
    expected = extractor.extract(video)
    ten_bits = Video(video.astype(np.uint16) * 4, white=1020)
    for same in (
        tmp_path / "a.mkv",
        ten_bits,
        np.asfortranarray(video),
        (video / 255).astype(">f4"),
    ):
        assert_allclose(extractor.extract(same), expected, atol=1e-6)


def test_large_frames_are_shrunk():
    corners = PatchExtractor(step=(1, 1, 1), max_side=10).extract(noise(20, 30, 60), True)[1]
    assert corners.max(axis=0).tolist() == [0, 0, 5]


@pytest.mark.parametrize(
    ("video", "message"),
    [
        (noise(5, 8, 8), r"short\.npy has 5 frames.*20.*size"),
        (noise(20, 4, 8), r"short\.npy is 4x8.*size"),
        (
            np.ones((20, 8, 8), np.uint8),
            r"short\.npy has no patch with enough motion.*min_motion",
        ),
    ],
)
def test_unusable_clips_are_named(tmp_path, video, message):
    np.save(tmp_path / "short.npy", video)
    with pytest.raises(ValueError, match=message):
        PatchExtractor().extract(tmp_path / "short.npy")


@pytest.mark.parametrize(
    "options",
    [
        {"size": (5, 5)},
        {"step": (0, 1, 1)},
        {"motion": "max"},
        {"normalize": "z"},
        {"min_motion": -1},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        PatchExtractor(**options)
