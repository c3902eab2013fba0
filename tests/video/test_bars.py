import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dtcore import VideoReader, write_video
from dtcore.datasets import KINDS, simulate
from dtcore.video.source import open_video

WATER = simulate("water", 6, (54, 96), color=True, random_state=0)


def padded(frames, rows=(0, 0), columns=(0, 0)):
    return np.pad(frames, [(0, 0), rows, columns, (0, 0)][: frames.ndim])


def trimmed(video, reader=None, **options):
    with open_video(video, reader).open(trim_bars=True, **options) as stream:
        return stream.read().frames, stream.picture, stream.full_size


@pytest.mark.parametrize(
    ("rows", "columns"), [((58, 59), (0, 0)), ((0, 0), (9, 9)), ((7, 7), (20, 20))]
)
@pytest.mark.parametrize("max_side", [None, 48])
def test_a_padded_clip_gives_the_frames_of_the_plain_one(rows, columns, max_side):
    def camera(frames):
        buffer = np.empty_like(frames[0])
        for buffer[:] in frames:
            yield buffer

    frames = padded(WATER, rows, columns)
    for video in (frames, camera(frames)):
        kept, picture, full_size = trimmed(video, max_side=max_side)
        assert (picture, full_size) == ((rows[0], columns[0], 54, 96), frames.shape[1:3])
        assert_array_equal(kept, trimmed(WATER, max_side=max_side)[0])


@pytest.mark.parametrize(
    ("dtype", "gain", "black"), [("u1", 0.25, 16), ("u2", 16, 100), ("f4", 1e-4, -1)]
)
def test_gain_depth_and_black_level_do_not_matter(dtype, gain, black):
    frames = (padded(WATER, (30, 30)) * float(gain) + black).astype(dtype)
    assert trimmed(frames)[1] == (30, 0, 54, 96)


@pytest.mark.parametrize("suffix", ["mp4", "avi", "webm"])
@pytest.mark.parametrize("gain", [1, 0.25])
def test_bars_are_found_after_compression(tmp_path, suffix, gain):
    write_video(path := tmp_path / f"a.{suffix}", padded(WATER, (59, 59)), white=255 / gain)
    assert trimmed(path)[1] == (59, 0, 54, 96)


def test_bars_come_after_the_readers_crop_and_size(tmp_path):
    frames = padded(WATER, (20, 40))
    write_video(path := tmp_path / "a.mkv", frames, lossless=True)
    kept, picture, full_size = trimmed(path, VideoReader(crop=(0, 8, 94, 80), size=(47, 40)))
    assert (picture, full_size) == ((10, 0, 27, 40), (47, 40))
    assert_array_equal(kept, VideoReader(crop=(20, 8, 54, 80), size=(27, 40)).read(path))


def test_a_black_start_is_passed_over_and_kept():
    frames = padded(WATER, (30, 30))
    frames[:3] = 0
    assert_array_equal(trimmed(frames)[0], frames[:, 30:-30])


def test_dark_scenes_are_left_whole():
    y, x = np.mgrid[-48:48, -48:48]
    water = simulate("water", 4, (96, 96), random_state=0)
    stars = np.random.default_rng(0).random(water.shape) > 0.99
    scenes = [simulate(kind, 4, (96, 96), random_state=k) for kind in KINDS for k in range(3)]
    scenes += [
        water * (y > 0),  # land under a night sky
        water * (np.hypot(y, x) < 30),  # a microscope's field
        water * np.exp(-((y / 14) ** 2)),  # a glow
        water * (stars & (abs(y) < 30)),
        0 * water,
        np.pad(water, [(0, 0), (20, 20), (0, 0)], constant_values=128),
    ]
    for scene in scenes:
        assert trimmed(scene)[1] == (0, 0, *scene.shape[1:])
