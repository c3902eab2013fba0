"""Models saved in format version 1 open in every later release, and answer as they did."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dtcore

FOLDER = Path(__file__).parent / "format_v1"


def sequences(clips):
    return clips[:, :, 0, :4] / 255


def probabilities(model, clips):
    return model.predict_proba(clips)


def classes(model, clips):
    return np.searchsorted(model.classes_, model.predict(clips))


def frames(model, clips):
    return model.synthesize(3, random_state=0)


ANSWERS = {
    "texture": lambda model, clips: model.log_likelihood(sequences(clips)),
    "mixture": lambda model, clips: model.log_likelihood(sequences(clips)),
    "fit": lambda model, clips: [*model.mixture.log_likelihood(sequences(clips)), *model.history],
    "hierarchy": lambda model, clips: [*model.labels.ravel(), *model.mixtures[0].weights],
    "bag_of_systems": lambda model, clips: model.transform(clips),
    "classifier_ridge": probabilities,
    "classifier_neighbours": probabilities,
    "classifier_svm": probabilities,
    "classifier_bayes": probabilities,
    "annotator_ridge": probabilities,
    "annotator_sml": probabilities,
    "clustering_ward": lambda model, clips: model.predict(clips),
    "clustering_hem": lambda model, clips: model.predict(clips),
    "index": lambda model, clips: model.search(clips, k=2)[1],
    "avdl_classifier": classes,
    "avdl_classifier_src": classes,
    "martin_classifier": classes,
    "video_texture": frames,
    "avdl": lambda model, clips: [
        *model.transform(clips[0]).ravel(),
        *frames(model, clips).ravel(),
    ],
}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_answers_as_it_did(name, tmp_path):
    stored, model = np.load(FOLDER / "answers.npz"), dtcore.load(FOLDER / f"{name}.dtm")
    dtcore.save(model, tmp_path / "again.dtm")
    for same in (model, dtcore.load(tmp_path / "again.dtm")):
        assert_allclose(ANSWERS[name](same, stored["clips"]), stored[name], rtol=1e-3, atol=1e-4)
        assert same.describe()
