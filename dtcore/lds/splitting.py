"""Growing a mixture by splitting components, and cutting it back.

Every component is split on trial, and EM is run on each pair alone, which costs two scores an item
however large the mixture is. Only splits that gain a fair share of the best are kept. Splitting
all of them, as the paper does, spends components on groups that need none.
"""

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.ascent import Ascent
from dtcore.lds.evidence import Evidence, Model
from dtcore.lds.stack import Stack
from dtcore.support.checks import Array

_TRIAL_STEPS = 4


def split(evidence: Evidence, parent: Ascent, most: int, share: float) -> Model:
    """The model with 1 to `most` more components, by splits that gain this `share` of the best."""
    model, assigned = parent.model, parent.assigned
    K, order = len(model.weights), np.argsort(assigned.labels, kind="stable")
    evidence, labels = evidence.take(order), assigned.labels[order]
    before = assigned.scores[order, labels] * evidence.mass
    parents = np.repeat(np.arange(K), 2)
    wanted = labels[:, None] == parents

    halves = _halves(evidence, model.stack, labels, wanted)
    state = Ascent.start(evidence, evidence.update(model.stack.take(parents), halves), wanted)
    for _ in range(_TRIAL_STEPS - 1):
        state = state.step(evidence, wanted)
    pairs, trial = state.model, state.assigned
    together = np.bincount(parents, pairs.weights)

    after = trial.totals - evidence.votes * np.log(together[labels])
    gains = np.bincount(labels, after - before, minlength=K)
    sizes = trial.shares.sum(axis=0).reshape(K, 2)
    gains = np.where(sizes.min(axis=1) >= 0.5, gains, -np.inf)
    ranked = np.lexsort((-model.weights, -gains))
    enough = share * gains.max() if gains.max() > 0 else -np.inf
    chosen = np.isin(np.arange(K), ranked[: np.clip(np.sum(gains > enough), 1, most)])
    twins = chosen[parents]
    weights = ((model.weights / together)[parents] * pairs.weights)[twins]
    return Model(
        Stack.join([model.stack.take(~chosen), pairs.stack.take(twins)]),
        np.concatenate([model.weights[~chosen], weights]),
    )


def prune(evidence: Evidence, state: Ascent, count: int) -> Model:
    """The model without the `count` components that their items miss least, after an M-step."""
    (stack, weights), scores = state.model, state.assigned.scores
    joint, kept = scores * evidence.sharpness[:, None] + np.log(weights), np.ones(stack.K, bool)
    for _ in range(count):
        second, first = np.partition(joint, -2, axis=1)[:, -2:].T
        losses = np.bincount(joint.argmax(axis=1), evidence.votes * (first - second), stack.K)
        worst = np.where(kept, losses, np.inf).argmin()
        kept[worst], joint[:, worst] = False, -np.inf
    shares = lds_core.posterior(scores[:, kept], weights[kept], evidence.sharpness)[0]
    return evidence.update(stack.take(kept), shares)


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
