import gc
import tracemalloc
from copy import copy
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer

import dtcore
from dtcore.datasets import simulate
from dtcore.features.regions import CellCounter
from dtcore.features.scoring import scored_blocks
from dtcore.monitoring.events import Moment, Tracker
from dtcore.monitoring.observers import _eventful
from dtcore.recognition.heads.calibration import Sigmoid
from dtcore.recognition.heads.thresholds import learn_thresholds
from dtcore.video.source import open_video


def flames(model, source, **options):
    return list(dtcore.watch(model, source, labels="flame", **options))


def middle(box):
    return np.add(box[:2], np.divide(box[2:], 2))


def in_turn(*kinds):
    return np.concatenate([simulate(kind, 75, (32, 32), random_state=5) for kind in kinds])


def test_a_tagger_says_when_and_where(tagger, camera):
    began, ended = flames(tagger, camera)
    assert (began.label, began.end, began.start) == ("flame", None, ended.start)
    assert (ended.start, ended.end) == pytest.approx((2, 4), abs=0.7)
    assert middle(ended.box) == pytest.approx((56, 72), abs=8)
    assert ended.score >= began.score >= tagger.thresholds_[0]


def test_both_ends_are_reported_within_two_seconds(tagger, camera):
    given = []
    frames = (given.append(0) or frame for frame in camera)
    delays = [len(given) / 25 for _ in dtcore.watch(tagger, frames, labels="flame")]
    assert 2 < delays[0] <= 4 < delays[1] < 6


def test_frames_give_the_same_events_however_they_come(tagger, camera, tmp_path):
    def through_one_buffer():
        buffer = np.empty_like(camera[0])
        for frame in camera:
            buffer[...] = frame
            yield buffer

    dtcore.write_video(path := tmp_path / "camera.npy", camera)
    expected = list(dtcore.watch(tagger, camera))
    for source in (list(camera), through_one_buffer(), dtcore.Video(camera, 25), path):
        assert list(dtcore.watch(tagger, source)) == expected


def test_a_late_event_is_found_like_an_early_one(tagger, camera):
    late = np.concatenate([*[camera[:48]] * 20, camera])
    early, ended = flames(tagger, camera)[-1], flames(tagger, late)[-1]
    assert ended.start - 20 * 48 / 25 == pytest.approx(early.start, abs=0.5)
    assert ended.score == pytest.approx(early.score, abs=0.05)


def test_boxes_are_in_the_sources_pixels(tagger, camera, tmp_path):
    barred = np.pad(camera // 2 + 100, ((0, 0), (0, 0), (24, 24))).repeat(2, 1).repeat(2, 2)
    dtcore.write_video(path := tmp_path / "big.npy", np.pad(barred, ((0, 0), (30, 0), (50, 0))))
    # The training clips' `stop` must not end the watch.
    reader = dtcore.VideoReader(crop=(30, 50, 160, 288), size=(80, 144), stop=40)
    found = flames(copy(tagger).set_params(reader=reader), path)[-1]
    box = 2 * np.array(flames(tagger, camera // 2 + 100)[-1].box) + (30, 50 + 48, 0, 0)
    assert found.box == pytest.approx(box, abs=2)


def test_the_cells_add_up_to_the_clips_own_row(tagger, camera):
    encoder = tagger.encoder_
    counter, source = CellCounter(encoder, 5), open_video(camera)
    with encoder.spec.open(source) as stream:
        cells = sum(map(counter.count, scored_blocks(encoder.scorers, stream)))
    whole = counter.rows(cells.sum(axis=(0, 1))[None])[0]
    np.testing.assert_allclose(whole, encoder.row(encoder.counts(source)), atol=1e-5)


def test_a_tagger_of_one_tag_learns_from_clips_that_have_none(tagger, tagged, camera):
    model = dtcore.VideoAnnotator(features=FrozenEstimator(tagger.features_))
    model.fit(tagged[0], [["flame"] * (kind == "flame") for kind in map(str, tagged[1])])
    assert model.predict_proba([camera[:40]])[0, 0] < 0.3
    assert [event.end is None for event in dtcore.watch(model, camera)] == [True, False]


def test_thresholds_follow_the_held_out_clips_and_are_saved(tagger, tmp_path):
    scores = np.array([[0, 0.6, 0], [0, 0.6, 0], [1, 1, 0], [1, 1, 0]])
    targets = np.array([[0, 0, 0], [0, 0, 0], [1, 1, 0], [1, 1, 0]])
    expected = Sigmoid().probabilities(np.array([0.5, 0.82, 0.5]))
    assert learn_thresholds(Sigmoid(), scores, targets) == pytest.approx(expected)
    dtcore.save(tagger, tmp_path / "m.dtm")
    assert dtcore.load(tmp_path / "m.dtm").thresholds_.tolist() == tagger.thresholds_.tolist()


def test_the_threshold_and_the_hold_can_be_set(tagger, camera):
    assert flames(tagger, camera, threshold=1) == flames(tagger, camera, hold=4) == []
    assert flames(tagger, camera, threshold={"flame": 1e-9})[-1].end == pytest.approx(6)


def test_a_hold_stops_flicker():
    tracker, events = Tracker(0, "x", 0.5, hold=1), []
    for time, score in enumerate([0.9, 0, 0.6, 0.7, 0, 0.8, 0.45, 0.45, 0, 0, 0.9]):
        events += tracker.update(Moment(time, np.full((1, 1, 1), score), None), score)
    began = dtcore.Event("x", 2, None, 0.7, None)
    assert [*events, *tracker.close(11)] == [began, replace(began, end=8, score=0.8)]


def test_a_classifier_reports_all_but_the_quiet_class(tagger, tagged):
    names = np.where(tagged[1] == "water", "Normal", tagged[1])
    model = dtcore.VideoClassifier(FrozenEstimator(tagger.features_)).fit(tagged[0], names)
    frames = in_turn("water", "flame", "rain")
    events = [event for event in dtcore.watch(model, frames) if event.end]
    assert [(e.label, round(e.start), e.box) for e in events] == [
        ("flame", 3, None),
        ("rain", 6, None),
    ]
    assert next(dtcore.watch(model, frames, labels=["Normal"])).start < 1


@pytest.mark.parametrize(
    ("classes", "reported"),
    [
        (["fight", "noFight"], ["fight"]),
        (["fire", "non-fire", "north"], ["fire", "north"]),
        ([0, 1], [1]),
        ([0, 1, 2], [0, 1, 2]),
        (["none", "other"], ["none", "other"]),
    ],
)
def test_which_classes_are_quiet(classes, reported):
    assert _eventful(classes) == reported


def test_an_anomaly_has_a_time_and_a_box():
    water = simulate("water", 350, (48, 64), random_state=0)
    model = dtcore.AnomalyDetector(random_state=0).fit([dtcore.Video(water[:200], 25)])
    later = water[200:].copy()
    later[75:, 24:, 40:] = later[75, 24:, 40:]
    event = max(dtcore.watch(model, later), key=lambda event: (event.end or 0, event.score))
    assert (event.label, event.end) == ("anomaly", pytest.approx(6))
    assert event.start == pytest.approx(3, abs=0.7)
    assert middle(event.box) == pytest.approx((36, 52), abs=8)


def roughness(videos):
    clips = [np.asarray(video, float) for video in videos]
    return [[np.log(np.diff(clip, axis=axis).std()) for axis in range(3)] for clip in clips]


@pytest.mark.parametrize(
    "model",
    [
        dtcore.VideoAnnotator("sml", n_tag_components=2),
        dtcore.VideoAnnotator(features=FunctionTransformer(roughness)),
        dtcore.VideoClassifier(dtcore.BagOfSystems(12), "cs1"),
        dtcore.VideoClassifier([dtcore.BagOfSystems(12), FunctionTransformer(roughness)]),
    ],
    ids=["sml", "other features", "neighbours", "combined"],
)
def test_other_methods_and_features(model, tagged):
    is_tagger = isinstance(model, dtcore.VideoAnnotator)
    model.set_params(random_state=0).fit(
        tagged[0], tagged[1][:, None].tolist() if is_tagger else tagged[1]
    )
    frames = np.concatenate([np.zeros((50, 32, 32), np.uint8), in_turn("water", "rain")])
    last = list(dtcore.watch(model, frames, 25, labels="rain"))[-1]
    assert (last.start, last.end) == pytest.approx((5, 8), abs=1)
    assert (last.box is not None) == is_tagger


@pytest.mark.parametrize("name", ["annotator_ridge", "annotator_sml", "classifier_svm"])
def test_a_model_of_format_1_is_watched(name):
    model = dtcore.load(Path(__file__).parents[1] / "format_v1" / f"{name}.dtm")
    events = dtcore.watch(model, in_turn("rain"), 25)
    assert "rain" in {event.label for event in events}


def test_a_still_scene_is_quiet(tagger, camera):
    still = np.repeat(camera[:1], 60, axis=0)
    assert list(dtcore.watch(tagger, still)) == []
    assert flames(tagger, np.concatenate([camera[50:100], camera[99:100].repeat(75, 0)]))[1].end < 3


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_open_events_are_ended_before_an_interruption(tagger, camera, fault):
    def frames():
        yield from camera[:100]
        raise fault

    events = dtcore.watch(tagger, frames(), labels="flame")
    assert [next(events).end, next(events).end] == [None, pytest.approx(4)]
    with pytest.raises(fault):
        next(events)


def test_memory_is_flat(tagger, camera):
    used = []

    def frames():
        for i, frame in enumerate(islice(cycle(camera[:, 48:64, 64:80]), 3601)):
            if i in (1200, 3600):
                gc.collect()  # empties Python's free lists, whose size depends on earlier tests
                used.append(tracemalloc.get_traced_memory()[0])
            yield frame

    tracemalloc.start()
    try:
        assert sum(1 for _ in dtcore.watch(tagger, frames())) > 20
    finally:
        tracemalloc.stop()
    assert used[1] - used[0] < 100_000  # less than the frames between them, by a factor of six


def test_mistakes_are_named(tagger, classifier, camera):
    for options, message in [
        ({"labels": "fire"}, "each label must be one of 'flame'"),
        ({"labels": []}, "labels is empty"),
        ({"threshold": {"fire": 0.5}}, "each label"),
        ({"threshold": 80}, "at most 1"),
        ({"hold": -1}, "hold"),
        ({"fps": 0}, "fps"),
    ]:
        with pytest.raises(ValueError, match=message):
            dtcore.watch(tagger, camera, **options)
    for model, source, message in [
        (dtcore.MartinClassifier(), camera, "not a MartinClassifier"),
        (dtcore.VideoAnnotator(), camera, "not fitted"),
        (classifier, camera, "give its fps"),
        (tagger, camera[:3], "has 3 frames"),
        (tagger, 0, "source must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            list(dtcore.watch(model, source))
