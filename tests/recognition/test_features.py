"""`features=`: the default, nested options, and other people's transformers."""

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import dtcore
from dtcore import TextureFeatures, VideoAnnotator, VideoClassifier, VideoClustering, VideoIndex
from dtcore.storage import storable


@storable
class Roughness(TransformerMixin, BaseEstimator):
    """How much a clip changes along each axis. It reads paths itself."""

    def fit(self, videos, y=None):
        self.n_seen_ = len(videos)
        return self

    def transform(self, videos):
        clips = [v if hasattr(v, "shape") else dtcore.read_video(v) for v in videos]
        steps = [[np.diff(np.array(c, float), axis=a).std() for a in range(3)] for c in clips]
        return np.log(np.divide(steps, [[np.std(clip)] for clip in clips]))


def test_transform_gives_exactly_what_the_classifier_uses(classifier, train, unseen):
    features = TextureFeatures(random_state=0)
    rows = features.fit_transform(train[0])
    assert_array_equal(rows, classifier.head_.centres)
    assert_array_equal(features.transform(unseen[0]), classifier.features_.transform(unseen[0]))
    assert len(set(features.get_feature_names_out())) == rows.shape[1]
    wrapped = VideoClassifier(FunctionTransformer(lambda videos: features.transform(videos)))
    assert_array_equal(wrapped.fit(*train).head_.centres, rows)


@pytest.mark.parametrize("kind", [VideoClassifier, VideoAnnotator, VideoClustering, VideoIndex])
def test_nested_options_reach_the_default_features(kind):
    model = kind().set_params(features__n_codewords=8)
    assert type(model.features) is TextureFeatures
    assert clone(model).get_params()["features__n_codewords"] == 8
    assert kind().features is None


def test_the_papers_tagger_keeps_its_own_default():
    assert VideoAnnotator().set_params(features__n_codewords=8, method="sml").features.n_states == 4


def test_options_that_are_set_after_fit_take_effect(train, tmp_path):
    model = VideoClustering((4, 2), "hem", cache=tmp_path / "first").fit(train[0])
    (tmp_path / "first").rename(tmp_path / "moved")
    model.set_params(cache=None, method="ward", features__n_states=2)
    assert_array_equal(model.predict(train[0]), model.labels_)
    assert not (tmp_path / "first").exists()
    model.set_params(features__cache=tmp_path / "second").predict(train[0][:2])
    assert len(list((tmp_path / "second").iterdir())) == 2


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (VideoAnnotator(), "sml"),
        (VideoClustering((4, 2)), "hem"),
        (dtcore.AVDLClassifier(n_atoms=4), "src"),
    ],
)
def test_a_refit_leaves_nothing_stale(model, method, train, tmp_path):
    y = [[label] for label in train[1]] if isinstance(model, VideoAnnotator) else train[1]
    refit = clone(model).set_params(random_state=0).fit(train[0], y).set_params(method=method)
    dtcore.save(clone(refit).fit(train[0], y), tmp_path / "fresh")
    dtcore.save(refit.fit(train[0], y), tmp_path / "refit")
    assert (tmp_path / "refit").read_bytes() == (tmp_path / "fresh").read_bytes()


def test_refitting_frozen_features_leaves_the_model_alone(train, unseen):
    features = TextureFeatures(8).fit(train[0])
    model = VideoClassifier(FrozenEstimator(features)).fit(*train)
    before = model.predict_proba(unseen[0])
    features.fit(unseen[0])
    assert_array_equal(model.predict_proba(unseen[0]), before)


@pytest.mark.parametrize("features", [Roughness(), make_pipeline(TextureFeatures(16), PCA(6))])
def test_any_transformer_serves_every_job(features, train, unseen):
    clips, labels = train
    classifier = VideoClassifier(features).fit(clips, labels)
    assert classifier.score(*unseen) > 0.9
    recording = dtcore.Video(np.concatenate([*unseen[0][::3], unseen[0][0][:2]]), fps=12)
    timeline = classifier.predict_timeline(recording, 2)[1]
    assert_allclose(timeline[:4], classifier.predict_proba(unseen[0][::3]), atol=1e-6)

    annotator = VideoAnnotator(features=features).fit(clips, labels[:, None])
    assert np.mean(np.ravel(annotator.predict(unseen[0], n_tags=1)) == unseen[1]) > 0.9
    with pytest.raises(ValueError, match="needs features that count patches"):
        annotator.locate(clips[0])
    clustering = VideoClustering((4, 2), features=features).fit(clips)
    assert_array_equal(clustering.predict(clips), clustering.labels_)
    assert clustering.describe()["levels"] == [4, 2]
    ids, distances = VideoIndex(features).fit(clips).search(clips, k=1)
    assert_array_equal(ids[:, 0], np.arange(16))
    assert distances.max() < 1e-6


def test_a_transformer_gets_paths_unless_there_is_a_reader(files, train, tmp_path):
    plain = VideoClassifier(Roughness()).fit(files, train[1])
    assert_allclose(plain.predict_proba(files), plain.predict_proba(train[0]))
    model = VideoClassifier(Roughness(), reader=dtcore.VideoReader(stop=9)).fit(files, train[1])
    dtcore.save(model, tmp_path / "model")
    back = dtcore.load(tmp_path / "model")
    assert_allclose(back.predict_proba(files), model.predict_proba(train[0][:, :9]))


def test_a_transformers_bad_clips_are_named_or_skipped(files, train):
    files[2].write_text("not a video")
    files[9].unlink()
    with pytest.raises(ValueError, match=r"2 clips.*clip 2\.mkv.*clip 9\.mkv"):
        VideoClassifier(Roughness()).fit(files, train[1])
    with pytest.warns(UserWarning, match="skipping"):
        model = VideoClassifier(Roughness(), on_error="skip").fit(files, train[1])
        guesses = model.predict(files)
    assert model.features_.n_seen_ == 14
    assert [i for i, guess in enumerate(guesses) if guess is None] == [2, 9]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (VideoClassifier("texture"), "must be a transformer"),
        (VideoClassifier(Roughness(), "nb"), "must not be negative"),
        (VideoClassifier(FunctionTransformer(lambda v: np.full((len(v), 2), np.inf))), "finite"),
        (VideoClustering((2,), "hem", Roughness()), "needs TextureFeatures or BagOfSystems"),
    ],
)
def test_unsuitable_features(model, message, train):
    with pytest.raises(ValueError, match=message):
        model.fit(*train)


def test_a_fit_opens_each_file_twice_and_a_prediction_once(files, train, monkeypatch):
    opened, open_file = [], av.open
    monkeypatch.setattr(av, "open", lambda *a, **k: opened.append(a[0]) or open_file(*a, **k))
    model = VideoClassifier().fit(files, train[1])
    assert len(opened) == 2 * len(files)
    model.predict(files)
    assert len(opened) == 3 * len(files)


def test_iterators_of_frames_are_videos(classifier, train, unseen):
    expected = classifier.predict_proba(unseen[0])
    assert_array_equal(classifier.predict_proba(map(iter, unseen[0])), expected)
    model = VideoClassifier(random_state=0).fit(map(iter, train[0]), train[1])
    assert_array_equal(model.predict_proba(unseen[0]), expected)


@pytest.mark.parametrize("block_frames", [1, 7, 50])
def test_features_do_not_depend_on_how_a_clip_is_cut(classifier, monkeypatch, block_frames):
    clip = dtcore.datasets.simulate("flame", 300, (64, 64), random_state=0)  # long enough to thin
    clip = (clip * np.linspace(0.05, 1, 300)[:, None, None]).astype(np.uint8)
    expected = classifier.features_.transform([clip])
    monkeypatch.setattr("dtcore.video.patches._BLOCK_FRAMES", block_frames)
    assert_allclose(classifier.features_.transform([clip]), expected, atol=1e-5)


def noise_features(videos):
    """Large values that say nothing."""
    return np.array([np.random.default_rng(int(np.sum(v))).normal(0, 1e3, 20) for v in videos])


def test_combining_with_useless_features_costs_nothing(train, unseen):
    both = VideoClassifier([FunctionTransformer(noise_features), TextureFeatures()], random_state=0)
    assert both.fit(*train).score(*unseen) == 1


def test_combined_features_know_what_either_part_knows(train, unseen):
    def corner(videos):
        return np.array([[np.asarray(video)[0, 0, 0] % 2] for video in videos])

    def marked(clips, kinds):
        clips = np.repeat(clips, 2, axis=0)
        clips[:, 0, 0, 0] = marks = np.arange(len(clips)) % 2
        return clips, np.where(marks, "marked", np.repeat(kinds, 2))

    model = VideoClassifier([TextureFeatures(), FunctionTransformer(corner)], random_state=0)
    assert model.fit(*marked(*train), groups=np.arange(32) // 2).score(*marked(*unseen)) == 1


def test_a_list_of_features_serves_every_job_and_is_saved(train, unseen, tmp_path):
    features, (clips, labels) = [Roughness(), TextureFeatures(16)], train
    model = VideoClassifier(features, on_error="skip")
    with pytest.warns(UserWarning, match="video 0 has 3 frames"):
        model.fit([clips[0][:3], *clips], ["short", *labels])
    dtcore.save(model, tmp_path / "model")
    expected = model.predict_proba(unseen[0])
    assert_array_equal(
        dtcore.load(tmp_path / "model").predict_proba(map(iter, unseen[0])), expected
    )
    timeline = model.predict_timeline(dtcore.Video(unseen[0][0], fps=12), 2)[1]
    assert_allclose(timeline, expected[:1], atol=1e-6)
    ids, _ = VideoIndex(features).fit(clips).search(unseen[0], k=1)
    assert_array_equal(labels[ids[:, 0]], unseen[1])
    assert VideoClustering((4,), features=features).fit(clips).labels_.tolist()[:4] == [0] * 4
