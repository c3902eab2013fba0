import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

from dtcore import Video, read_video, write_video
from dtcore.datasets import simulate
from dtcore.video.source import open_video


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:, :33, :47], np.s_[..., 1]], ids=str)
@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "webm", "avi", "gif"])
def test_lossy_formats_come_back_close(tmp_path, suffix, part):
    # Not flame: halving its saturated chroma costs more than these bounds before any compression.
    frames = simulate("water", 24, (48, 64), color=True, random_state=0)[part]
    write_video(path := tmp_path / f"a.{suffix}", iter(frames), fps=10)
    video = read_video(path, gray=frames.ndim == 3)
    error = video.frames - frames.astype(float)
    assert abs(error.mean()) < 1 and error.std() < 8
    assert video.fps == pytest.approx(10)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4", ">f8"])
@pytest.mark.parametrize("shape", [(1, 5, 7), (3, 5, 7), (4, 5, 7, 3)])
@pytest.mark.parametrize(("suffix", "peer"), [("tif", tifffile.imread), ("npy", np.load)])
def test_stacks_keep_dtype_and_values(tmp_path, suffix, peer, shape, dtype):
    frames = (200 * np.random.default_rng(0).random(shape) ** 4).astype("u1").astype(dtype)
    write_video(path := tmp_path / f"a.{suffix}", iter(frames))
    video = read_video(path, gray=None)
    assert_array_equal(video, frames)
    assert video.dtype.name == frames.dtype.name
    assert_array_equal(peer(path).reshape(shape), frames)


@pytest.mark.parametrize("white", [255, 1023, 4095, 65535])
@pytest.mark.parametrize("shape", [(3, 9, 11), (3, 9, 11, 3)])
@pytest.mark.parametrize("suffix", ["mkv", "avi", "tif"])
def test_lossless_keeps_values_rate_and_white(tmp_path, suffix, shape, white):
    frames = np.random.default_rng(0).integers(0, white + 1, shape, np.min_scalar_type(white))
    write_video(path := tmp_path / f"a.{suffix}", Video(frames, 12.5, white), lossless=True)
    video = read_video(path, gray=None)
    assert_array_equal(video.frames, frames, strict=True)
    assert (video.fps, video.white) == (12.5, white)


@pytest.mark.parametrize(
    ("value", "white", "expected"),
    [
        (0.5, None, 128),
        (1.2, None, 255),
        (-1.0, None, 0),
        (np.uint16(2**15), None, 128),
        (5, 20, 64),
    ],
)
def test_white_sets_the_brightness(tmp_path, value, white, expected):
    write_video(tmp_path / "a.mp4", np.full((2, 16, 16), value), white=white)
    assert_allclose(read_video(tmp_path / "a.mp4").frames, expected, atol=1)


def test_a_path_is_converted_with_its_rate(tmp_path, clip):
    write_video(tmp_path / "a.mkv", clip, fps=8, lossless=True)
    write_video(tmp_path / "b.tif", tmp_path / "a.mkv")
    video = read_video(tmp_path / "b.tif", gray=None)
    assert_array_equal(video, clip)
    assert video.fps == 8


@pytest.mark.parametrize("suffix", ["tif", "npy", "gif"])
def test_a_mask_is_black_and_white(tmp_path, clip, suffix):
    mask = clip[..., 1] > 100
    write_video(tmp_path / f"a.{suffix}", mask)
    video = read_video(tmp_path / f"a.{suffix}")
    assert_array_equal(video.frames / video.white, mask)


FRAME = np.zeros((16, 16))


@pytest.mark.parametrize(
    ("name", "frames", "options", "message"),
    [
        ("a.xyz", [FRAME], {}, "suffix"),
        ("a.mp4", [], {}, "no frames"),
        ("a.mp4", FRAME, {}, r"\(16, 16\)"),
        ("a.npy", [FRAME, FRAME[1:]], {}, "frame 1"),
        ("a.mp4", [FRAME, FRAME * np.nan], {}, "frame 1 has nan"),
        ("a.mp4", [FRAME, FRAME + 200], {}, "white="),
        ("a.mp4", [FRAME], {"fps": -1}, "fps"),
        ("a.mkv", [FRAME], {"lossless": True}, "lossless"),
        ("a.mkv", [FRAME.astype("u2") + 2000], {"lossless": True, "white": 1023}, "above white"),
    ],
)
def test_a_failure_leaves_the_old_file(tmp_path, name, frames, options, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        write_video(tmp_path / name, frames, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("as_given", [np.asarray, iter])
@pytest.mark.parametrize(
    ("dtype", "top"),
    [("u2", 255), ("u2", 1023), ("u2", 4095), ("u2", 16383), ("i2", 4095), ("f4", 4095 / 65535)],
)
def test_few_bits_in_a_deep_dtype_are_shown_at_their_own_scale(tmp_path, dtype, top, as_given):
    clip = simulate("water", 6, (48, 64), random_state=0)
    frames = (clip * (top / 255)).astype(dtype)
    frames[:, 0, 0] = 8 * top if top < 4096 else 65535  # a hot pixel
    write_video(tmp_path / "a.mp4", as_given(frames))
    assert abs(read_video(tmp_path / "a.mp4").frames.mean() - clip.mean()) < 2


@pytest.mark.parametrize("as_given", [np.asarray, iter])
def test_a_dim_start_does_not_burn_out_what_follows(tmp_path, as_given):
    frames = np.zeros((4, 16, 16), np.uint16) + np.uint16([1028, 1028, 25700, 51400])[:, None, None]
    write_video(tmp_path / "a.mp4", as_given(frames))
    assert_allclose(read_video(tmp_path / "a.mp4").frames[:, 8, 8], [4, 4, 100, 200], atol=2)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "avi", "gif", "tif"])
def test_a_variable_rate_is_kept_or_averaged(encode, tmp_path, numbered, suffix):
    ticks = np.r_[0:30, 30:120:3]
    write_video(path := tmp_path / f"b.{suffix}", encode("a.mkv", numbered, "ffv1", times=ticks))
    expected = np.arange(60) / 15 if suffix == "tif" else ticks / 30
    with open_video(path).open() as stream:
        assert_allclose(list(stream.times()), expected, atol=0.01)


def test_a_gif_is_steady_smooth_and_endless(tmp_path):
    frames = simulate("flame", 30, (64, 96), color=True, random_state=0)
    frames[:, :32] = np.linspace([40, 90, 150], [120, 160, 230], 96)  # a still sky
    write_video(tmp_path / "a.gif", frames, fps=30)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0
        pages = [
            (page.info["duration"], page.convert("RGB")) for page in ImageSequence.Iterator(gif)
        ]
    assert sum(delay for delay, _ in pages) == pytest.approx(1000, abs=10)
    sky = np.array([picture for _, picture in pages], float)[:, :32]
    assert np.all(sky == sky[0])
    assert np.abs(sky[0].mean(0) - frames[0, 0]).mean() < 1.5


def test_a_gif_changes_its_palette_with_the_scene(tmp_path, clip):
    scenes = np.zeros((3, 250, 8, 8, 3), np.uint8)
    scenes[1] = clip[10, 20:28, 30:38]
    write_video(tmp_path / "a.gif", frames := np.concatenate(scenes))
    assert_array_equal(read_video(tmp_path / "a.gif", gray=False), frames)
