import tracemalloc

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from dtcore import denoise, read_video, write_video
from dtcore.datasets import KINDS, simulate
from dtcore.restoration.chunks import in_chunks
from dtcore.restoration.denoising import Denoiser
from dtcore.video.scale import as_pixels

WATER = simulate("water", 60, (32, 32), random_state=0)
SMOKE = simulate("smoke", 40, (96, 128), random_state=0)
GRASS = 128 + 90 * ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(20, 96, 128)), 1)
ZOOMS = {"enlarged": (1, 2, 2), "stretched": (1, 1, 2), "enlarged 4 times": (1, 4, 4)}


def gain(restored, damaged, clean):
    before, after = (np.mean(np.subtract(x, clean, dtype=float) ** 2) for x in (damaged, restored))
    return 10 * np.log10(before / after)


def noisy(clip, sigma):
    return clip + np.random.default_rng(0).normal(0, sigma, clip.shape)


def findings(frames):
    denoiser = Denoiser(None, 1)
    list(denoiser.apply(frames))
    return denoiser.findings()


def compressed(frames, path, codec, **options):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, options)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = "yuvj420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    return read_video(path).frames


def test_pixels_are_rounded_and_held_in_range():
    assert as_pixels(np.array([-3, 1.6, 300]), np.uint8).tolist() == [0, 2, 255]
    assert as_pixels(np.array([1e30]), np.int64)[0] > 2**62


@pytest.mark.parametrize("kind", KINDS)
def test_denoising_beats_the_best_pca(kind):
    clip = simulate(kind, 60, (24, 24), random_state=1)
    damaged = noisy(clip, 15)
    mean = damaged.mean(0)
    U, s, V = np.linalg.svd((damaged - mean).reshape(60, -1), full_matrices=False)
    ranks = [mean + ((U[:, :n] * s[:n]) @ V[:n]).reshape(clip.shape) for n in range(61)]
    best = max(gain(each, damaged, clip) for each in ranks)
    assert gain(denoise(damaged), damaged, clip) > best + 1


@pytest.mark.parametrize("sigma", [4, 30])
def test_the_noise_level_is_found_beside_black_bars(sigma):
    frames = noisy(WATER, sigma)
    frames[:, :14] = 0
    assert findings(frames).noise == pytest.approx(sigma, rel=0.12)


@pytest.mark.parametrize(
    "route",
    [
        "H.264",
        "MJPEG",
        "repeated",
        "repeated H.264",
        "blended",
        "enlarged",
        "stretched",
        "enlarged 4 times",
    ],
)
def test_noise_that_is_no_longer_white(route, tmp_path):
    clean, damaged = SMOKE, as_pixels(noisy(SMOKE, 10), np.uint8)
    if "repeated" in route:
        clean, damaged = clean.repeat(2, 0), damaged.repeat(2, 0)
    if route == "blended":
        clean, damaged = (each[1:] / 2 + each[:-1] / 2 for each in (clean, damaged))
    if zoom := ZOOMS.get(route):
        clean, damaged = (ndimage.zoom(each[:16], zoom, order=1) for each in (clean, damaged))
    if "H.264" in route:
        damaged = compressed(damaged, tmp_path / "a.mp4", "libx264", crf="20")
    if route == "MJPEG":
        damaged = compressed(damaged, tmp_path / "a.avi", "mjpeg", qmin="6", qmax="6")
    blind, true, *others = (gain(denoise(damaged, x), damaged, clean) for x in (None, 10, 14, 20))
    assert blind > max(true - 0.5, max(others) - 1.5, 5)
    assert findings(damaged).repeats == pytest.approx(0.5 * ("repeated" in route), abs=0.1)


def test_noise_that_grows_with_brightness():
    clean = SMOKE / SMOKE.max() * np.geomspace(20, 3000, SMOKE.shape[2])
    damaged = np.random.default_rng(0).poisson(clean / 8).astype(np.uint16) * 8
    best = max(gain(denoise(damaged, sigma), damaged, clean) for sigma in (40, 60, 90, 130))
    assert gain(denoise(damaged), damaged, clean) > best
    assert findings(damaged).growth > 2


def test_clipped_noise_leaves_black_black_but_counts_keep_their_mean():
    clean = np.where(np.arange(128) < 64, 0, SMOKE)
    assert denoise(as_pixels(noisy(clean, 20), np.uint8))[..., :48].mean() < 2
    counts = np.random.default_rng(0).poisson(SMOKE / SMOKE.mean()).astype(np.float32)
    assert denoise(counts).mean() == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_a_clean_clip_is_hardly_changed(kind):
    clip = simulate(kind, 40, (96, 128), color=True, random_state=3)
    assert np.mean((denoise(clip) - clip.astype(float)) ** 2) < 255**2 / 10**4


@pytest.mark.parametrize(("n_frames", "repeats"), [(1, 1), (5, 1), (1, 40), (7, 3)])
def test_texture_is_not_taken_for_noise_in_a_few_frames(n_frames, repeats):
    clip = GRASS[:n_frames].repeat(repeats, 0)
    assert np.mean((denoise(clip) - clip.astype(float)) ** 2) < 255**2 / 10**4
    assert gain(denoise(damaged := noisy(SMOKE[:n_frames], 15)), damaged, SMOKE[:n_frames]) > 5


def test_each_shot_has_its_own_noise():
    shots = noisy(SMOKE, 20), GRASS
    assert_array_equal(denoise(np.concatenate(shots)), np.concatenate(list(map(denoise, shots))))


def test_denoising_keeps_colour_scale_and_dtype(tmp_path):
    clip = simulate("smoke", 30, (21, 19), color=True, random_state=2)
    damaged = as_pixels(noisy(clip, 12), np.uint8)
    write_video(tmp_path / "noisy.npy", damaged)
    restored = denoise(tmp_path / "noisy.npy", 12, n_jobs=1)
    assert restored.dtype == np.uint8
    assert gain(restored, damaged, clip) > 8
    assert_array_equal(denoise(damaged, 12, n_jobs=3), restored)
    assert_allclose((denoise(damaged * 1e-6 + 5, 12e-6) - 5) * 1e6, restored, atol=0.6)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 20, 20), (2, 3, 40), (70, 1, 1), (5, 6, 7, 3)])
def test_denoising_takes_any_size(shape):
    damaged = noisy(np.zeros(shape), 1)
    for sigma in (None, 1, 1e300):
        assert np.mean(denoise(damaged, sigma) ** 2) <= np.mean(damaged**2)
    assert_array_equal(denoise(damaged, 0), damaged)
    assert_array_equal(denoise(np.ones(shape)), np.ones(shape))


@pytest.mark.parametrize("n_frames", [1, 19, 20, 21, 32, 33, 100])
def test_chunks_give_each_frame_once_and_fade_into_each_other(n_frames):
    lengths = []

    def work(chunk):
        lengths.append(len(chunk))
        return chunk + 1000 * (len(lengths) - 1)

    made = np.array(list(in_chunks(np.arange(n_frames, dtype=float)[:, None], 16, 4, work)))
    offsets = made[:, 0] - np.arange(n_frames)
    assert_allclose(offsets[[0, -1]], [0, 1000 * (len(lengths) - 1)])
    assert set(np.diff(offsets).round(2)) <= {0, 200}
    assert min(n_frames, 8) <= min(lengths) <= max(lengths) < 20


def test_a_long_stream_is_denoised_evenly_in_constant_memory():
    def peak(n_frames):
        rng = np.random.default_rng(0)
        frames = (rng.normal(WATER[0], 10) for _ in range(n_frames))
        tracemalloc.start()
        worst = max(np.std(frame - WATER[0]) for frame in Denoiser(None, 1).apply(frames))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert worst < 4
        return most

    assert peak(1500) < 1.2 * peak(300)


def test_a_negative_sigma_is_refused():
    with pytest.raises(ValueError, match="sigma"):
        denoise(WATER, -1)
