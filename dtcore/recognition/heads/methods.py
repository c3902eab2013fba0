"""The heads that `VideoClassifier` offers, by the name of its `method`."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from dtcore.recognition.heads.head import Examples, Trained
from dtcore.recognition.heads.naive_bayes import train_naive_bayes
from dtcore.recognition.heads.neighbours import train_neighbours
from dtcore.recognition.heads.ridge import train_ridge_classifier
from dtcore.recognition.heads.svm import train_svm


class Method(NamedTuple):
    train: Callable[[Examples], Trained]
    needs_histograms: bool = True


METHODS = {
    "ridge": Method(train_ridge_classifier, needs_histograms=False),
    # The rest are those of Table 4 of the HEM paper.
    "sr1": Method(partial(train_neighbours, "square root", 1)),
    "sr3": Method(partial(train_neighbours, "square root", 3)),
    "cs1": Method(partial(train_neighbours, "chi square", 1)),
    "cs3": Method(partial(train_neighbours, "chi square", 3)),
    "csk": Method(partial(train_svm, "csk")),
    "ecs": Method(partial(train_svm, "ecs")),
    "int": Method(partial(train_svm, "int")),
    "bck": Method(partial(train_svm, "bck")),
    "nb": Method(train_naive_bayes),
}
