import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, RepeatedKFold

from dtcore import VideoClassifier, evaluate
from dtcore.features import clip_models
from dtcore.recognition.evaluation import precision_recall
from dtcore.recognition.intervals import interval_over_groups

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
    learned, learn = [], clip_models.learn_clip
    monkeypatch.setattr(clip_models, "learn_clip", lambda *args: learned.append(1) or learn(*args))
    assert evaluate(VideoClassifier(), *train, folds=4).accuracy == 1
    assert len(learned) == len(train[0])


@pytest.mark.parametrize(("n_right", "n_groups"), [(0, 3), (1, 1), (4, 4), (7, 10), (180, 200)])
@pytest.mark.parametrize("size", [1, 30])
def test_groups_that_are_right_or_wrong_as_one_count_once(n_right, n_groups, size):
    groups = np.arange(n_groups).repeat(size)
    found = interval_over_groups(groups < n_right, np.ones(len(groups)), groups)
    assert_allclose(found, binomtest(n_right, n_groups).proportion_ci(method="exact"), atol=1e-9)


@pytest.mark.parametrize(("n_groups", "widest"), [(3, 0.85), (8, 0.55), (60, 0.18)])
def test_the_interval_covers_the_score_of_new_recordings(n_groups, widest):
    rng, ends = np.random.default_rng(0), []
    for _ in range(300):
        groups = np.arange(n_groups).repeat(rng.integers(1, 30, n_groups))
        right = rng.random(len(groups)) < rng.beta(1.6, 0.4, n_groups)[groups]  # 0.8 on average
        ends.append(interval_over_groups(right, np.ones(len(groups)), groups))
    low, high = np.transpose(ends)
    assert np.mean((low < 0.8) & (high > 0.8)) >= 0.95
    assert np.mean(high - low) < widest


def test_mean_recall_and_what_its_interval_rests_on():
    labels = list("aaab") * 3
    alone = evaluate(Forgetful(), CLIPS, labels, 2)
    assert (alone.accuracy, alone.mean_recall) == pytest.approx((0.75, 0.5))
    assert_allclose(alone.intervals["accuracy"], binomtest(9, 12).proportion_ci())
    assert "mean recall 50.0% (" in repr(alone)
    assert "taken to be independent" in repr(alone)
    grouped = evaluate(Forgetful(), CLIPS, labels, 4, np.arange(12) // 3)
    assert "over 4 groups" in repr(grouped)
    assert "independent" not in repr(grouped)
    assert grouped.intervals["accuracy"][0] < alone.intervals["accuracy"][0]
