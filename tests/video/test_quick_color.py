"""Our own scaler of decoded frames, against dense matrices and against FFmpeg's."""

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dtcore._native import patches_core
from dtcore.video.backends.pictures import Picture, PictureConverter
from dtcore.video.framing import Framing


def coverage(whole, start, length, size, subsampling):
    """Each new pixel's share of each sample, by counting many points within the pixel."""
    step = length / size / subsampling
    middles = start / subsampling + (np.arange(size) + 0.5) * step
    points = middles[:, None] + max(step, 1) * ((np.arange(20_000) + 0.5) / 20_000 - 0.5)
    samples = np.floor(points).clip(start // subsampling, (start + length - 1) // subsampling)
    count = -(-whole // subsampling)
    return np.array([np.bincount(row, minlength=count) for row in samples.astype(int)]) / 20_000


@pytest.mark.parametrize("subsampling", [(1, 1), (2, 2), (1, 4)])
@pytest.mark.parametrize(
    "axes",
    [
        [(37, 0, 37, 37), (75, 0, 75, 75)],
        [(37, 3, 30, 30), (75, 5, 41, 41)],
        [(37, 1, 35, 5), (75, 2, 70, 33)],
        [(5, 0, 5, 12), (3, 1, 2, 40)],
        [(1, 0, 1, 1), (1, 0, 1, 1)],
        [(600, 0, 600, 2), (20, 0, 20, 3)],
        [(20, 0, 20, 3), (2100, 1, 2099, 17)],
    ],
)
def test_each_pixel_is_the_mean_of_what_it_covers(axes, subsampling):
    rng, planes, yuv = np.random.default_rng(0), [], []
    for steps in ((1, 1), subsampling, subsampling):
        down, across = (coverage(*axis, step) for axis, step in zip(axes, steps, strict=True))
        padded = rng.integers(256, size=(down.shape[1], across.shape[1] + 3), dtype=np.uint8)
        planes.append(padded.tobytes())
        yuv.append(down @ padded[:, :-3] @ across.T)
    matrix = np.array([[1.1, 0, 1.5, -200], [1.1, -0.4, -0.8, 140], [1.1, 2, 0, -270]])
    axes = [(*axis, step) for axis, step in zip(axes, subsampling, strict=True)]
    scaler = patches_core.PictureScaler(axes, matrix.tolist())
    for exact in (np.stack(yuv, -1) @ matrix[:, :3].T + matrix[:, 3], 1.1 * yuv[0] - 8):
        scaler.convert(tuple(planes), out := np.empty(exact.shape, np.uint8))
        assert_allclose(out, exact.clip(0, 255), atol=0.6)


@pytest.mark.parametrize("layout", ["yuv420p", "yuvj420p", "yuv422p", "yuv444p", "nv12", "rgb24"])
@pytest.mark.parametrize("colorspace", [1, 2, 7, 9])
@pytest.mark.parametrize("turn", [(False, (1, 1)), (True, (1, -1))])
@pytest.mark.parametrize("color", [False, True])
def test_it_agrees_with_ffmpeg(clip, layout, colorspace, turn, color):
    frame = av.VideoFrame.from_ndarray(clip[0], "rgb24").reformat(format=layout)
    frame.colorspace = 0 if layout == "rgb24" else colorspace
    picture = Picture((64, 48) if turn[0] else (48, 64), True, 8, *turn)
    outs = np.zeros((2, 10, 11, 3) if color else (2, 10, 11), np.uint8)
    for quick, out in zip((False, True), outs, strict=True):
        PictureConverter(picture, Framing((4, 2, 40, 44), (10, 11), color, quick))(frame, out)
    assert_allclose(*outs.astype(int), atol=2)


def test_buffers_that_do_not_fit_are_refused():
    matrix, out = np.ones((3, 4)).tolist(), np.empty((4, 4, 3), np.uint8)
    with pytest.raises(ValueError, match="does not fit"):
        patches_core.PictureScaler([(8, 1, 8, 4, 2)] * 2, matrix)
    scaler = patches_core.PictureScaler([(8, 0, 8, 4, 2)] * 2, matrix)
    with pytest.raises(ValueError, match="as large as the picture"):
        scaler.convert((bytes(64), bytes(16), bytes(15)), out)
    with pytest.raises(ValueError, match="out must have shape"):
        scaler.convert((bytes(64), bytes(16), bytes(16)), out[:3])
