import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import zoom
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV

import dtcore
from dtcore import BagOfSystems, Video, VideoClassifier, VideoReader
from dtcore.datasets import KINDS, make_clips, simulate

METHODS = VideoClassifier.methods


@pytest.mark.parametrize("method", METHODS)
def test_every_method_recognises_and_survives_saving(method, bag, train, unseen, tmp_path):
    model = VideoClassifier(FrozenEstimator(bag), method, random_state=0).fit(*train)
    assert model.features_.codebook_ is bag.codebook_
    probabilities = model.predict_proba(unseen[0])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], unseen[1])
    dtcore.save(model, tmp_path / "model")
    assert_array_equal(dtcore.load(tmp_path / "model").predict_proba(unseen[0]), probabilities)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("chosen", [[0, 4, 8, 12], [0, 1, 2, 3, 4, 8, 9, 12]])
def test_one_clip_in_a_class(method, chosen, bag, train):
    clips, labels = train[0][chosen], train[1][chosen]
    probabilities = (
        VideoClassifier(FrozenEstimator(bag), method).fit(clips, labels).predict_proba(clips)
    )
    assert np.isfinite(probabilities).all()
    if not method.endswith("3"):  # two neighbours of a larger class may outvote a lone clip
        assert_array_equal(np.unique(labels)[probabilities.argmax(axis=1)], labels)


def test_very_unequal_classes(train, unseen):
    water = make_clips(40, 24, (24, 24), kinds=["water"], random_state=5)[0]
    model = VideoClassifier(random_state=0).fit(
        [*water, *train[0][4::4]], ["water"] * 40 + list(KINDS[1:])
    )
    assert model.score(*unseen) == 1


def test_confidence_falls_on_ambiguous_clips_and_on_random_labels(classifier, train, unseen):
    clips = unseen[0]
    assert classifier.predict_proba(clips).max(axis=1).mean() > 0.8
    half_and_half = np.concatenate([clips[0][:, :12], clips[-1][:, 12:]], axis=1)
    assert classifier.predict_proba([half_and_half]).max() < 0.8
    noise = VideoClassifier(random_state=0).fit(train[0], np.arange(16) % 2)
    assert noise.predict_proba(clips).max() < 0.7


def test_groups_keep_copies_from_vouching_for_each_other(train):
    clips, labels, groups = (
        np.repeat(train[0], 2, axis=0),
        np.arange(32) // 2 % 2,
        np.arange(32) // 2,
    )
    clips[::2, 0, 0, 0] ^= 1  # nearly copies, since exact ones are found without groups
    fooled = VideoClassifier(random_state=0).fit(clips, labels)
    careful = VideoClassifier(random_state=0).fit(clips, labels, groups=groups)
    assert careful.predict_proba(clips).max() < 0.75 < fooled.predict_proba(clips).max()


def test_threads_do_not_change_the_model(classifier, train, unseen):
    for n_jobs in (1, 3):
        other = VideoClassifier(random_state=0, n_jobs=n_jobs).fit(*train)
        assert_array_equal(other.predict_proba(unseen[0]), classifier.predict_proba(unseen[0]))


def test_the_reader_is_saved_and_applied_to_paths(files, train, tmp_path):
    reader = VideoReader(crop=(2, 2, 20, 20), start=1)
    dtcore.save(VideoClassifier(reader=reader, random_state=0).fit(files, train[1]), tmp_path / "m")
    model = dtcore.load(tmp_path / "m")
    assert_array_equal(model.predict_proba(files), model.predict_proba(train[0][:, 1:, 2:22, 2:22]))
    model.set_params(reader=VideoReader())
    assert_array_equal(model.predict_proba(files), model.predict_proba(train[0]))


def test_colour_is_used_when_the_files_have_it(tmp_path):
    tints, paths = {"red": (40, -20, 0), "green": (-40, 20, 0)}, []
    for seed in range(8):
        grey = simulate("water", 16, (24, 24), random_state=seed // 2)[..., None] // 2 + 60
        paths.append(tmp_path / f"{seed}.npy")
        np.save(paths[-1], (grey + np.array(list(tints.values())[seed % 2])).astype(np.uint8))
    labels = list(tints) * 4
    model = VideoClassifier(random_state=0).fit(paths[:4], labels[:4])
    assert model.score(paths[4:], labels[4:]) == 1
    for reader, color in ((VideoReader(gray=True), False), (VideoReader(crop=(1, 1, 9, 9)), True)):
        assert VideoClassifier(reader=reader).fit(paths[:4], labels[:4]).read_spec.color == color
    for reader, n_channels in ((None, 9), (VideoReader(gray=False), 27)):
        assert BagOfSystems(n_states=7, reader=reader).fit(paths).codebook_.stack.m == n_channels


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        ([21] * 4 + [30] * 16, 20),
        ([18] * 3 + [20] * 3 + [30] * 18, 20),
        ([18] * 6 + [30] * 14, 18),  # too many would repeat frames
        ([21] * 15 + [30] * 5, 21),  # most clips can be read as they are
        ([7] * 8 + [12] * 12, 7),
        ([1] * 8 + [2] * 12, 1),
    ],
)
def test_mixed_cameras_get_a_round_rate_if_that_harms_few(train, rates, expected):
    clips = [Video(train[0][0][:, :4, :4].repeat(3, axis=0), fps=fps) for fps in rates]
    assert BagOfSystems(1, 1, 1).fit(clips).read_spec.fps == expected


@pytest.mark.parametrize("strides", [(6, 3), (6, 5), (12, 4)])
def test_clips_do_not_sort_by_frame_rate(strides):
    def film(kind, seed, stride):
        smooth = zoom(simulate(kind, 30, (20, 20), random_state=seed) / 255, (6, 1, 1), order=2)
        return Video(smooth[::stride], fps=150 / stride)

    def collection(seeds, order):
        return [
            film(k, s, stride)
            for k, stride in zip(("water", "smoke"), order, strict=True)
            for s in seeds
        ]

    labels = ["water"] * 3 + ["smoke"] * 3
    model = VideoClassifier(random_state=0).fit(collection(range(3), strides), labels)
    assert model.read_spec.fps == 150 / strides[0]
    assert model.score(collection(range(3, 6), strides[::-1]), labels) == 1


def test_timeline(classifier):
    parts = [simulate(kind, 150, (24, 24), random_state=9) for kind in KINDS]
    recording = Video(np.concatenate([*parts, np.repeat(parts[-1][-1:], 160, axis=0)]), fps=25)
    starts, probabilities = classifier.predict_timeline(recording, 2)
    assert_allclose(starts, 2 * np.arange(16))
    assert_array_equal(classifier.classes_[probabilities[:12].argmax(axis=1)], np.repeat(KINDS, 3))
    assert np.isnan(probabilities[13:]).all()
    whole = classifier.predict_timeline(recording, 1000)[1]
    assert_allclose(whole, classifier.predict_proba([recording]), atol=1e-5)
    with pytest.raises(ValueError, match="no frame rate"):
        classifier.predict_timeline(parts[0], 1)
    with pytest.raises(ValueError, match="at least a patch's step"):
        classifier.predict_timeline(recording, 0.01)


def test_grid_search(train):
    model = VideoClassifier(BagOfSystems(n_states=3), random_state=0)
    search = GridSearchCV(model, {"features__n_codewords": [1, 16], "method": ["sr1"]}, cv=2)
    assert search.fit(list(train[0]), train[1]).best_params_["features__n_codewords"] == 16


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a"] * 4, "two classes"), (["a", "b"], "each of the 4"), (["a", None, "b", "b"], "video 1")],
)
def test_bad_labels(train, labels, message):
    with pytest.raises(ValueError, match=message):
        VideoClassifier().fit(train[0][:4], labels)


def test_short_and_still_clips_are_named(classifier, train):
    clip = train[0][0]
    with pytest.raises(ValueError, match="video 1 has 3 frames"):
        classifier.predict([clip, clip[:3]])
    with pytest.raises(ValueError, match="video 1 has no patch with enough motion"):
        VideoClassifier().fit([clip, clip[[0] * 20]], ["a", "b"])
