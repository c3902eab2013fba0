"""scikit-learn's conventions, for every estimator.

Most of its checks feed an estimator a table of numbers. Those that need no data run as they are,
and the ones that make sense for video are restated here on clips.
"""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

import dtcore

# For each estimator: its options, and the method that gives a row for each video.
ON_COLLECTIONS = {
    "BagOfSystems": ({"n_states": 3}, "transform"),
    "TextureFeatures": ({"n_states": 3}, "transform"),
    "VideoClassifier": ({}, "predict_proba"),
    "VideoAnnotator": ({}, "predict_proba"),
    "VideoClustering": ({"levels": (4, 2)}, "predict"),
    "VideoIndex": ({}, "search"),
    "AVDLClassifier": ({}, "predict"),
    "MartinClassifier": ({}, "predict"),
}


@pytest.mark.parametrize("name", [*ON_COLLECTIONS, "AVDL", "VideoTexture"])
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_checks_that_need_no_data(name, check):
    getattr(estimator_checks, check)(name, getattr(dtcore, name)())


@pytest.mark.parametrize("name", ON_COLLECTIONS)
def test_checks_restated_on_clips(name, train, tmp_path):
    options, method = ON_COLLECTIONS[name]
    model = getattr(dtcore, name)(**options)
    model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})
    clips, labels = train[0][::2].copy(), train[1][::2]
    clips.flags.writeable = False
    y = [[label] for label in labels] if name == "VideoAnnotator" else labels

    def answer(estimator, videos=clips):
        result = getattr(estimator, method)(videos)
        return result[0] if method == "search" else result

    with pytest.raises(NotFittedError):
        answer(model)
    parameters, attributes = deepcopy(model.get_params()), set(vars(model))
    assert model.fit(clips, y) is model
    check_is_fitted(model)
    assert model.get_params() == parameters
    assert all(new.endswith("_") or new[0] == "_" for new in set(vars(model)) - attributes)

    fitted, expected = dict(vars(model)), answer(model)
    assert vars(model).keys() == fitted.keys()
    assert all(value is fitted[key] for key, value in vars(model).items())
    dtcore.save(model, tmp_path / "model")
    for same in (
        dtcore.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(list(clips), list(y)),
        model.fit(clips[::-1], y[::-1]).fit(clips, y),
    ):
        assert_equal(answer(same), expected)
    subset = answer(model, clips[[5, 2]])
    (assert_allclose if expected.dtype.kind == "f" else assert_equal)(subset, expected[[5, 2]])
    with pytest.raises(ValueError, match="nan"):
        answer(model, [np.full(clips[0].shape, np.nan)])
    with pytest.raises(ValueError, match="empty"):
        model.fit([], [])
