"""Every way of storing pixels and time, against the frames that went in."""

from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtcore import read_video
from dtcore.video.source import open_video

# FFmpeg's number for each matrix, and its weights of red and blue.
MATRICES = {"bt601": (6, 0.299, 0.114), "bt709": (1, 0.2126, 0.0722), "bt2020": (9, 0.2627, 0.0593)}
SUBSAMPLING = {"420": (2, 2), "422": (1, 2), "444": (1, 1)}
FRAMINGS = [
    ({}, lambda a: a),
    ({"crop": (3, 5, 21, 30)}, lambda a: a[3:24, 5:35]),
    ({"crop": (0, 1, 48, 33)}, lambda a: a[:, 1:34]),
    ({"size": (24, 16)}, lambda a: a.reshape(24, 2, 16, 4, -1).mean((1, 3))),
    ({"size": (48, 32)}, lambda a: a.reshape(48, 32, 2, -1).mean(2)),
    (
        {"crop": (8, 4, 32, 48), "size": (8, 12)},
        lambda a: a[8:40, 4:52].reshape(8, 4, 12, 4, -1).mean((1, 3)),
    ),
]


@pytest.fixture(scope="module")
def rgb():
    """Strong colours from 0 to 1, which change slowly enough to survive subsampling."""
    y, x = np.mgrid[:48, :64]
    return 0.5 + 0.45 * np.sin(np.stack([x / 14, y / 11 + 2, (x + y) / 20 + 4], -1))


def write_yuv(path, rgb, subsampling, depth, full, matrix):
    """Stores a frame by the standards' own formulas, with no help from FFmpeg's scaler."""
    number, red, blue = MATRICES[matrix]
    luma = rgb @ [red, 1 - red - blue, blue]
    down, across = SUBSAMPLING[subsampling]
    chroma = [(rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)]
    chroma = [c.reshape(48 // down, down, -1, across).mean((1, 3)) for c in chroma]
    unit, top = 2 ** (depth - 8), 2**depth - 1
    planes = [luma * top if full else (16 + 219 * luma) * unit]
    planes += [128 * unit + c * (top if full else 224 * unit) for c in chroma]

    frame = av.VideoFrame(64, 48, f"yuv{subsampling}p" + f"{depth}le" * (depth > 8))
    for plane, values in zip(frame.planes, planes, strict=True):
        rows = np.frombuffer(plane, np.min_scalar_type(top)).reshape(plane.height, -1)
        rows[:, : plane.width] = values.round()
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 30, width=64, height=48, pix_fmt=frame.format.name)
        for tagged in (stream.codec_context, frame):
            tagged.colorspace, tagged.color_range = number, 1 + full
            if matrix == "bt2020":  # as a phone tags HDR: hybrid log-gamma
                tagged.color_primaries, tagged.color_trc = 9, 18
        container.mux(stream.encode(frame) + stream.encode())
    return luma


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("full", [False, True], ids=["limited", "full"])
@pytest.mark.parametrize("depth", [8, 10, 12, 16])
@pytest.mark.parametrize("subsampling", SUBSAMPLING)
def test_yuv_gives_the_picture(tmp_path, rgb, subsampling, depth, full, matrix):
    luma = write_yuv(path := tmp_path / "a.mkv", rgb, subsampling, depth, full, matrix)
    for options, framed in FRAMINGS:
        for gray, picture, limit in ((True, luma, 0.7), (False, rgb, 1.6)):
            video = read_video(path, gray=gray, **options)
            assert video.white == 2**depth - 1
            error = video[0] / video.white - np.squeeze(framed(picture))
            assert 255 * np.abs(error).mean() < limit, (options, gray)


LAYOUTS = [
    *("rgb24", "bgra", "argb", "gbrp", "gbrp10le", "gbrap12le", "rgb48be", "rgba64le"),
    *("nv12", "nv21", "yuyv422", "uyvy422", "yuv411p", "yuv440p", "yuva420p", "yuvj422p"),
    *("yuva444p10le", "yuv420p10be", "yuv422p14le"),
]


@pytest.mark.parametrize("pix_fmt", LAYOUTS)
def test_other_layouts_give_the_picture(encode, rgb, pix_fmt):
    frames = (255 * rgb[None]).round().astype(np.uint8)
    name, codec = ("a.avi", "mjpeg") if "yuvj" in pix_fmt else ("a.nut", "rawvideo")
    path = encode(name, frames, codec, pix_fmt)
    for options, framed in FRAMINGS:
        for gray, picture in ((True, rgb @ [0.299, 0.587, 0.114]), (False, rgb)):
            video = read_video(path, gray=gray, **options)
            error = video[0] / video.white - np.squeeze(framed(picture))
            assert 255 * np.abs(error).mean() < (1.5 if gray else 4), (options, gray)


def test_a_mosaic_keeps_its_depth(encode, tmp_path):
    with av.open(tmp_path / "a.nut", "w") as container:
        stream = container.add_stream("rawvideo", 30, width=16, height=16, pix_fmt="bayer_rggb16le")
        frame = av.VideoFrame.from_ndarray(np.full((16, 16), 40000, "u2"), "bayer_rggb16le")
        container.mux(stream.encode(frame) + stream.encode())
    for options in ({}, {"gray": False}, {"crop": (1, 1, 8, 8), "size": (4, 4)}):
        video = read_video(tmp_path / "a.nut", **options)
        assert_allclose(video.frames / video.white, 40000 / 65535, atol=0.01)


STEPS = np.arange(0, 240, 6, dtype=np.uint8)[:, None, None] + np.zeros((40, 32, 32), np.uint8)
STAMPED = ["mp4", "mov", "mkv", "ts", "flv", "nut", "avi", "asf"]


def numbers(video):
    return np.round(video.frames.mean((1, 2)) / 6)


def b_frames(count):
    def prepare(stream):
        stream.codec_context.options = {
            "crf": "8",
            "x264-params": f"bframes={count}:b-adapt=0:scenecut=0",
        }

    return prepare


@pytest.mark.parametrize("late", [0, 3600])
@pytest.mark.parametrize("n_b_frames", [0, 3])
@pytest.mark.parametrize("suffix", STAMPED)
def test_steady_video_is_evenly_timed(encode, suffix, n_b_frames, late):
    ticks = np.arange(40) + 30 * late * (suffix != "avi")  # whose clock always starts at 0
    path = encode(f"a.{suffix}", STEPS, "libx264", times=ticks, prepare=b_frames(n_b_frames))
    video = read_video(path)
    assert_array_equal(numbers(video), np.arange(40))
    assert video.fps == pytest.approx(30, rel=0.002)
    assert_array_equal(numbers(read_video(path, fps=15)), np.arange(0, 40, 2))


@pytest.mark.parametrize("n_b_frames", [0, 3])
@pytest.mark.parametrize("suffix", STAMPED)
def test_variable_rate_is_timed_by_its_stamps(encode, suffix, n_b_frames):
    ticks = np.r_[0:20, 20:80:3]
    path = encode(f"a.{suffix}", STEPS, "libx264", times=ticks, prepare=b_frames(n_b_frames))
    with open_video(path).open() as stream:
        assert_allclose(next(stream.blocks(100)).times, ticks / 30, atol=2e-3)
    assert read_video(path).fps == pytest.approx(40 / (80 / 30), rel=0.03)
    on_show = np.searchsorted(ticks, np.arange(0, 78, 3), "right") - 1
    assert_allclose(numbers(read_video(path, fps=10))[:26], on_show, atol=1)


@pytest.mark.parametrize("fps", [24, 60])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.h264", "libx264"),
        ("a.h265", "libx265"),
        ("a.m2v", "mpeg2video"),
        ("a.ivf", "libvpx"),
        ("a.y4m", "rawvideo"),
        ("a.wmv", "wmv2"),
        ("a.mpg", "mpeg2video"),
    ],
)
def test_the_rate_of_bare_and_older_formats(encode, name, codec, fps):
    path = encode(name, STEPS[:12], codec, fps=fps)
    assert read_video(path).fps == pytest.approx(fps, rel=0.002)
    assert_array_equal(numbers(read_video(path, fps=fps / 2)), np.arange(0, 12, 2))


def test_the_rate_of_dv(encode):
    path = encode("a.dv", np.zeros((3, 576, 720), np.uint8), "dvvideo", fps=25)
    assert read_video(path, size=(8, 8)).fps == 25


@pytest.mark.parametrize(("source", "copy"), [("a.mp4", "b.avi"), ("a.avi", "b.mkv")])
def test_a_copy_into_another_container_keeps_its_rate(encode, tmp_path, source, copy):
    path = encode(source, STEPS, "libx264", prepare=b_frames(3))
    with av.open(path) as original, av.open(tmp_path / copy, "w") as container:
        stream = container.add_stream_from_template(original.streams[0])
        stream.time_base = Fraction(1, 600)
        kind = "h264_mp4toannexb" if copy == "b.avi" else "null"
        repack = av.BitStreamFilterContext(kind, original.streams[0], stream)
        for packet in original.demux():
            for repacked in repack.filter(packet) if packet.size else ():
                repacked.stream = stream
                container.mux(repacked)
    video = read_video(tmp_path / copy)
    assert (len(video), video.fps) == (40, pytest.approx(30, rel=0.01))
    assert_array_equal(np.diff(numbers(read_video(tmp_path / copy, fps=15)))[2:], 2)


def test_a_long_pause_counts_but_a_broadcast_clock_may_jump(encode):
    ticks = np.r_[0:20, 9000:9020]
    for name, last in (("a.mkv", 9019 / 30), ("a.ts", 39 / 30)):
        with open_video(encode(name, STEPS, "libx264", times=ticks)).open() as stream:
            assert max(stream.times()) == pytest.approx(last, abs=2e-3)
