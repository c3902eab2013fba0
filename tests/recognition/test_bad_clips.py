"""Every bad clip is named, and `on_error="skip"` goes on without them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import dtcore

BAD = [0, 3, 7, 12, 19]
REASONS = r"5 clips.*gone\.mp4.*video 3 .*video 7 .*video 12 has nan.*text\.mp4"
ESTIMATORS = {
    "features": lambda **options: dtcore.TextureFeatures(8, **options),
    "classifier": dtcore.VideoClassifier,
    "annotator": dtcore.VideoAnnotator,
    "sml": lambda **options: dtcore.VideoAnnotator("sml", **options),
    "ward": lambda **options: dtcore.VideoClustering((4, 2), **options),
    "hem": lambda **options: dtcore.VideoClustering((4, 2), "hem", **options),
    "index": dtcore.VideoIndex,
    "avdl": lambda **options: dtcore.AVDLClassifier(n_atoms=4, **options),
    "martin": lambda **options: dtcore.MartinClassifier(3, **options),
}


@pytest.fixture
def spoilt(train, tmp_path):
    """The training clips and labels, with five bad clips among them."""
    clips, labels, clip = list(train[0]), train[1].tolist(), train[0][0]
    (tmp_path / "text.mp4").write_text("not a video")
    bad = tmp_path / "gone.mp4", clip[:3], clip[[0] * 20], clip * np.nan, tmp_path / "text.mp4"
    for i, video in zip(BAD, bad, strict=True):
        clips.insert(i, video)
        labels.insert(i, "lost" if i == 7 else "rain")
    return clips, labels


def targets(name, labels):
    return (
        [[label] * (label != "lost") for label in labels]
        if name in ("annotator", "sml")
        else labels
    )


def answers(model, clips):
    """An array with a row for each clip."""
    if hasattr(model, "search"):
        return model.search(clips)[1]
    method = next(m for m in ("transform", "predict_proba", "predict") if hasattr(model, m))
    return getattr(model, method)(clips)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_bad_clip_is_named(name, spoilt, train):
    model = ESTIMATORS[name]()
    with pytest.raises(ValueError, match=REASONS):
        model.fit(spoilt[0], targets(name, spoilt[1]))
    with pytest.raises(ValueError, match=REASONS) as caught:
        answers(model.fit(train[0], targets(name, train[1])), spoilt[0])
    assert sorted(pickle.loads(pickle.dumps(caught.value)).faults) == BAD
    with pytest.raises(FileNotFoundError, match=r"gone\.mp4"):
        answers(model, spoilt[0][:2])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_skipping_gives_the_model_of_the_good_clips(name, spoilt, train):
    clean = ESTIMATORS[name](random_state=0).fit(train[0], targets(name, train[1]))
    model = ESTIMATORS[name](random_state=0, on_error="skip")
    with pytest.warns(UserWarning, match="skipping") as warned:
        model.fit(spoilt[0], targets(name, spoilt[1]))
    assert (len(warned), model.skipped_.tolist()) == (len(BAD), BAD)
    with pytest.warns(UserWarning, match="skipping"):
        mixed, alone = answers(model, spoilt[0]), answers(model, spoilt[0][:1])
    assert_array_equal(np.delete(mixed, BAD, axis=0), answers(clean, train[0]))
    assert {str(value) for value in [*mixed[BAD].flat, *alone.flat]} <= {"nan", "None", "-1"}
    with pytest.raises(ValueError, match="gone"), pytest.warns(UserWarning):
        ESTIMATORS[name](on_error="skip").fit(spoilt[0][:1] * 4, targets(name, list("abab")))


@pytest.mark.filterwarnings("ignore:skipping")
def test_skipped_clips_keep_their_places(spoilt, tmp_path):
    clips, labels = spoilt
    clustering = dtcore.VideoClustering((4, 2), on_error="skip").fit(clips)
    assert np.flatnonzero(clustering.labels_ == -1).tolist() == BAD
    dtcore.plots.tree(clustering, clips, labels)
    dtcore.plots.write_report(tmp_path / "r.html", clustering, clips)
    assert "16 clips, by number of clusters: 4, then 2" in (tmp_path / "r.html").read_text()

    index = dtcore.VideoIndex(on_error="skip").fit(clips).add(clips[2:5])
    assert index.ids_ == [i for i in range(24) if i not in [*BAD, 22]]
    assert index.search(clips[7:9], k=1)[0].tolist() == [[None], [8]]
    annotator = dtcore.VideoAnnotator(on_error="skip").fit(clips, targets("sml", labels))
    assert annotator.predict(clips[:2], n_tags=1) == [None, ["water"]]


@pytest.mark.parametrize("pipeline", [False, True])
def test_evaluate_names_or_skips_them_all(spoilt, train, pipeline):
    model = make_pipeline(dtcore.TextureFeatures(), SVC()) if pipeline else dtcore.VideoClassifier()
    folds = np.arange(21) % 2
    with pytest.raises(ValueError, match=REASONS):
        dtcore.evaluate(model, *spoilt, folds)
    with pytest.warns(UserWarning, match="skipping") as warned:
        result = dtcore.evaluate(model, *spoilt, folds, on_error="skip")
    clean = dtcore.evaluate(model, *train, np.delete(folds, BAD))
    assert (len(warned), result.skipped, result.accuracy) == (len(BAD), BAD, clean.accuracy)
    assert_allclose(list(result.scores.values()), list(clean.scores.values()))
    assert result.predictions[BAD].tolist() == [None] * len(BAD)
    assert_array_equal(np.delete(result.predictions, BAD), clean.predictions)
