import pickle
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from dtcore import AVDL, Video, VideoReader, VideoTexture, load, save, write_video
from dtcore.datasets import simulate
from dtcore.synthesis.splicing import choose_runs, cross_fade

CLIP = simulate("smoke", 120, (12, 14), random_state=0)
models = pytest.mark.parametrize("Model", [VideoTexture, AVDL])


def motion(frames):
    """The temporal standard deviation, and the correlation between successive frames."""
    Z = frames - frames.mean(0)
    return Z.std(), np.mean(Z[1:] * Z[:-1]) / Z.var()


@models
@pytest.mark.parametrize("sampler", ["splice", "gaussian"])
def test_motion_lasts_and_is_not_a_replay(Model, sampler):
    frames = Model().fit(CLIP).synthesize(3000, 0, sampler=sampler).reshape(3000, -1) * 1.0
    spread, correlation = motion(CLIP)
    for window in np.split(frames, 3):
        assert 0.7 < motion(window)[0] / spread < 1.2
        assert abs(motion(window)[1] - correlation) < 0.1
    source = CLIP.reshape(len(CLIP), -1) * 1.0
    nearest = np.argmin(np.sum(source**2, 1) - 2 * frames @ source.T, axis=1)
    assert np.diff(np.flatnonzero(np.diff(nearest) != 1)).max() <= 25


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


def test_runs_follow_the_prediction_and_stay_inside_their_clips():
    angle = 2 * np.pi * np.r_[np.arange(200), np.arange(3), np.arange(160)] / 20
    states, predicted = (np.c_[np.cos(a), np.sin(a)] for a in (angle, angle + np.pi / 10))
    runs = choose_runs(states, predicted, np.array([200, 3, 160]), 25, np.random.default_rng(0))
    bounds = np.array([[(run.start, run.stop) for run in pair] for pair in islice(runs, 200)])
    old, new = bounds.swapaxes(0, 1)
    assert_array_equal(old[1:, 0], new[:-1, 1])
    assert np.all((old[1:, 1] <= 200) | (new[:-1, 0] >= 203))
    assert (old[1:, 1] - new[:-1, 0]).max() < 25
    assert np.mean(np.cos(angle[old[:, 0]] - angle[new[:, 0]]) > 0.99) > 0.9


def test_each_region_changes_over_when_the_runs_agree_there():
    old, new = np.zeros((12, 140, 150)), np.ones((12, 140, 150))
    new[2:5, :, :75] = new[7:10, :, 75:] = 0.01
    share = np.array(list(cross_fade(old, new))) / new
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
    with pytest.raises(MemoryError, match="iter_frames"):
        model.synthesize(10**13)
