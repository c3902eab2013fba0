"""The probability from which each output raises an event, from the scores of held-out clips."""

from dataclasses import dataclass

import numpy as np

from dtcore.recognition.heads.calibration import Sigmoid, Softmax
from dtcore.support.checks import Array


@dataclass(frozen=True)
class ThresholdSettings:
    """A threshold lies above most clips without the output, and at least halfway to those with it.

    Attributes
    ----------
    quiet_share
        The share of the clips without it that must stay below.
    search_margin
        A tagger's event comes from the best of many places and moments, which scores about this
        much more than its whole clip. The unit is the distance between the targets, 0 and 1.
    default
        For an output that no held-out clip had, or none lacked.
    highest
        No threshold is above this, so that every output can raise an event.
    """

    quiet_share: float = 0.9
    search_margin: float = 0.22
    default: float = 0.5
    highest: float = 0.99


SETTINGS = ThresholdSettings()


def learn_thresholds(calibration: Sigmoid | Softmax, scores: Array, targets: Array) -> Array:
    """`scores` and the 0/1 `targets` are (clips, outputs)."""
    # Independent tags are compared as scores, and competing outputs by their shares.
    is_independent = isinstance(calibration, Sigmoid)
    values = scores if is_independent or not len(scores) else calibration.probabilities(scores)
    levels = np.full(targets.shape[1], SETTINGS.default)
    for k, (own, has_it) in enumerate(zip(values.T, targets.T > 0, strict=True)):
        if has_it.any() and not has_it.all():
            quiet = np.quantile(own[~has_it], SETTINGS.quiet_share)
            halfway = (np.median(own[has_it]) + np.median(own[~has_it])) / 2
            levels[k] = max(quiet + SETTINGS.search_margin * is_independent, halfway)
    levels = calibration.probabilities(levels) if is_independent else levels
    return np.minimum(levels, SETTINGS.highest)


def default_thresholds(calibration: Sigmoid | Softmax, n_outputs: int) -> Array:
    """For a model that was saved without any."""
    return learn_thresholds(calibration, *np.empty((2, 0, n_outputs)))
