"""Nothing of a test clip reaches the training: not its group, its copy or a splitter's gap."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import dtcore
from dtcore.features.batch import ClipBatch, RunOptions
from dtcore.recognition.copies import join_copies

LABELS, GROUPS = list("ab") * 12, np.arange(24) // 3
# The pixels of each clip are its number.
CLIPS = [np.full((2, 4, 4), i, np.uint8) for i in range(24)]


@pytest.fixture
def spy():
    """A classifier that records the clips and groups that it is trained on, and its test clips."""

    class Spy(ClassifierMixin, BaseEstimator):
        calls = []  # noqa: RUF012

        def __init__(self, option=0):
            self.option = option

        def fit(self, videos, y, groups=None):
            self.classes_, self.seen_ = np.unique(y), ([v.max() for v in videos], groups)
            return self

        def predict(self, videos):
            self.calls.append((*self.seen_, [v.max() for v in videos]))
            return np.array(["a"] * len(videos))

    return Spy()


def pipeline(model):
    return make_pipeline(FunctionTransformer(), model)


@pytest.mark.parametrize(
    "wrap",
    [
        pipeline,
        lambda spy: GridSearchCV(spy, {"option": [0, 1]}),
        lambda spy: GridSearchCV(spy, {"option": [0, 1]}, cv=GroupKFold(2)),
        lambda spy: GridSearchCV(pipeline(spy), {"spy__option": [0, 1]}, cv=KFold(3)),
        lambda spy: pipeline(GridSearchCV(spy, {"option": [0, 1]}, cv=2)),
    ],
)
def test_groups_reach_every_fit_and_every_split(spy, wrap):
    dtcore.evaluate(wrap(spy), CLIPS, LABELS, 2, GROUPS)
    assert len(spy.calls) >= 2
    for train, groups, test in spy.calls:
        assert_array_equal(groups, GROUPS[train])
        assert not set(groups) & set(GROUPS[test])


def test_a_pipeline_that_has_no_use_for_groups():
    model = make_pipeline(FunctionTransformer(lambda X: np.reshape(X, (len(X), -1))), SVC())
    assert dtcore.evaluate(model, CLIPS, LABELS, 2, GROUPS).n_tested == 24


def test_a_search_over_a_real_classifier_skips_bad_clips(train):
    clips = [train[0][0][:2], *train[0][1:]]
    search = GridSearchCV(dtcore.VideoClassifier(), {"method": ["ridge"]}, cv=2)
    with pytest.warns(UserWarning, match="skipping.*video 0"):
        result = dtcore.evaluate(search, clips, train[1], 2, np.arange(16), on_error="skip")
    assert (result.skipped, result.n_tested) == ([0], 15)


def test_a_splitter_keeps_its_training_sets(spy):
    splitter = TimeSeriesSplit(3, gap=2)
    result = dtcore.evaluate(spy, CLIPS, LABELS, splitter)
    expected = [(train.tolist(), test.tolist()) for train, test in splitter.split(CLIPS)]
    assert [(train, test) for train, _, test in spy.calls] == expected
    assert (result.n_tested, result.accuracy, result.skipped) == (18, 0.5, [])
    assert result.folds[:7].tolist() == [-1] * 6 + [0]


@pytest.mark.filterwarnings("ignore:some clips have identical copies")
@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize("folds", [4, np.arange(24) // 6, KFold(4)])
def test_copies_share_a_fold(spy, folds, groups):
    clips = [*CLIPS[:22], CLIPS[0].copy(), CLIPS[1].copy()]
    result = dtcore.evaluate(spy, clips, LABELS, folds, groups)
    assert_array_equal(result.folds[22:], result.folds[:2])
    assert result.n_tested == 24
    for train, inner, test in spy.calls:
        assert not set(train) & set(test)
        assert len(set(zip(train, inner, strict=True))) == len(set(train))


def test_moving_a_copy_from_its_given_fold_is_said(spy):
    with pytest.warns(UserWarning, match="1 of 24 clips were moved"):
        dtcore.evaluate(spy, [*CLIPS[:23], CLIPS[0]], LABELS, np.arange(24) // 6)
    with pytest.raises(ValueError, match="copies of each other"):
        dtcore.evaluate(spy, CLIPS[:12] * 2, LABELS, np.arange(24) // 12)


def test_copies_are_known_by_all_their_frames_in_any_container(train, tmp_path):
    clip = train[0][0]
    dtcore.write_video(tmp_path / "a.mkv", clip, fps=25, lossless=True)
    np.save(tmp_path / "b.npy", clip)
    same_start = np.concatenate([clip[:-1], clip[:1]])
    batch = ClipBatch([tmp_path / "a.mkv", same_start, tmp_path / "b.npy", clip], RunOptions())
    assert join_copies(np.arange(4), batch).tolist() == [0, 1, 0, 0]
    assert join_copies(np.arange(4), batch, np.zeros((4, 1))).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("tagged", [False, True])
def test_copies_do_not_make_a_model_sure_of_meaningless_labels(train, unseen, tagged):
    model = dtcore.VideoAnnotator if tagged else dtcore.VideoClassifier
    clips, y = [*train[0]] * 2, [[label] if tagged else label for label in "ab" * 16]
    found = model(random_state=0).fit(clips, y)
    told = model(random_state=0).fit(clips, y, groups=np.arange(32) % 16)
    assert_array_equal(found.predict_proba(unseen[0]), told.predict_proba(unseen[0]))
