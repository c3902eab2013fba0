import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dtcore import VideoReader, remove_occlusions, write_video
from dtcore.datasets import KINDS, simulate

WATER = simulate("water", 60, (32, 32), random_state=0)
RIVER = simulate("water", 160, (72, 96), color=True, random_state=1)


def gain(restored, damaged, clean):
    before, after = (np.mean(np.subtract(x, clean, dtype=float) ** 2) for x in (damaged, restored))
    return 10 * np.log10(before / after)


def liveliness(frames):
    """The size of the steps in time, down and across."""
    return np.array([np.diff(frames.astype(float), axis=axis).std() for axis in range(3)])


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


def test_flashes_are_found_all_through_a_long_clip():
    clip = np.tile(np.concatenate([WATER, WATER[::-1]]), (4, 1, 1))
    times = [0, 127, 128, 189, 190, 191, 317, 318, 479]
    for i, t in enumerate(times):
        clip[t, 8 * (i // 3) + 2 :, 9 * (i % 3) + 2 :][:6, :7] = 255
    assert np.flatnonzero(remove_occlusions(clip)[1].any((1, 2))).tolist() == times


@pytest.mark.parametrize("start", [-30, 40], ids=["there from the start", "entering"])
def test_a_slow_boat_is_replaced_by_moving_water(start):
    t, y, x = np.ogrid[:160, :72, :96]
    depth = 1 - np.hypot((y - 40) / 8, (x + 16 - 0.8 * (t - start)) / 16)
    cover = np.clip(6 * depth, 0, 1)[..., None]
    damaged = (RIVER + cover * (np.array([190, 40, 40]) - RIVER)).astype(np.uint8)
    cleaned, mask = remove_occlusions(damaged)
    assert mask[depth > 0.1].mean() > 0.9
    assert mask[depth < -1].mean() < 0.02  # a crest that touches the boat goes with it
    assert np.mean(cleaned[depth > 0, 0]) == pytest.approx(np.mean(RIVER[depth > 0, 0]), abs=12)
    inside = (depth[1:] > 0.1) & (depth[:-1] > 0.1)
    steps = [np.diff(each.astype(float), axis=0)[inside].std() for each in (cleaned, RIVER)]
    assert steps[0] == pytest.approx(steps[1], rel=0.3)


@pytest.mark.parametrize("kind", KINDS)
def test_clean_clips_are_left_alone(kind):
    assert remove_occlusions(simulate(kind, 60, (32, 32), random_state=5))[1].mean() < 1e-3
    assert remove_occlusions(simulate(kind, 60, (96, 128), random_state=5))[1].mean() < 2e-4


@pytest.mark.parametrize(("lit", "period"), [(1, 25), (2, 30), (6, 30), (20, 40)])
def test_a_blinking_lamp_is_left_alone(lit, period):
    clip = RIVER.copy()
    clip[(np.arange(160) - 10) % period < lit, 20:30, 50:60] = 255, 220, 0
    assert not remove_occlusions(clip)[1].any()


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
    assert remove_occlusions(damaged, min_size=13)[1][9, disc].all()


def test_a_given_mask_may_hide_whole_frames_or_the_same_pixels_always():
    dropped, logo = np.zeros(WATER.shape, bool), np.zeros(WATER.shape[1:], int)
    dropped[20], logo[10:13, 5:9] = True, 255
    for mask in (dropped, logo):
        damaged = np.where(mask, 0, WATER)
        cleaned, used = remove_occlusions(damaged, mask)
        assert_array_equal(used, np.broadcast_to(mask > 0, WATER.shape))
        assert gain(cleaned, damaged, WATER) > 10


@pytest.mark.parametrize(
    "hole",
    [
        np.s_[:, 20:44, 30:60],
        np.s_[:, 50:, :],
        np.s_[:, 10:, :70],
        np.s_[:70, 20:44, 30:60],
        np.s_[20:, 20:44, 30:60],
    ],
    ids=["logo", "bar", "most of the picture", "seen late", "seen early"],
)
def test_a_hole_gets_moving_texture_whatever_was_in_it(hole):
    mask = np.zeros(RIVER.shape[:3], bool)
    mask[hole] = True
    cleaned, _ = remove_occlusions(RIVER * ~mask[..., None], mask)
    ratios = liveliness(cleaned[hole]) / liveliness(RIVER[hole])
    assert 0.7 < ratios.min() <= np.median(ratios) < 1.5
    assert_array_equal(cleaned[~mask], RIVER[~mask])
    assert_array_equal(remove_occlusions(RIVER, mask)[0], cleaned)


@pytest.mark.parametrize("hidden", [np.s_[:20], np.s_[10:25], np.s_[20:]])
def test_a_short_clip_gets_a_moving_fill_without_a_seam(hidden):
    clip, mask = RIVER[:40], np.zeros((40, 72, 96), bool)
    mask[hidden, 20:44, 30:60] = True
    cleaned, _ = remove_occlusions(clip, mask)
    in_time, down, _ = liveliness(clip)
    assert 0.7 < liveliness(cleaned[hidden, 20:44, 30:60])[0] / in_time < 1.5
    assert liveliness(cleaned[hidden, 19:21, 30:60])[1] < 1.5 * down


def test_a_narrow_border_mirrors_the_picture():
    border = np.pad(np.zeros((60, 84), bool), 6, constant_values=True)
    assert_array_equal(remove_occlusions(RIVER, border)[0][:, :6, 6:-6], RIVER[:, 12:6:-1, 6:-6])


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"), [(1e30, 0, "f4"), (1e-30, 0, "f4"), (1, 1e9, "f8")]
)
def test_the_scale_of_the_pixels_does_not_matter(scale, offset, dtype):
    clip = WATER.astype(float)
    clip[20, 10:20, 10:20] = 255
    expected, mask = remove_occlusions(clip)
    _, found = remove_occlusions((clip * scale + offset).astype(dtype))
    assert found[20, 10:20, 10:20].all()
    assert np.count_nonzero(found != mask) < 3
    filled, _ = remove_occlusions((clip * scale + offset).astype(dtype), mask)
    assert_allclose((filled - offset) / scale, expected, atol=0.01)


def test_no_hidden_value_reaches_the_result():
    mask = np.random.default_rng(0).random(WATER.shape) < np.linspace(0, 1.3, 32)
    mask[:3, :20] = mask[30:33] = True
    assert_array_equal(*(remove_occlusions(np.where(mask, x, WATER), mask)[0] for x in (0, 9999)))


@pytest.mark.parametrize(
    "name", ["a.png", "a.jpg", "a.tif", "a.npy", "layer.png", "a.mp4", "b.npy"]
)
def test_a_mask_may_be_a_file_and_follows_the_reader(name, tmp_path):
    logo, path = np.zeros((32, 32), np.uint8), tmp_path / name
    logo[8:16, 16:24] = 255 if name in ("a.jpg", "a.mp4") else 1
    if name == "layer.png":
        Image.fromarray(np.dstack([255 * (1 - logo)] * 3 + [255 * logo])).save(path)
    elif name in ("a.mp4", "b.npy"):
        write_video(path, [logo * (t >= 20) for t in range(60)])
    else:
        np.save(path, logo) if name == "a.npy" else Image.fromarray(logo).save(path)
    write_video(tmp_path / "clip.tif", WATER)
    reader = VideoReader(crop=(4, 0, 28, 32), size=(14, 16), start=10, stop=40)
    expected = np.zeros((30, 14, 16), bool)
    expected[10 * (name in ("a.mp4", "b.npy")) :, 2:6, 8:12] = True
    assert_array_equal(remove_occlusions(tmp_path / "clip.tif", path, reader=reader)[1], expected)


@pytest.mark.parametrize("shape", [(8, 1, 1), (9, 2, 30), (12, 5, 5, 3)])
def test_tiny_and_still_clips_have_no_occlusions(shape):
    for clip in (np.ones(shape), np.random.default_rng(0).normal(1, 1, shape)):
        assert_array_equal(remove_occlusions(clip)[0], clip)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match="has 3 frames"):
        remove_occlusions(WATER[:3])
    with pytest.raises(ValueError, match=r"\(32, 32\), not \(4, 4\)"):
        remove_occlusions(WATER, np.ones((4, 4)))
    for shape in ((32, 32), WATER.shape):
        with pytest.raises(ValueError, match="whole video"):
            remove_occlusions(WATER, np.ones(shape))
    with pytest.raises(ValueError, match="has 59 frames, but the video has more"):
        remove_occlusions(WATER, np.zeros((59, 32, 32)))
    with pytest.raises(ValueError, match="more frames than the video, which has 60"):
        remove_occlusions(WATER, np.zeros((61, 32, 32)))
    Image.new("L", (5, 4)).save(tmp_path / "small.png")
    with pytest.raises(ValueError, match=r"small\.png is 4x5.* 32x32"):
        remove_occlusions(WATER, tmp_path / "small.png")
