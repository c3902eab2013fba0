import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from dtcore import Video, read_video, write_video
from dtcore.datasets import simulate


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
