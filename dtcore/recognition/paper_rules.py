"""The classifiers of Table 4 of the HEM paper, on histograms. Each gives a score for each class."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from dtcore.recognition import kernels
from dtcore.recognition.folds import stratified_folds
from dtcore.storage import storable
from dtcore.support.checks import Array

_DISTANCES = {"sr": kernels.square_root_distance, "cs": kernels.chi_square_distance}
_NEIGHBOURS = ("sr1", "sr3", "cs1", "cs3")
_MACHINES = ("csk", "ecs", "int", "bck")
METHODS = (*_NEIGHBOURS, *_MACHINES, "nb")

_COSTS = (100.0, 10.0, 1000.0, 1.0)  # ties go to the first
_GAMMAS = (1.0, 0.25, 4.0)  # over the mean distance


def _compare(method: str, X: Array, Y: Array) -> Array:
    """The part of a distance or a kernel that does not depend on any tuned parameter."""
    if method in ("int", "bck"):
        return (kernels.intersection if method == "int" else kernels.bhattacharyya)(X, Y)
    return _DISTANCES["sr" if method.startswith("sr") else "cs"](X, Y)


@storable
@dataclass(frozen=True, eq=False)
class Neighbours:
    method: str
    examples: Array
    labels: Array

    def scores(self, X: Array) -> Array:
        """Votes, with ties going to the class that has the nearest clip."""
        distances, k = _compare(self.method, X, self.examples), int(self.method[-1])
        of_class = self.labels == np.unique(self.labels)[:, None]
        nearest = np.stack([distances[:, rows].min(axis=1) for rows in of_class], axis=1)
        if k == 1:
            return -nearest
        return (
            2 * of_class.T[np.argsort(distances, axis=1, kind="stable")[:, :k]].sum(axis=1)
            - nearest
        )


@storable
@dataclass(frozen=True, eq=False)
class NaiveBayes:
    log_frequencies: Array  # (classes, codewords)

    def scores(self, X: Array) -> Array:
        return X @ self.log_frequencies.T


@storable
@dataclass(frozen=True, eq=False)
class SupportVectors:
    """An SVM for each pair of classes, laid out as in LIBSVM."""

    method: str
    gamma: float
    vectors: Array
    labels: Array
    coefficients: Array  # (classes - 1, vectors)
    intercepts: Array

    def scores(self, X: Array) -> Array:
        return self.margins(
            _kernel(self.method, self.gamma, _compare(self.method, X, self.vectors))
        )

    def margins(self, kernel: Array) -> Array:
        """Each class's worst margin, which is positive only for a class that wins every pair."""
        classes = range(len(self.coefficients) + 1)
        sums = [
            kernel[:, self.labels == c] @ self.coefficients.T[self.labels == c] for c in classes
        ]
        worst = np.full((len(kernel), len(classes)), np.inf)
        for (i, j), intercept in zip(combinations(classes, 2), self.intercepts, strict=True):
            margin = sums[i][:, j - 1] + sums[j][:, i] + intercept
            worst[:, i], worst[:, j] = (
                np.minimum(worst[:, i], margin),
                np.minimum(worst[:, j], -margin),
            )
        return worst


Rule = Neighbours | NaiveBayes | SupportVectors
# Trains on some clips. Returns the rule, and the scores of some others.
_Trainer = Callable[[Array, Array], tuple[Rule, Array]]


def fit_rule(
    method: str, X: Array, y: Array, groups: Array, rng: np.random.Generator
) -> tuple[Rule, Array, Array]:
    """The rule that does best in 10-fold cross-validation, then held-out scores and labels."""
    folds, n_classes = stratified_folds(y, groups, 10, rng), y.max() + 1
    # A class that one fold holds entirely cannot be tested, so it is always trained on.
    testable = np.array([len(np.unique(folds[y == c])) > 1 for c in range(n_classes)])
    tested = ~np.isin(groups, groups[~testable[y]])
    splits = [tested & (folds == fold) for fold in np.unique(folds[tested])]

    def validate(train: _Trainer) -> tuple[_Trainer, Array]:
        scores = np.empty((len(y), n_classes))
        for test in splits:
            scores[test] = train(~test, test)[1]
        return train, scores[tested]

    with config_context(assume_finite=True, skip_parameter_validation=True):
        tried = map(validate, _trainers(method, X, y))
        train, scores = max(tried, key=lambda each: np.sum(each[1].argmax(axis=1) == y[tested]))
        return train(np.ones(len(y), bool), np.arange(1))[0], scores, y[tested]


def _trainers(method: str, X: Array, y: Array) -> Iterator[_Trainer]:
    def plain(train: Array, test: Array) -> tuple[Rule, Array]:
        rule = (
            _bayes(X[train], y[train]) if method == "nb" else Neighbours(method, X[train], y[train])
        )
        return rule, rule.scores(X[test])

    def machine(
        gamma: float, kernel: Array, cost: float, train: Array, test: Array
    ) -> tuple[Rule, Array]:
        svm = SVC(C=cost, kernel="precomputed").fit(kernel[np.ix_(train, train)], y[train])
        support = np.flatnonzero(train)[svm.support_]
        sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn flips LIBSVM's for two classes
        coefficients, intercepts = sign * svm.dual_coef_, sign * svm.intercept_
        rule = SupportVectors(method, gamma, X[support], y[support], coefficients, intercepts)
        return rule, rule.margins(kernel[test][:, support])

    if method not in _MACHINES:
        yield plain
        return
    compared = _compare(method, X, X)
    for gamma in np.divide(_GAMMAS, max(compared.mean(), 1e-9)) if method == "ecs" else [0]:
        kernel = _kernel(method, gamma, compared)
        yield from (partial(machine, float(gamma), kernel, cost) for cost in _COSTS)


def _kernel(method: str, gamma: float, compared: Array) -> Array:
    if method == "ecs":
        return np.exp(-gamma * compared)
    return 1 - 4 * compared if method == "csk" else compared


def _bayes(X: Array, y: Array) -> NaiveBayes:
    means = np.array([X[y == c].mean(axis=0) for c in np.unique(y)])
    return NaiveBayes(np.log(0.99 * means + 0.01 / X.shape[1]))
