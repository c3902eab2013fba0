"""Damage and time stamps, as seen through a whole job."""

import joblib
import numpy as np
import pytest

import dtcore
from dtcore.datasets import simulate


@pytest.fixture
def one_cut(files):
    data = files[0].read_bytes()
    files[0].write_bytes(data[: len(data) * 9 // 10])
    return files


def test_a_fit_warns_once(one_cut, train):
    with pytest.warns(UserWarning, match="clip 0.mkv is damaged") as caught:
        dtcore.VideoClassifier(random_state=0, n_jobs=2).fit(one_cut, train[1])
    assert len(caught) == 1


def test_an_evaluation_warns_once(one_cut, train):
    with pytest.warns(UserWarning, match="clip 0.mkv is damaged") as caught:
        dtcore.evaluate(dtcore.VideoClassifier(random_state=0), one_cut, train[1], folds=2)
    assert len(caught) == 1


def test_the_warning_comes_back_from_another_process(one_cut, classifier):
    with joblib.parallel_config("loky", n_jobs=2), pytest.raises(UserWarning, match="clip 0"):
        classifier.predict(one_cut[:2])


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_a_timeline_follows_the_stamps(encode, classifier, suffix):
    parts = [
        simulate(kind, n, (24, 24), random_state=0) for kind, n in (("rain", 120), ("smoke", 40))
    ]
    ticks = np.r_[0:120, 120:240:3]  # four seconds at 30 frames a second, and four at 10
    path = encode(f"a.{suffix}", np.concatenate(parts), "libx264", times=ticks)
    starts, probabilities = classifier.predict_timeline(path, every=1)
    assert starts.tolist() == list(range(8))
    is_rain = classifier.classes_[probabilities.argmax(axis=1)] == "rain"
    assert is_rain.tolist() == [True] * 4 + [False] * 4
