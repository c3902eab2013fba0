"""Growing a mixture by splitting components.

Every component is split on trial, and EM is run on each pair alone, which costs two scores an item
however large the mixture is. Only splits that gain nearly as much as the best are kept. Splitting
all of them, as the paper does, spends components on groups that need none.
"""

import numpy as np

from dtcore.lds.evidence import Assignment, Evidence, Model
from dtcore.lds.stack import Stack
from dtcore.support.checks import Array

_TRIAL_STEPS = 4
_KEPT_GAIN = 0.25  # of the best split's


def split(evidence: Evidence, model: Model, assigned: Assignment, most: int) -> Model:
    """`model` with from 1 to `most` more components."""
    K, order = len(model.weights), np.argsort(assigned.labels, kind="stable")
    evidence, labels = evidence.take(order), assigned.labels[order]
    before = assigned.scores[order, labels] * evidence.mass
    parents = np.repeat(np.arange(K), 2)
    wanted = labels[:, None] == parents

    pairs = Model(model.stack.take(parents), np.ones(2 * K))
    shares = _halves(evidence, model.stack, labels, wanted)
    for _ in range(_TRIAL_STEPS):
        stack, weights = evidence.update(pairs.stack, shares)
        pairs = Model(stack, weights / np.bincount(parents, weights)[parents])
        trial = evidence.assign(pairs, wanted)
        shares = trial.shares

    gains = np.bincount(labels, trial.totals - before, minlength=K)
    sizes = shares.sum(axis=0).reshape(K, 2)
    gains = np.where(sizes.min(axis=1) >= 0.5, gains, -np.inf)
    ranked = np.lexsort((-model.weights, -gains))
    enough = _KEPT_GAIN * gains.max() if gains.max() > 0 else -np.inf
    chosen = np.isin(np.arange(K), ranked[: np.clip(np.sum(gains > enough), 1, most)])
    twins = chosen[parents]
    weights = (model.weights[parents] * pairs.weights)[twins]
    return Model(
        Stack.join([model.stack.take(~chosen), pairs.stack.take(twins)]),
        np.concatenate([model.weights[~chosen], weights]),
    )


def _halves(evidence: Evidence, stack: Stack, labels: Array, wanted: Array) -> Array:
    """Shares (N, 2K) that cut each component's items, which are adjacent, into equal halves.

    They are ranked by their preference for the dominant column of C scaled by 1.01 over 0.99.
    """
    K, items = stack.K, np.arange(len(labels))
    dominant = np.argmax(np.diagonal(stack.S + stack.Q, 0, 1, 2) * np.sum(stack.C**2, 1), axis=1)
    twins = stack.take(np.repeat(np.arange(K), 2))
    twins.C[np.arange(2 * K), :, dominant.repeat(2)] *= np.tile([1.01, 0.99], K)[:, None]
    scores = evidence.scores(twins, wanted)
    order = np.lexsort((scores[items, 2 * labels + 1] - scores[items, 2 * labels], labels))
    counts = np.bincount(labels, minlength=K)
    middle = np.cumsum(counts) - counts / 2
    shares = np.zeros(wanted.shape)
    shares[order, 2 * labels + (items + 0.5 > middle[labels])] = 1
    return shares
