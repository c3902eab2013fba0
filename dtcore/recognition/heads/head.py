"""What a head is, and how one without a closed form is tuned and tested."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from dtcore.features.encoder import Blocks
from dtcore.recognition.folds import stratified_folds
from dtcore.support.checks import Array


class Head(Protocol):
    def scores(self, points: Array) -> Array:
        """(clips, outputs), where a higher score is a better match."""


@dataclass(frozen=True)
class Identity:
    """For features that are scores already."""

    def scores(self, points: Array) -> Array:
        return points


class Examples(NamedTuple):
    """The training clips of a classifier."""

    points: Array
    blocks: Blocks
    labels: Array  # each clip's index among the classes
    groups: Array
    rng: np.random.Generator


class Trained(NamedTuple):
    """A head, and for calibration the scores and 0/1 targets of the clips that were held out."""

    head: Head
    scores: Array
    targets: Array


#: Trains on the clips of a first mask. Returns the head, and its scores for those of a second.
Candidate: TypeAlias = Callable[[Array, Array], tuple[Head, Array]]


def best_of(candidates: Iterable[Candidate], examples: Examples) -> Trained:
    """The candidate that does best in 10-fold cross-validation, trained on all the clips."""
    *_, y, groups, rng = examples
    folds, n_classes = stratified_folds(y, groups, 10, rng), y.max() + 1
    # A class that one fold holds entirely cannot be tested, so it is always trained on.
    testable = np.array([len(np.unique(folds[y == c])) > 1 for c in range(n_classes)])
    tested = ~np.isin(groups, groups[~testable[y]])
    splits = [tested & (folds == fold) for fold in np.unique(folds[tested])]

    def validate(train: Candidate) -> tuple[Candidate, Array]:
        scores = np.empty((len(y), n_classes))
        for test in splits:
            scores[test] = train(~test, test)[1]
        return train, scores[tested]

    tried = map(validate, candidates)
    train, scores = max(tried, key=lambda each: np.sum(each[1].argmax(axis=1) == y[tested]))
    head, _ = train(np.ones(len(y), bool), np.arange(len(y)) == 0)
    return Trained(head, scores, np.eye(n_classes)[y[tested]])


def untuned(fit: Callable[[Array, Array], Head], examples: Examples) -> Trained:
    """For a head that `fit(points, labels)` makes, with nothing to choose."""

    def candidate(train: Array, test: Array) -> tuple[Head, Array]:
        head = fit(examples.points[train], examples.labels[train])
        return head, head.scores(examples.points[test])

    return best_of([candidate], examples)
