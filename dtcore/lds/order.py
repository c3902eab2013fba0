"""Choosing the number of states by how well each predicts frames that it was not fitted to."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.em_settings import SERIES_SETTINGS
from dtcore.lds.sequences import Sequences, as_sequences
from dtcore.lds.training_set import MixtureParams, TrainingSet
from dtcore.support.checks import Array

#: From training sequences, to a function that fits them a model with a given number of states.
Learner: TypeAlias = Callable[[Sequences], Callable[[int], MixtureParams]]


class Order(NamedTuple):
    n: int
    tried: dict[int, float]  # the held-out log-likelihood of each size, in nats per value
    model: MixtureParams | None  # of that size, fitted to the training part


def choose_order(
    arrays: list[Array], K: int, learner: Learner, sizes: Iterable[int], threads: int
) -> Order:
    """The size at which a mixture of K components predicts best.

    A larger size must predict better, and by a clear margin unless BIC on the training part agrees.
    Sizes rise until several in a row have gained by neither measure: with half of a signal's modes,
    a model may predict worse than with one.
    """
    settings, best, failures = SERIES_SETTINGS, Order(1, {}, None), 0
    split = _Split(arrays, K, threads)
    if split.n_held == 0 or split.train.n_values == 0:
        return best
    fit, frames = learner(split.train.Y), split.train.n_frames
    price = K * (split.train.Y.m + 1) * np.log(frames)  # about what BIC charges for a state
    penalised: dict[int, float] = {}
    for n in sizes:
        too_large = n * K * settings.frames_per_state > frames
        if failures == settings.order_patience or (too_large and best.tried):
            break
        model = fit(n)
        best.tried[n] = split.score(model)
        penalised[n] = split.train.e_step(model).objective_terms.sum() - n * price
        failures = 0 if penalised[n] == max(penalised.values()) else failures + 1
        margin = settings.order_gain
        if best.model is not None and penalised[n] < penalised[best.n]:
            margin += settings.order_nats * (n - best.n) / split.n_held
        if best.model is None or best.tried[n] > best.tried[best.n] + margin:
            best, failures = Order(n, best.tried, model), 0
    return best


class _Split:
    """Holds out some of many sequences, or else the end of each."""

    def __init__(self, arrays: list[Array], K: int, threads: int) -> None:
        every = SERIES_SETTINGS.held_out_every
        if len(arrays) >= 2 * every * K:
            ends = [len(y) * (i % every != every - 1) for i, y in enumerate(arrays)]
        else:
            ends = [_training_length(y, every) for y in arrays]
        kept = as_sequences([y[:end] for y, end in zip(arrays, ends, strict=True) if end])
        self.train = TrainingSet.of_sequences(kept, threads)
        # A channel that is absent or constant in training would swamp the score with its surprise.
        varies = np.fmax.reduce(kept.frames()) > np.fmin.reduce(kept.frames())
        tested = [(y, end) for y, end in zip(arrays, ends, strict=True) if end < len(y)]
        self.n_held = sum(np.sum(~np.isnan(y[end:, varies])) for y, end in tested)
        if self.n_held:
            self._channels = np.flatnonzero(varies).tolist()
            Y = as_sequences([y[:, varies] for y, _ in tested])
            self._tested = TrainingSet.of_sequences(Y, threads)
            self._ends = np.array([end for _, end in tested])
            self._least: Array | None = None

    def score(self, model: MixtureParams) -> float:
        """The log-likelihood per held-out value, each frame given those before it.

        A frame's loss beside the first model is limited, or one spike would pick the vaguest.
        """
        data, parts = self._tested, []
        stack = model.stack.with_channels(self._channels)
        labels = data.e_step(model._replace(stack=stack)).labels
        for k in np.unique(labels):
            Y = data.Y.take(labels == k)
            scores = lds_core.filter_frames(stack.take([k]), Y, False, data.threads)[0]
            parts += np.split(scores, np.cumsum(Y.lengths[:-1]))
        places = np.argsort(np.argsort(labels, kind="stable"))
        held = np.concatenate([parts[i][end:] for i, end in zip(places, self._ends, strict=True)])
        if self._least is None:
            self._least = held - (SERIES_SETTINGS.frame_loss + data.Y.m)
        return float(np.maximum(held, self._least).sum() / self.n_held)


def _training_length(y: Array, every: int) -> int:
    """The frames before the last of `every` parts, counting only those that have a value."""
    seen = np.flatnonzero(~np.isnan(y).all(axis=1))
    return int(seen[-(len(seen) // every)]) if len(seen) >= every else len(y)
