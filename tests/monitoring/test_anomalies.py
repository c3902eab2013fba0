import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import mahalanobis

import dtcore
from dtcore.datasets import simulate
from dtcore.monitoring.anomaly_footage import Folds
from dtcore.monitoring.anomaly_places import Places, moments_of
from dtcore.monitoring.anomaly_settings import SETTINGS
from dtcore.video.source import open_video

UPPER, LOWER, WALL = np.s_[:16], np.s_[16:32], np.s_[32:]
DURING = np.s_[30:60]


def road(n_frames, seed):
    """Two lanes that flow in opposite directions, above a still wall."""
    rng = np.random.default_rng(seed)
    band = gaussian_filter(rng.normal(size=(32, 64 + n_frames)), 1.5) * 150
    frames = np.full((n_frames, 48, 64), 120.0) + rng.normal(size=(n_frames, 48, 64))
    for t in range(n_frames):
        frames[t, UPPER] += band[UPPER, t : t + 64]
        frames[t, LOWER] += band[LOWER, n_frames - t :][:, :64]
    return frames.clip(0, 255).round().astype(np.uint8)


def fitted(clips, **options):
    return dtcore.AnomalyDetector(random_state=0, **options).fit(clips)


@pytest.fixture(scope="module")
def detector():
    return fitted([dtcore.Video(road(120, seed), fps=25) for seed in (0, 1)])


@pytest.fixture
def later():
    return road(90, 2)


@pytest.mark.parametrize(
    ("rows", "instead"),
    [
        (UPPER, lambda clip: clip[DURING, UPPER][::-1]),
        (UPPER, lambda clip: clip[DURING, LOWER]),
        (UPPER, lambda clip: clip[30, UPPER]),
        (UPPER, lambda _: simulate("rain", 30, (16, 64), random_state=0)),
        (WALL, lambda clip: clip[DURING, UPPER]),
    ],
    ids=["backwards", "other lane", "stopped", "foreign", "on the wall"],
)
def test_it_says_when_and_where(detector, later, rows, instead):
    later[DURING, rows, 32:] = instead(later.copy())[..., 32:]
    scores, maps = detector.score_frames(later), detector.locate(later)
    assert scores[40:50].min() > detector.threshold_ > max(*scores[:18], *scores[72:])
    assert_array_equal(maps.max(axis=(1, 2)), scores)
    row, column = (np.add(divmod(maps[45].argmax(), maps.shape[2]), 0.5) / maps.shape[1:]) * (
        48,
        64,
    )
    assert int(row) in range(48)[rows]
    assert column > 32


def test_a_lane_that_speeds_up_is_the_strangest_moment(detector, later):
    later[DURING, UPPER] = later[::3, UPPER].copy()
    scores = detector.score_frames(later)
    assert scores[38:52].min() > max(*scores[:18], *scores[72:])


def test_new_normal_footage_stays_below_the_threshold(detector):
    assert detector.score_frames(road(600, 3)).max() < detector.threshold_


def test_gain_and_depth_change_nothing(detector, later):
    later[DURING, UPPER] = later[30, UPPER]
    for other in (later / 255, later * 1.0, later * 1e-4, later.astype(np.uint16) * 16):
        assert_allclose(detector.score_frames(other), detector.score_frames(later), atol=0.01)
    dim = fitted([dtcore.Video(road(120, seed).astype(np.uint16) * 4, fps=25) for seed in (0, 1)])
    assert_allclose(dim.score_frames(later), detector.score_frames(later), rtol=0.05, atol=0.05)


@pytest.mark.parametrize("stuck", [0, 4095, 65535])
def test_a_stuck_pixel_changes_little(detector, later, stuck):
    later[DURING, UPPER] = later[30, UPPER]
    deep = later.astype(np.uint16) * 16
    deep[:, 20, 20] = stuck
    assert_allclose(detector.score_frames(deep), detector.score_frames(later), rtol=0.05, atol=0.1)


def test_other_sizes_and_colour_are_brought_to_the_models(detector, later):
    scores = detector.score_frames(later)
    assert_allclose(detector.score_frames(later.repeat(3, 1).repeat(3, 2)), scores, atol=1e-4)
    assert_allclose(detector.score_frames(np.stack([later] * 3, axis=-1)), scores, atol=1e-4)
    assert detector.locate(later[:, ::2, ::2]).shape == detector.locate(later).shape
    with pytest.raises(ValueError, match=r"48x48 pixels.*48x64.*another shape"):
        detector.score_frames(later[:, :, :48])


def test_each_frame_given_has_a_score(detector, later):
    later[DURING] = later[30]
    scores = detector.score_frames(later)
    doubled = detector.score_frames(dtcore.Video(later.repeat(2, axis=0), fps=50))
    assert_array_equal(doubled[::2], scores)
    for clip in (later[:4], later[:11], np.zeros_like(later)):
        assert np.isfinite(detector.score_frames(clip)).sum() == len(clip)
    with pytest.raises(ValueError, match="has 3 frames"):
        detector.score_frames(later[:3])


def test_a_slower_clip_is_refused_however_it_is_opened(detector, later):
    slow = dtcore.Video(later[::2], fps=12.5)
    with pytest.raises(ValueError, match=r"12\.5 frames a second, too few.* 25"):
        detector.score_frames(slow)
    with (
        detector.read_spec.open(open_video(slow)) as repeated,
        pytest.raises(ValueError, match="too few"),
    ):
        next(detector._windows(repeated))
    assert len(detector.score_frames(dtcore.Video(later, fps=24.9))) == len(later)


def test_a_window_is_scored_at_once_and_from_the_recent_past_alone(detector, later):
    given = []

    def camera():
        for frame in later:
            given.append(frame)
            yield frame

    with open_video(camera()).open() as stream:
        waits = [len(given) / 25 - window.time for window in detector._windows(stream)]
    assert 0 < min(waits) <= max(waits) <= 0.5
    scores = detector.score_frames(later)
    assert_array_equal(detector.score_frames(iter(later)), scores)
    assert_array_equal(detector.score_frames(later[21:71])[10:-10], scores[31:61])


def test_a_scene_in_which_nothing_moves_can_be_learned(later):
    still = np.repeat(later[:1], 90, axis=0)
    model = fitted([still])
    still[DURING, UPPER] = later[DURING, UPPER]
    scores = model.score_frames(still)
    assert scores[45] > model.threshold_ > scores[0]


def test_short_footage_is_learned_or_refused(later):
    for clips in ([road(30, 0)], [road(6, seed) for seed in range(12)], [road(4, 0), road(60, 1)]):
        assert np.isfinite(fitted(clips).score_frames(later)).all()
    with pytest.raises(ValueError, match="at least 30 frames"):
        fitted([road(20, 0)])
    with pytest.raises(ValueError, match="at least 16 each way"):
        fitted([later[:, :8]])


def test_bad_clips_are_named_or_skipped(tmp_path):
    clips = [road(60, 0), road(60, 1)[:, :, :30], road(60, 2), road(2, 3)]
    with pytest.raises(ValueError, match=r"(?s)video 1.*another shape.*video 3"):
        fitted(clips)
    with pytest.warns(UserWarning, match="video|gone"):
        model = fitted([*clips, tmp_path / "gone.mp4"], on_error="skip")
    assert model.skipped_.tolist() == [1, 3, 4]


def test_threads_and_saving_change_nothing(tmp_path, later):
    clips = [road(20, seed) for seed in range(6)]
    dtcore.save(fitted(clips, n_jobs=2), tmp_path / "scene.dtm")
    loaded, serial = dtcore.load(tmp_path / "scene.dtm"), fitted(clips, n_jobs=1)
    assert_array_equal(loaded.locate(later), serial.locate(later))
    assert loaded.describe() == serial.describe()


def test_the_reader_applies_in_training_and_after(tmp_path):
    dtcore.write_video(path := tmp_path / "road.mkv", road(60, 0), fps=25, lossless=True)
    model = fitted([path], reader=dtcore.VideoReader(crop=(0, 0, 32, 32), start=10))
    assert model.locate(path).shape == (50, 4, 4)
    assert fitted([path] * 9, reader=model.reader).score_frames(path).max() < model.threshold_


def test_training_memory_does_not_grow_with_the_footage():
    def peak(n_clips, clip):
        tracemalloc.start()
        fitted([clip] * n_clips, n_jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    fitted([road(60, 0)], n_jobs=1)  # so that imports are not counted
    assert peak(1, road(800, 0)) < 1.1 * peak(1, road(200, 0))
    assert peak(16, road(20, 0)) < 1.2 * peak(8, road(20, 0))


def test_no_fold_is_scored_by_places_that_saw_its_frames():
    folds = Folds({0: 70, 2: 45})
    averages = [(clip, i) for clip, n in ((0, 70), (2, 45)) for i in range(n - folds.n_pooled + 1)]
    frames = {
        (c, i): {(c, t) for t in range(3 * i, 3 * (i + folds.n_pooled) + 1)} for c, i in averages
    }
    for k in range(SETTINGS.n_folds):
        held_out = set().union(*(frames[each] for each in averages if folds.of(*each) == k))
        assert held_out
        for each in averages:
            assert (k in folds.sharing(*each)) == bool(frames[each] & held_out)


def test_the_wrong_way_is_fishers_discriminant_of_the_reverse():
    rng = np.random.default_rng(0)
    values, new = rng.normal(size=(50, 7)) @ rng.normal(size=(7, 7)) + range(7), rng.normal(size=7)
    shares, reverse = values[:, 1:], np.roll(values[:, 1:], 3, axis=1)
    both = np.cov(shares.T, bias=True) + np.cov(reverse.T, bias=True)
    ridge = 2 * SETTINGS.ridge * np.trace(both) / 6 + 2 * SETTINGS.least_variance
    weights = np.linalg.solve(both + ridge * np.eye(6), reverse.mean(0) - shares.mean(0))
    deviation = np.std(shares @ weights) * (1 + SETTINGS.scene_shares[1]) ** 0.5
    expected = (new[1:] - shares.mean(0) / 2) @ weights / deviation
    cues = Places.of(moments_of(values[:, None, None])).cues(new[None, None])
    assert_allclose(cues[0, 0, 1], expected, rtol=1e-4)


def test_the_change_is_a_mahalanobis_distance():
    rng = np.random.default_rng(0)
    values, new = rng.normal(size=(50, 5)) @ rng.normal(size=(5, 5)), rng.normal(size=5)
    covariance = np.cov(values[:, 1:].T, bias=True)
    ridge = 2 * SETTINGS.ridge * np.trace(covariance) / 4
    inverse = np.linalg.inv(covariance + (ridge + SETTINGS.least_variance) * np.eye(4))
    cues = Places.of(moments_of(values[:, None, None])).cues(new[None, None])
    assert_allclose(cues[0, 0, 2], mahalanobis(new[1:], values[:, 1:].mean(0), inverse), rtol=1e-5)
