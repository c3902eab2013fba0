"""How far a score may be from the one that endless new recordings would give."""

import numpy as np
from scipy.stats import beta

from dtcore.support.checks import Array

LEVEL = 0.95


def interval_over_groups(right: Array, weights: Array, groups: Array) -> tuple[float, float]:
    """A 95% interval for `right.sum() / weights.sum()`, in which whole groups are the samples.

    Each clip has a weight in the score, and `right` is the part of it that was earned.

    A bootstrap would claim certainty at 100%, and far too much from a few groups. So this extends
    Clopper and Pearson's interval, which it equals for equal groups that are all right or all
    wrong. The lower end allows for one more group, of typical weight, that is all wrong, and the
    upper end for one that is all right. Each is a quantile of the beta distribution with the mean
    and variance that the score then has when groups are reweighted at random.
    """
    totals, earned = np.bincount(groups, weights), np.bincount(groups, right)
    scores, shares = earned[totals > 0] / totals[totals > 0], totals[totals > 0] / totals.sum()
    typical = shares @ shares
    shares = np.append(shares, typical) / (1 + typical)

    def end(extra: float, quantile: float) -> float:
        if np.allclose(scores, extra):
            return extra
        values = np.append(scores, extra)
        mean = shares @ values
        variance = shares**2 @ (values - mean) ** 2 / (1 + shares @ shares)
        size = mean * (1 - mean) / variance - 1
        return float(beta.ppf(quantile, mean * size, (1 - mean) * size))

    return end(0.0, (1 - LEVEL) / 2), end(1.0, (1 + LEVEL) / 2)
