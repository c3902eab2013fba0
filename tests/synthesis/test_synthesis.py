import pickle
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from dtcore import AVDL, Video, VideoReader, VideoTexture, load, save, write_video
from dtcore.datasets import simulate
from dtcore.synthesis.dynamics import Dynamics
from dtcore.synthesis.runs import RunChooser
from dtcore.synthesis.settings import SpliceSettings
from dtcore.synthesis.splicing import cross_fade

CLIP = simulate("smoke", 120, (12, 14), random_state=0)
models = pytest.mark.parametrize("Model", [VideoTexture, AVDL])


def motion(frames):
    """The temporal standard deviation, and the correlation between successive frames."""
    Z = frames - frames.mean(0)
    return Z.std(), np.mean(Z[1:] * Z[:-1]) / Z.var()


def replays(frames, clip):
    """The lengths of the stretches of frames whose nearest frames of `clip` are consecutive."""
    frames, source = (each.reshape(len(each), -1) * 1.0 for each in (frames, clip))
    nearest = np.argmin(np.sum(source**2, 1) - 2 * frames @ source.T, axis=1)
    return np.diff(np.flatnonzero(np.diff(nearest) != 1))


@models
@pytest.mark.parametrize("sampler", ["splice", "gaussian"])
def test_motion_lasts_and_is_not_a_replay(Model, sampler):
    model = Model().fit(CLIP)
    frames = model.synthesize(3000, 0, sampler=sampler).reshape(3000, -1) * 1.0
    spread, correlation = motion(CLIP)
    for window in np.split(frames, 3):
        assert 0.7 < motion(window)[0] / spread < 1.2
        assert abs(motion(window)[1] - correlation) < 0.1
    assert replays(frames, CLIP).max() <= max(25, 1.5 * model.run_frames_)


@models
@pytest.mark.parametrize("sampler", ["splice", "gaussian"])
def test_a_short_trend_stays_bounded_and_moving(Model, sampler):
    trend = CLIP[:12] + 20.0 * np.arange(12)[:, None, None]
    last = Model().fit(trend).synthesize(1500, 0, sampler=sampler)[-500:]
    assert 0.5 < motion(last)[0] / motion(trend)[0] < 1.5


def test_splicing_a_swinging_bar_leaves_few_ghosts():
    t, x = np.ogrid[:200, :48]
    middle = 24 + 12 * np.sin(t / 5) + 5 * np.sin(t / 13)
    clip = np.repeat((abs(x - middle) < 5)[:, None], 8, 1) * 1.0
    model = VideoTexture().fit(clip)
    spliced, gaussian = (model.synthesize(300, 0, sampler=s) for s in ("splice", "gaussian"))
    assert np.mean(abs(spliced - 0.5) < 0.3) < 0.05 < 0.2 < np.mean(abs(gaussian - 0.5) < 0.3)


@pytest.mark.parametrize("run_frames", [12, 70])
def test_runs_follow_the_prediction_and_stay_inside_their_clips(run_frames):
    angle = 2 * np.pi * np.r_[np.arange(200), np.arange(3), np.arange(160)] / 20
    states, predicted = (np.c_[np.cos(a), np.sin(a)] for a in (angle, angle + np.pi / 10))
    lengths, rng = np.array([200, 3, 160]), np.random.default_rng(0)
    chooser = RunChooser(states, predicted, lengths, run_frames, 25, SpliceSettings())
    loop = chooser.loop(2000, 2000 // run_frames, rng)
    for runs in (list(islice(chooser.endless(rng), 200)), loop + loop[:1]):
        start, stop, change = np.transpose(runs)
        assert np.all((stop[:-1] + change[1:] <= 200) | (start[:-1] >= 203))
        assert np.all(stop[:-1] + change[1:] <= 363)
        assert np.mean(stop - start) == pytest.approx(run_frames, rel=0.15)
        assert np.mean(np.cos(angle[stop[:-1]] - angle[start[1:]]) > 0.99) > 0.9


@pytest.mark.parametrize(
    ("radius", "expected"), [(0.5, 2), (0.9, 10), (0.98, 50), (1, 99), (9, 99)]
)
def test_the_memory_of_a_damped_rotation_is_its_time_constant(radius, expected):
    A = radius * np.array([[0.6, -0.8], [0.8, 0.6]])
    states = np.random.default_rng(0).normal(size=(50, 2))
    assert Dynamics(states, A, np.eye(2), np.zeros(2)).memory(np.exp(-2), 99) == expected


@models
def test_a_rolling_wave_is_not_cut_short(Model):
    rng, (t, x) = np.random.default_rng(0), np.ogrid[:300, :64]
    crests = sum(np.exp(-(((t - start) / 2 - x) ** 2) / 18) for start in (-90, -20, 75, 130, 230))
    waves = crests[:, None] + rng.normal(0, 0.01, (300, 4, 64))
    slow, quick = Model().fit(waves), Model().fit(rng.normal(size=waves.shape))
    assert slow.run_frames_ >= 100 and quick.run_frames_ == 12
    assert replays(slow.synthesize(1000, 0), waves).max() >= 90


@pytest.mark.parametrize("run_frames", [1, 5, 40, 119])
def test_the_length_of_runs_can_be_set(run_frames):
    noise = np.random.default_rng(0).normal(size=(120, 2, 3))
    frames = VideoTexture().fit(noise).synthesize(1500, 0, run_frames=run_frames)
    assert 0.5 * run_frames <= np.percentile(replays(frames, noise), 95) <= 1.3 * run_frames + 1


def test_large_frames_are_learned_from_a_grid_of_their_pixels(tmp_path):
    rng, angle = np.random.default_rng(1), 0.4 * np.arange(30)
    basis = rng.normal(size=(2, 200 * 210))
    clip = (5 + np.c_[np.cos(angle), np.sin(angle)] @ basis).reshape(30, 200, 210)
    model = VideoTexture(2).fit(clip)
    assert (model.sketch_.n_channels, model.texture_.n_channels) == (100 * 105, 200 * 210)
    frames = model.synthesize(70, 0, sampler="gaussian").reshape(70, -1) - 5
    assert_allclose(frames @ np.linalg.pinv(basis) @ basis, frames, atol=1e-6)
    assert 0.3 < frames.std() / clip.std() < 2
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").texture_.C, model.texture_.C)
    assert_allclose(model.fit(2 * clip).texture_.mean, 2 * clip.mean(0).ravel())


def test_changing_a_frame_leaves_the_model_alone():
    model = VideoTexture().fit(CLIP)
    for frame in islice(model.iter_frames(0, run_frames=50), 100):
        frame[:] = 0
    assert_array_equal(model.frames_, CLIP)


def test_each_region_changes_over_when_the_runs_agree_there():
    old, new = np.zeros((12, 140, 150)), np.ones((12, 140, 150))
    new[2:5, :, :75] = new[7:10, :, 75:] = 0.01
    share = np.array(list(cross_fade(old, new, SpliceSettings()))) / new
    assert_allclose(share[[0, 6, 11], 70][:, [20, 130]], [[0, 0], [1, 0], [1, 1]], atol=0.01)


@models
@pytest.mark.parametrize("dtype", ["u1", ">u2", "i8", "f2", "f4"])
def test_colour_and_dtype_are_kept(Model, dtype):
    clip = simulate("flame", 24, (9, 7), color=True, random_state=1).astype(dtype)
    model, exact = Model().fit(clip), Model().fit(clip.astype(float))
    for sampler in ("gaussian", "splice"):
        frames, expected = (each.synthesize(50, 0, sampler=sampler) for each in (model, exact))
        assert (frames.shape, frames.dtype.name) == ((50, 9, 7, 3), clip.dtype.name)
        assert_allclose(frames.clip(0, 255), expected.clip(0, 255), atol=0.501)
    assert np.all((clip.min(0) <= frames) & (frames <= clip.max(0)))


@models
def test_files_saving_and_seeds(Model, tmp_path):
    clip = simulate("rain", 30, (16, 16), color=True, random_state=2)
    write_video(tmp_path / "rain.mkv", Video(clip, fps=12), lossless=True)
    model = Model().fit(tmp_path / "rain.mkv")
    assert (model.fps_, model.white_) == (12, 255)
    frames = model.synthesize(40, random_state=3)
    assert frames.shape == (40, 16, 16, 3)
    assert not np.array_equal(frames, model.synthesize(40, random_state=4))
    save(model, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(list(islice(copy.iter_frames(3), 40)), frames)
    small = Model(reader=VideoReader(size=(8, 6))).fit(tmp_path / "rain.mkv")
    assert small.synthesize(2).shape == (2, 8, 6)


@pytest.mark.parametrize("method", ["svd", "em"])
def test_video_texture_finds_a_planted_rotation(method):
    rng = np.random.default_rng(5)
    states = np.c_[np.cos(0.4 * np.arange(90)), np.sin(0.4 * np.arange(90))]
    clip = (states @ rng.normal(size=(2, 48)) + 0.01 * rng.normal(size=(90, 48))).reshape(90, 6, 8)
    model = VideoTexture(2, method).fit([clip[:50], clip[53:]])
    assert_allclose(abs(np.angle(np.linalg.eigvals(model.texture_.A))), 0.4, atol=2e-3)
    assert motion(model.synthesize(500, 0))[1] == pytest.approx(np.cos(0.4), abs=0.03)


@models
def test_mistakes_are_named(Model):
    with pytest.raises(NotFittedError):
        Model().iter_frames()
    with pytest.raises(ValueError, match="video 1 is too short"):
        Model().fit([CLIP, CLIP[:2]])
    with pytest.raises(ValueError, match="the video is still"):
        Model().fit(CLIP[[0] * 9])
    model = Model().fit(CLIP[:20])
    with pytest.raises(ValueError, match="sampler"):
        model.iter_frames(sampler="best")
    with pytest.raises(ValueError, match="shorter than the source, which has 20"):
        model.iter_frames(run_frames=20)
    with pytest.raises(ValueError, match="plays no runs"):
        model.iter_frames(sampler="gaussian", run_frames=5)
    with pytest.raises(ValueError, match="n_frames"):
        model.synthesize()
    with pytest.raises(MemoryError, match="iter_frames"):
        model.synthesize(10**13)
