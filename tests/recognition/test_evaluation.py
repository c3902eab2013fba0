import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, RepeatedKFold

from dtcore import VideoClassifier, evaluate
from dtcore.features.clip_models import ClipModelConfig
from dtcore.recognition.evaluation import precision_recall

CLIPS = [f"clip{i}" for i in range(12)]


class Forgetful(BaseEstimator):
    """Always says "a", and fails if it is tested on a group that it was trained on."""

    def fit(self, videos, y, groups=None):
        self.seen_ = {CLIPS.index(v) // (1 if groups is None else 3) for v in videos}, groups
        return self

    def predict(self, videos):
        seen, groups = self.seen_
        assert not seen & {CLIPS.index(v) // (1 if groups is None else 3) for v in videos}
        return ["a"] * len(videos)


@pytest.mark.parametrize("folds", [None, 2, list("xyz") * 4, KFold(6)])
def test_scores_and_confusion(folds):
    result = evaluate(Forgetful(), CLIPS, ["a"] * 9 + ["b"] * 3, folds)
    assert result.accuracy == result.scores["accuracy"] == 0.75
    assert_array_equal(result.confusion, [[9, 0], [3, 0]])
    assert result.mistakes == [9, 10, 11]
    assert result.predictions.tolist() == ["a"] * 12


def test_groups_never_test_on_themselves():
    labels, groups = list("ab") * 6, np.arange(12) // 3
    assert evaluate(Forgetful(), CLIPS, labels, groups=groups).accuracy == 0.5
    with pytest.raises(ValueError, match="group 0 lies in more than one fold"):
        evaluate(Forgetful(), CLIPS, labels, np.arange(12) % 2, groups)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([0] * 12, "two folds"),
        ([0, 1], "each of the 12"),
        (RepeatedKFold(n_splits=2), "more than once"),
        ([0, 1] * 6, "leaves only the class b"),
    ],
)
def test_bad_folds(folds, message):
    with pytest.raises(ValueError, match=message):
        evaluate(Forgetful(), CLIPS, list("ab") * 6, folds)


def test_equation_40_gives_an_unused_tag_its_prior():
    wanted, given = np.array([[1, 1], [1, 0], [0, 1]]), np.array([[1, 0], [0, 0], [1, 0]])
    scores = precision_recall(wanted, given, np.array([0.9, 0.3]))
    assert_allclose(list(scores.values()), [[0.5, 0.3], [0.5, 0], [0.5, 0]])


def test_each_clip_is_learned_once_for_all_folds(train, monkeypatch):
    learned, learn = [], ClipModelConfig.learn
    monkeypatch.setattr(ClipModelConfig, "learn", lambda *args: learned.append(1) or learn(*args))
    assert evaluate(VideoClassifier(), *train, folds=4).accuracy == 1
    assert len(learned) == len(train[0])
