import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtcore import Video, VideoReader, load, read_video, save, write_video
from dtcore.support import resources


@pytest.mark.parametrize(
    "options",
    [
        {"size": 48},
        {"size": (0, 4)},
        {"size": (4.5, 4)},
        {"crop": (0, 0, 4)},
        {"crop": (-1, 0, 4, 4)},
        {"start": -1},
        {"stop": 3, "start": 3},
        {"fps": 0},
        {"white": float("nan")},
        {"gray": "yes"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        VideoReader(**options)


def test_reader_is_a_storable_value(tmp_path):
    reader = VideoReader(size=[8, np.int64(9)], crop=np.array([0, 1, 2, 3]), fps=5)
    save(reader, tmp_path / "reader")
    assert {load(tmp_path / "reader")} == {VideoReader(size=(8, 9), crop=(0, 1, 2, 3), fps=5.0)}


def test_video_acts_as_its_frames(clip):
    video = Video(clip, fps=10)
    assert np.asarray(video) is clip and len(video) == 24 and video.white == 255
    assert not np.shares_memory(np.array(video), clip)
    assert [Video(clip.astype(t)).white for t in (">u2", "f4", "i8")] == [65535, 1, 1]


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuvj420p"])
def test_limited_and_full_range_give_the_same_levels(encode, pix_fmt):
    levels = np.array([0, 60, 128, 255], np.uint8)
    frames = np.broadcast_to(levels[:, None, None, None], (4, 16, 16, 3)).copy()
    path = encode("a.mp4", frames, "libx264", pix_fmt)
    for options in ({}, {"gray": False}, {"size": (5, 5)}):
        assert_allclose(read_video(path, **options).frames.reshape(4, -1)[:, 0], levels, atol=2)


def test_ten_bits_are_kept(encode, clip):
    path = encode("a.mkv", clip, "ffv1", "yuv444p10le")
    color, grey = read_video(path, gray=False), read_video(path, size=(24, 32))
    assert (color.white, color.dtype, grey.white) == (1023, np.uint16, 1023)
    assert_allclose(color.frames / 1023, clip / 255, atol=0.01)
    assert len(np.unique(grey.frames)) > 256


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_upright_before_the_crop(encode, clip, turns, mirror):
    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=mirror)

    path = encode("a.mov", clip[:2], "png", "rgb24", prepare=turn)
    upright = np.rot90(clip[:2], turns, axes=(1, 2))[:, :, :: -1 if mirror else 1]
    assert_array_equal(read_video(path, gray=False), upright)
    part = upright[:, 3:23, 7:37]
    assert_array_equal(read_video(path, gray=False, crop=(3, 7, 20, 30)), part)
    small = read_video(path, gray=False, crop=(3, 7, 20, 30), size=(10, 10))
    assert_allclose(small.frames, part.reshape(2, 10, 2, 10, 3, 3).mean((2, 4)), atol=2)


@pytest.mark.parametrize("gray", [True, False])
def test_an_odd_crop_of_subsampled_video_is_exact(encode, clip, gray):
    path = encode("a.mp4", clip, "libx264")
    part = read_video(path, gray=gray, crop=(3, 5, 11, 13))
    assert_array_equal(part, read_video(path, gray=gray).frames[:, 3:14, 5:18])


def test_channels_follow_the_gray_option(encode, clip):
    grey = encode("grey.mkv", clip[..., 1].copy(), "ffv1", "gray")
    color = encode("color.mkv", clip, "ffv1", "bgr0")
    assert_array_equal(read_video(grey, gray=None), clip[..., 1])
    assert_array_equal(read_video(grey, gray=False), clip[..., [1, 1, 1]])
    assert_array_equal(read_video(color, gray=None), clip)
    assert_allclose(read_video(color).frames, clip @ [0.299, 0.587, 0.114], atol=1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"start": 5, "stop": 9}, range(5, 9)),
        ({"stop": 1000}, range(60)),
        ({"fps": 10}, range(0, 60, 3)),
        ({"fps": 30}, range(60)),
        ({"fps": 60, "stop": 3}, [0, 0, 1, 1, 2, 2]),
        ({"fps": 15, "start": 1, "stop": 7}, [1, 3, 5]),
    ],
)
def test_frame_selection(encode, numbered, options, expected):
    path = encode("a.mkv", numbered, "ffv1", "gray")
    video = read_video(path, **options)
    assert video.frames[:, 0, 0].tolist() == list(expected)
    assert video.fps == options.get("fps", 30)
    assert_array_equal(list(VideoReader(**options).iter_frames(path)), video)


def test_variable_rate_is_resampled_by_time(encode, numbered):
    path = encode("a.mkv", numbered[:4], "ffv1", "gray", times=[0, 1, 5, 6])
    assert read_video(path, fps=30).frames[:, 0, 0].tolist() == [0, 1, 1, 1, 1, 2, 3]


def test_a_header_that_counts_more_frames_is_no_damage(encode, clip):
    path = encode("a.avi", clip[:3], "mpeg4", times=[0, 10, 20])
    with av.open(path) as container:
        assert container.streams.video[0].frames > 3
    assert len(read_video(path)) == 3


def test_a_stream_may_change_its_size(encode, clip, tmp_path):
    parts = [encode(f"{k}.h264", clip[:4, ::k, ::k].copy(), "libx264") for k in (1, 2)]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert read_video(tmp_path / "both.h264", crop=(8, 8, 40, 40), size=(9, 9)).shape == (8, 9, 9)


def test_options_that_miss_the_video_name_it(encode, clip):
    path = encode("a.avi", clip, "mpeg4")
    with pytest.raises(ValueError, match=r"a\.avi.*crop=.*48x64"):
        read_video(path, crop=(40, 0, 10, 10))
    with pytest.raises(ValueError, match=r"a\.avi.*start=24"):
        read_video(path, start=24)


@pytest.mark.parametrize("name", ["a.avi", "no-count.h264"])
def test_what_cannot_fit_is_refused_but_streams(encode, clip, monkeypatch, name):
    path = encode(name, clip, "libx264")
    monkeypatch.setattr(resources, "_memory_limit", lambda: 20_000)
    with pytest.raises(MemoryError, match=rf"{name}.*size=.*stop="):
        read_video(path)
    assert sum(1 for _ in VideoReader().iter_frames(path)) == 24


@pytest.mark.parametrize("name", ["é à.mp4", "100%d.mp4", "pipe:1.mp4", "concat:a|b.MP4"])
def test_a_path_is_only_a_path(tmp_path, monkeypatch, clip, name):
    monkeypatch.chdir(tmp_path)
    write_video(name, clip)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert len(read_video(name)) == 24


@pytest.mark.parametrize(
    "pix_fmt", ["nv12", "yuyv422", "yuv410p", "yuva420p", "rgb565le", "gray16be", "gbrp12le", "ya8"]
)
def test_any_pixel_format_is_cropped_and_shrunk(encode, clip, pix_fmt):
    grey = clip[:2, ..., 1]
    path = encode("a.nut", np.stack([grey] * 3, -1), "rawvideo", pix_fmt)
    video = read_video(path, crop=(1, 3, 40, 60), size=(4, 6))
    expected = grey[:, 1:41, 3:63].reshape(2, 4, 10, 6, 10).mean((2, 4))
    assert_allclose(video.frames / video.white * 255, expected, atol=3)


@pytest.mark.parametrize("width", [1, 4, 8, 15, 16, 100])
def test_extreme_shrinking_keeps_the_level(encode, width):
    path = encode("a.y4m", np.full((1, 8, 2048, 3), 60, np.uint8), "rawvideo")
    assert_allclose(read_video(path, size=(2, width)).frames, 60, atol=1)
