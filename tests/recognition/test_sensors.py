"""The camera's gain, depth and faults do not change the answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dtcore
from dtcore import VideoClassifier


def stuck(clips):
    wide = clips.astype(np.uint16) * 16
    wide[:, :, 3, 3] = 65535
    return wide


CHANGES = {
    "12 bits in 16": lambda clips: clips.astype(np.uint16) * 16,
    "floats to 255": lambda clips: clips.astype(np.float32),
    "tiny floats": lambda clips: clips * 1e-9,
    "a quarter of the light": lambda clips: clips // 4,
    "a stuck pixel": stuck,
    "pillarbox": lambda clips: np.pad(clips, ((0, 0), (0, 0), (0, 0), (40, 40))),
    "letterbox": lambda clips: np.pad(clips, ((0, 0), (0, 0), (30, 30), (0, 0))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_sensor_does_not_change_the_label(classifier, unseen, change):
    assert_array_equal(classifier.predict(CHANGES[change](unseen[0])), unseen[1])


@pytest.mark.parametrize("change", ["12 bits in 16", "floats to 255", "tiny floats"])
def test_gain_changes_no_feature(classifier, bag, unseen, change):
    for features in (classifier.features_, bag):
        expected = features.transform(unseen[0])
        assert_allclose(features.transform(CHANGES[change](unseen[0])), expected, atol=1e-3)


def test_training_clips_may_each_have_their_own_scale(train, unseen):
    changes = list(CHANGES.values())
    clips = [changes[i % len(changes)](clip[None])[0] for i, clip in enumerate(train[0])]
    assert VideoClassifier(random_state=0).fit(clips, train[1]).score(*unseen) == 1


@pytest.mark.parametrize("kind", [VideoClassifier, dtcore.AVDLClassifier, dtcore.MartinClassifier])
def test_a_nearly_black_clip_gets_an_answer(kind, train):
    model, clip = kind().fit(*train), train[0][5]
    same = [clip, clip.astype(np.uint16) * 16, clip * 1.0]
    assert model.predict([*same, clip // 100]).tolist()[:3] == [train[1][5]] * 3


def test_tags_are_located_in_the_whole_frame_despite_bars(train, unseen):
    annotator = dtcore.VideoAnnotator(random_state=0).fit(train[0], train[1][:, None])
    maps = annotator.locate(CHANGES["pillarbox"](unseen[0])[0])
    assert_allclose(maps[:, :, 40:-40], annotator.locate(unseen[0][0]))
    assert not maps[:, :, :40].any()


def test_one_weak_class_does_not_flatten_the_others(train, unseen):
    """Two of the three classes are the same thing, so only the third can be told."""
    flame, others = train[0][train[1] == "flame"], train[0][train[1] != "flame"]
    labels = ["flame"] * 4 + ["this", "that"] * 6
    model = VideoClassifier(random_state=0).fit([*flame, *others], labels)
    chances = model.predict_proba(unseen[0])[:, 0]
    assert chances[unseen[1] == "flame"].min() > 0.6 > 0.2 > chances[unseen[1] != "flame"].max()


@pytest.mark.parametrize("trained_in_color", [True, False])
def test_grey_and_colour_clips_mix(trained_in_color, tmp_path):
    def clips(seed, color):
        frames, kinds = dtcore.datasets.make_clips(3, 24, (24, 24), True, random_state=seed)
        grey = np.rint(frames @ [0.299, 0.587, 0.114]).astype(np.uint8)
        return frames if color else np.stack([grey] * 3, axis=-1), kinds

    (train, kinds), (new, truth) = clips(0, trained_in_color), clips(1, not trained_in_color)
    dtcore.save(VideoClassifier(random_state=0).fit(train, kinds), tmp_path / "model")
    assert dtcore.load(tmp_path / "model").score(new, truth) == 1
    annotator = dtcore.VideoAnnotator(random_state=0).fit(train, kinds[:, None])
    assert np.ravel(annotator.predict(new, n_tags=1)).tolist() == truth.tolist()
    clustering = dtcore.VideoClustering((4,), random_state=0).fit(train)
    assert_array_equal(clustering.predict(new), clustering.labels_)
    assert_array_equal(
        kinds[dtcore.VideoIndex(random_state=0).fit(train).search(new, 1)[0][:, 0]], truth
    )
