"""Growing a mixture by splitting components, and pruning it.

Every component is split on trial, and EM is run on each pair alone, which costs two scores an item
however large the mixture is. Only splits that gain a set fraction of the best gain are kept.
Splitting all of them, as the paper does, spends components on groups that need none.
"""

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.em_settings import EM_SETTINGS
from dtcore.lds.em_state import EMState
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import MixtureParams, TrainingSet
from dtcore.support.checks import Array


def split(data: TrainingSet, parent: EMState, max_new: int, min_gain: float) -> MixtureParams:
    """Adds 1 to `max_new` components, by the splits that gain `min_gain` times the best gain."""
    model, posterior = parent.model, parent.posterior
    K, order = len(model.weights), np.argsort(posterior.labels, kind="stable")
    data, labels = data.take(order), posterior.labels[order]
    before = posterior.scores[order, labels] * data.effective_counts
    parents = np.repeat(np.arange(K), 2)
    wanted = labels[:, None] == parents

    halves = _halves(data, model.stack, labels, wanted)
    state = EMState.start(data, data.m_step(model.stack.take(parents), halves), wanted)
    for _ in range(EM_SETTINGS.split_trial_steps - 1):
        state = state.step(data, wanted)
    pairs, trial = state.model, state.posterior
    pair_weights = np.bincount(parents, pairs.weights)

    after = trial.objective_terms - data.sample_weights * np.log(pair_weights[labels])
    gains = np.bincount(labels, after - before, minlength=K)
    sizes = trial.responsibilities.sum(axis=0).reshape(K, 2)
    gains = np.where(sizes.min(axis=1) >= 0.5, gains, -np.inf)
    ranked = np.lexsort((-model.weights, -gains))
    enough = min_gain * gains.max() if gains.max() > 0 else -np.inf
    chosen = np.isin(np.arange(K), ranked[: np.clip(np.sum(gains > enough), 1, max_new)])
    twins = chosen[parents]
    weights = ((model.weights / pair_weights)[parents] * pairs.weights)[twins]
    return MixtureParams(
        Stack.join([model.stack.take(~chosen), pairs.stack.take(twins)]),
        np.concatenate([model.weights[~chosen], weights]),
    )


def prune(data: TrainingSet, state: EMState, count: int) -> MixtureParams:
    """Removes the `count` components whose loss costs the objective least; then an M-step."""
    (stack, weights), scores = state.model, state.posterior.scores
    joint = scores * data.inverse_temperature[:, None] + np.log(weights)
    kept = np.ones(stack.K, bool)
    for _ in range(count):
        second, first = np.partition(joint, -2, axis=1)[:, -2:].T
        losses = np.bincount(joint.argmax(axis=1), data.sample_weights * (first - second), stack.K)
        worst = np.where(kept, losses, np.inf).argmin()
        kept[worst], joint[:, worst] = False, -np.inf
    posterior = lds_core.posterior(scores[:, kept], weights[kept], data.inverse_temperature)
    return data.m_step(stack.take(kept), posterior[0])


def _halves(data: TrainingSet, stack: Stack, labels: Array, wanted: Array) -> Array:
    """Responsibilities, (N, 2K), that cut each component's items into equal halves.

    The items must be sorted by label. Each component is perturbed by scaling the dominant column of
    C by 1.01 and by 0.99, and its items are ranked by which of the two they prefer.
    """
    K, items = stack.K, np.arange(len(labels))
    squares = stack.C**2 / stack.r[..., None] if stack.has_channel_noise else stack.C**2
    dominant = np.argmax(np.diagonal(stack.S + stack.Q, 0, 1, 2) * squares.sum(axis=1), axis=1)
    twins = stack.take(np.repeat(np.arange(K), 2))
    twins.C[np.arange(2 * K), :, dominant.repeat(2)] *= np.tile([1.01, 0.99], K)[:, None]
    scores = data.scores(twins, wanted)
    order = np.lexsort((scores[items, 2 * labels + 1] - scores[items, 2 * labels], labels))
    counts = np.bincount(labels, minlength=K)
    middle = np.cumsum(counts) - counts / 2
    responsibilities = np.zeros(wanted.shape)
    responsibilities[order, 2 * labels + (items + 0.5 > middle[labels])] = 1
    return responsibilities
