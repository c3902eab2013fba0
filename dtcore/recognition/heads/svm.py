"""Support vector machines with the kernels of Table 3 of the HEM paper."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from sklearn import config_context

from dtcore.recognition.heads import kernels
from dtcore.recognition.heads.head import Candidate, Examples, Head, Trained, best_of
from dtcore.support.checks import Array

#: For each kernel, the part of it that depends on no tuned parameter.
COMPARISONS = {
    "csk": kernels.chi_square_distance,
    "ecs": kernels.chi_square_distance,
    "int": kernels.intersection,
    "bck": kernels.bhattacharyya,
}
_COSTS = (100.0, 10.0, 1000.0, 1.0)  # ties go to the first
_GAMMAS = (1.0, 0.25, 4.0)  # over the mean distance


@dataclass(frozen=True, eq=False)
class SupportVectors:
    """An SVM for each pair of classes, laid out as in LIBSVM."""

    kernel: str
    gamma: float
    points: Array
    labels: Array
    coefficients: Array  # (classes - 1, points)
    intercepts: Array

    def scores(self, points: Array) -> Array:
        compared = COMPARISONS[self.kernel](points, self.points)
        return self.margins(_gram(self.kernel, self.gamma, compared))

    def margins(self, gram: Array) -> Array:
        """Each class's worst margin, which is positive only for a class that wins every pair."""
        classes = range(len(self.coefficients) + 1)
        sums = [gram[:, self.labels == c] @ self.coefficients.T[self.labels == c] for c in classes]
        worst = np.full((len(gram), len(classes)), np.inf)
        for (i, j), intercept in zip(combinations(classes, 2), self.intercepts, strict=True):
            margin = sums[i][:, j - 1] + sums[j][:, i] + intercept
            worst[:, i] = np.minimum(worst[:, i], margin)
            worst[:, j] = np.minimum(worst[:, j], -margin)
        return worst


def train_svm(kernel: str, examples: Examples) -> Trained:
    from sklearn.svm import SVC  # here, since it is slow to import and predictions do without it

    X, y = examples.points, examples.labels

    def fit(
        gamma: float, gram: Array, cost: float, train: Array, test: Array
    ) -> tuple[Head, Array]:
        svm = SVC(C=cost, kernel="precomputed").fit(gram[np.ix_(train, train)], y[train])
        support = np.flatnonzero(train)[svm.support_]
        sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn flips LIBSVM's for two classes
        coefficients, intercepts = sign * svm.dual_coef_, sign * svm.intercept_
        head = SupportVectors(kernel, gamma, X[support], y[support], coefficients, intercepts)
        return head, head.margins(gram[test][:, support])

    def candidates() -> Iterator[Candidate]:
        compared = COMPARISONS[kernel](X, X)
        for gamma in np.divide(_GAMMAS, max(compared.mean(), 1e-9)) if kernel == "ecs" else [0]:
            gram = _gram(kernel, gamma, compared)
            yield from (partial(fit, float(gamma), gram, cost) for cost in _COSTS)

    with config_context(assume_finite=True, skip_parameter_validation=True):
        return best_of(candidates(), examples)


def _gram(kernel: str, gamma: float, compared: Array) -> Array:
    if kernel == "ecs":
        return np.exp(-gamma * compared)
    return 1 - 4 * compared if kernel == "csk" else compared
