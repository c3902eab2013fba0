"""Turning scores into probabilities that can be trusted, from the scores of held-out clips."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax, softmax

from dtcore.support.checks import Array


@dataclass(frozen=True)
class Softmax:
    """For outputs of which one is right. The default is for when no clip can be held out."""

    inverse_temperature: float = 5.0

    def probabilities(self, scores: Array) -> Array:
        return softmax(self.inverse_temperature * scores, axis=-1)

    @classmethod
    def fit(cls, scores: Array, targets: Array) -> Self:
        """Targets are smoothed as in Platt's method, so that a few clips never give certainty."""
        spread = float(np.ptp(scores, axis=1).mean()) if len(scores) else 0.0
        if not spread > 0:
            return cls()
        doubt = 2 / (len(targets) + 2)
        wanted = (1 - doubt) * targets / targets.sum(axis=1, keepdims=True)
        wanted += doubt / targets.shape[1]

        def loss(log_factor: float) -> float:
            return -np.sum(wanted * log_softmax(np.exp(log_factor) / spread * scores, axis=1))

        best = minimize_scalar(loss, bounds=(-5, 12), method="bounded").x
        return cls(float(np.exp(best) / spread))


@dataclass(frozen=True)
class Sigmoid:
    """For outputs that are each right or wrong. The default is for when no clip can be held out."""

    slope: float = 6.0
    offset: float = -3.0

    def probabilities(self, scores: Array) -> Array:
        return expit(self.slope * scores + self.offset)

    @classmethod
    def fit(cls, scores: Array, targets: Array) -> Self:
        """Platt's method."""
        if len(scores) == 0:
            return cls()
        yes, no = targets.sum(), (1 - targets).sum()
        wanted = np.where(targets, (yes + 1) / (yes + 2), 1 / (no + 2))

        def loss(line: Array) -> tuple[float, Array]:
            logits = line[0] * scores + line[1]
            errors = expit(logits) - wanted
            value = np.mean(np.logaddexp(0, logits) - wanted * logits)
            return value, np.array([np.mean(errors * scores), np.mean(errors)])

        best = minimize(loss, (cls.slope, cls.offset), jac=True, bounds=[(0.1, 200), (-200, 200)])
        return cls(*best.x.tolist())
