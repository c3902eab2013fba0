"""Labels, tags and groups in the forms that NumPy, pandas and scikit-learn give them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import dtcore
from dtcore.recognition.folds import encode_classes, encode_groups, encode_tags

MATRIX = np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0], [1, 1, 0]])
GAPS = [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, "", " "]


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("container", [list, pd.Series, lambda values: np.array(values, object)])
@pytest.mark.parametrize("encode", [encode_classes, encode_groups])
def test_each_missing_value_is_named(gap, container, encode):
    with pytest.raises(ValueError, match="missing for videos 1, 3"):
        encode(container(["a", gap, "b", gap]), 4)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([1, 2, None], dtype="Int64"),
        pd.Categorical(["a", "b", None]),
        np.ma.masked_equal([1, 2, 0], 0),
    ],
)
def test_gaps_in_typed_columns(labels):
    with pytest.raises(ValueError, match="missing for video 2"):
        encode_classes(labels, 3)


def test_text_that_resembles_a_gap_is_a_label():
    classes, index = encode_classes(pd.Series(["NA", "None", 7], index=[5, 0, 1]), 3)
    assert classes[index].tolist() == ["NA", "None", "7"]


@pytest.mark.parametrize("gap", GAPS)
def test_missing_tags(gap):
    for tags in ([["a"], gap], [["a"], ["b", gap]], pd.DataFrame({"a": [1, gap]})):
        with pytest.raises(ValueError, match="missing for video 1"):
            encode_tags(tags, 2)


@pytest.mark.parametrize(
    "tags",
    [
        *(MATRIX.astype(kind) for kind in (int, bool, float, str)),
        *(sparse.csr_matrix(MATRIX), sparse.coo_array(MATRIX), MATRIX.tolist(), list(MATRIX)),
        pd.Series(MATRIX.tolist()),
        [[2, 0], [1], [], [0, 1]],
    ],
)
def test_columns_are_tags(tags):
    vocabulary, matrix = encode_tags(tags, 4)
    assert vocabulary.tolist() == [0, 1, 2]
    assert_array_equal(matrix, MATRIX)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        (MATRIX * 2 - 1, "video 0 has -1 in column 1"),
        (MATRIX / 2, "video 0 has 0.5"),
        (pd.DataFrame({"file": list("abcd"), "sea": 1}), "'a' in column 'file'"),
        (pd.DataFrame(MATRIX, columns=list("aab")), "name of its own"),
        (MATRIX * 0, "no video has a tag"),
        (MATRIX.T, "4 videos but 3"),
        (list("abcd"), "a list of tags"),
    ],
)
def test_what_is_no_matrix_of_tags(tags, message):
    with pytest.raises(ValueError, match=message):
        encode_tags(tags, 4)


def test_a_table_of_tags_gives_the_result_of_its_lists(train, tmp_path):
    clips, labels = train
    table = pd.get_dummies(labels).iloc[:, ::-1]
    dtcore.save(dtcore.VideoAnnotator().fit(clips, table), tmp_path / "m.dtm")
    model = dtcore.load(tmp_path / "m.dtm")
    assert model.tags_.tolist() == list(table.columns)
    assert_array_equal(model.predict_proba(clips).argmax(axis=1), table.to_numpy().argmax(axis=1))
    result = dtcore.evaluate(model, clips, table.assign(unused=False), folds=2)
    assert result.predictions == result.truth == [[label] for label in labels]


def test_random_tags_in_a_matrix_score_as_chance(train, tmp_path):
    tags = sparse.csr_matrix(np.random.default_rng(0).random((16, 6)) < 0.3)
    result = dtcore.evaluate(dtcore.VideoAnnotator(), train[0], tags, folds=2)
    assert result.classes.tolist() == list(range(6))
    assert result.scores["f"] < 0.5
    assert result.mean_recall == pytest.approx(result.scores["recall"])
    dtcore.plots.write_report(tmp_path / "r.html", result, train[0], max_clips=2)
    dtcore.save(dtcore.VideoAnnotator().fit(train[0], tags), tmp_path / "m.dtm")
    assert dtcore.load(tmp_path / "m.dtm").tags_.tolist() == list(range(6))


def test_a_matrix_of_two_tags_keeps_its_meaning_in_each_fold(train):
    wet = np.isin(train[1], ["rain", "water"])
    result = dtcore.evaluate(dtcore.VideoAnnotator(), train[0], np.c_[~wet, wet], folds=2)
    assert result.predictions == [[int(each)] for each in wet]
