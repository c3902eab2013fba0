from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtcore import VideoAnnotator, evaluate
from dtcore.datasets import KINDS, simulate

PAIRS = [list(pair) for pair in permutations(KINDS, 2)]


def mosaics(seed):
    rng = np.random.default_rng(seed)
    return [
        np.dstack([simulate(k, 24, (24, 24), random_state=rng) for k in pair]) for pair in PAIRS
    ]


@pytest.fixture(scope="module", params=["ridge", "sml"])
def annotator(request):
    return VideoAnnotator(request.param, random_state=0).fit(mosaics(0), PAIRS)


def test_tags_come_best_first(annotator, unseen):
    probabilities = annotator.predict_proba(unseen[0])
    ranked = annotator.predict(unseen[0], n_tags=10)
    assert_array_equal(ranked, annotator.tags_[np.argsort(-probabilities, axis=1)])
    assert np.mean([tags[0] for tags in ranked] == unseen[1]) >= 0.9
    if annotator.method == "sml":
        assert_allclose(probabilities.sum(axis=1), 1)
        assert probabilities.max(axis=1).mean() < 0.99


@pytest.mark.parametrize("seed", range(1, 13))
def test_the_papers_tagger_loses_no_tag_to_its_seed(unseen, seed):
    ranked = VideoAnnotator("sml", random_state=seed).fit(mosaics(0), PAIRS).predict(unseen[0])
    assert np.mean([tags[0] for tags in ranked] == unseen[1]) >= 0.9


def test_locate_finds_each_tags_side(annotator):
    margins = []
    for clip, pair in zip(mosaics(1), PAIRS, strict=True):
        maps = annotator.locate(clip)
        assert maps.shape == (4, 24, 48)
        left, right = maps[np.searchsorted(annotator.tags_, pair)]
        margins += [np.mean(left[:, :24] - left[:, 24:]), np.mean(right[:, 24:] - right[:, :24])]
    if annotator.method == "sml":  # a tag's mixture also covers whatever came with the tag
        assert np.mean(margins) > 0.2
    else:
        assert min(margins) > 0.5


def test_locate_answers_at_the_size_of_a_large_clip(annotator):
    assert annotator.locate(simulate("rain", 8, (30, 400))).shape == (4, 30, 400)


def test_evaluate_on_tags():
    result = evaluate(VideoAnnotator(), mosaics(0) + mosaics(1), PAIRS * 2, [0] * 12 + [1] * 12)
    assert result.scores["f"] == 1
    assert [sorted(tags) for tags in result.predictions] == [sorted(pair) for pair in PAIRS * 2]


@pytest.mark.parametrize(
    ("tags", "message"),
    [(["a", "b"], "a list of tags"), ([["a"]], "2 videos but 1"), ([[], []], "no video has a tag")],
)
def test_bad_tags(train, tags, message):
    with pytest.raises(ValueError, match=message):
        VideoAnnotator().fit(train[0][:2], tags)
