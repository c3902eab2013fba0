"""Naive Bayes on histograms."""

from dataclasses import dataclass

import numpy as np

from dtcore.recognition.heads.head import Examples, Trained, untuned
from dtcore.support.checks import Array


@dataclass(frozen=True, eq=False)
class NaiveBayes:
    log_frequencies: Array  # (classes, columns)

    def scores(self, points: Array) -> Array:
        return points**2 @ self.log_frequencies.T


def train_naive_bayes(examples: Examples) -> Trained:
    def fit(points: Array, labels: Array) -> NaiveBayes:
        means = np.array([np.mean(points[labels == c] ** 2, axis=0) for c in np.unique(labels)])
        return NaiveBayes(np.log(0.99 * means + 0.01 / points.shape[1]))

    return untuned(fit, examples)
