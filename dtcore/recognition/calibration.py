"""Turning scores into probabilities that can be trusted, from scores of held-out clips."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax

from dtcore.support.checks import Array


def fit_sharpness(scores: Array, targets: Array, default: float) -> float:
    """The factor s for which `softmax(s * scores)` best predicts the 0/1 rows of `targets`.

    Targets are smoothed as in Platt's method, so that a few clips never give certainty.
    """
    spread = float(np.ptp(scores, axis=1).mean()) if len(scores) else 0.0
    if not spread > 0:
        return default
    doubt = 1 / (len(targets) + 2)
    wanted = (1 - doubt) * targets / targets.sum(axis=1, keepdims=True) + doubt / targets.shape[1]

    def loss(log_factor: float) -> float:
        return -np.sum(wanted * log_softmax(np.exp(log_factor) / spread * scores, axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 12), method="bounded").x) / spread)


def fit_sigmoid(scores: Array, targets: Array) -> tuple[float, float]:
    """A slope and an offset for which `expit(slope * scores + offset)` best predicts `targets`."""
    if len(scores) == 0:
        return 6.0, -3.0
    yes, no = targets.sum(), (1 - targets).sum()
    wanted = np.where(targets, (yes + 1) / (yes + 2), 1 / (no + 2))

    def loss(line: Array) -> tuple[float, Array]:
        logits = line[0] * scores + line[1]
        errors = expit(logits) - wanted
        value = np.mean(np.logaddexp(0, logits) - wanted * logits)
        return value, np.array([np.mean(errors * scores), np.mean(errors)])

    slope, offset = minimize(loss, (6, -3), jac=True, bounds=[(0.1, 200), (-200, 200)]).x
    return float(slope), float(offset)
