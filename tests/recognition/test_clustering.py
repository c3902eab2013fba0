import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

from dtcore import VideoClustering


@pytest.mark.parametrize("method", ["ward", "hem"])
def test_a_true_tree_that_finds_the_kinds(method, train, unseen):
    model = VideoClustering((16, 6, 4, 1), method, random_state=0).fit(train[0])
    tree = model.hierarchy_
    assert [len(mixture) for mixture in tree.mixtures] == [16, 6, 4, 1]
    for parents, finer, coarser in zip(tree.parents, tree.labels, tree.labels[1:], strict=False):
        assert_array_equal(parents[finer], coarser)
    assert adjusted_rand_score(train[1], tree.labels[2]) == 1
    assert_array_equal(model.predict(train[0]), model.labels_)
    kinds = tree.parents[1][tree.parents[0][model.predict(unseen[0])]]
    assert_array_equal(kinds[::3], tree.labels[2][::4])


@pytest.mark.parametrize(
    ("levels", "message"), [((20, 3), "20 clusters of 16"), ((2, 4), "falling")]
)
def test_bad_levels(train, levels, message):
    with pytest.raises(ValueError, match=message):
        VideoClustering(levels).fit(train[0])
