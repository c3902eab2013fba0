"""The loop that EM and HEM share: grow by splitting, iterate, refill, and choose K by BIC."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dtcore.lds.ascent import Ascent
from dtcore.lds.evidence import Evidence, Model
from dtcore.lds.mixture import Mixture, as_mixture, information_criterion
from dtcore.lds.splitting import prune, split
from dtcore.storage import storable
from dtcore.support.checks import Array, check_float, check_int

_ITEMS_PER_COMPONENT = 100  # in the sample on which a mixture is grown; twice that to refine it
_SPLIT_SHARE = 0.25  # of the best split's gain, for a split to be kept
_SURPLUS_SPLIT_SHARE = 0.1  # the same, where the mixture will be cut back
_LEAST_TO_OVERGROW = 5  # components
_REFINING_STEPS = 20
_LEAST_TO_SHORTCUT = 12  # components
_CANDIDATES = 3  # components scored for an item between full passes,
_CANDIDATE_GAP = 0.1  # if they are within this many nats per value of its best
_PARTIAL_STEPS = 6  # iterations between full passes
_REFILLS = 3


@storable
@dataclass(frozen=True, eq=False)
class Fit:
    """The result of `fit_mixture` or `reduce_mixture`."""

    mixture: Mixture
    #: The component of each sequence, or of each base texture.
    labels: Array = field(repr=False)
    #: The objective in nats per value, at each full pass since the last split or refill.
    history: Array = field(repr=False)
    #: Whether a full pass gained less than `tol` before `max_iter` ran out.
    converged: bool
    #: The information criterion for each number of components that was tried.
    bic: dict[int, float]


@dataclass
class Loop:
    evidence: Evidence
    max_iter: int
    tol: float
    rng: np.random.Generator
    advance: Callable[[], None]  # called once an iteration

    def __post_init__(self) -> None:
        check_int(self.max_iter, "max_iter", least=0)
        check_float(self.tol, "tol")

    def best_fit(self, counts: list[int], start: Callable[[int], Model] | Model) -> Fit:
        """The fit with the lowest BIC. Each starts from `start(K)`, or else from the one before."""
        bic: dict[int, float] = {}
        for K in counts:
            first = self.search(start, K) if isinstance(start, Model) else start(K)
            state, history, converged = self.converge(first)
            model, assigned = state.model, state.assigned
            start = model if isinstance(start, Model) else start
            mixture = Mixture.from_stack(*model)
            total = assigned.objective * self.evidence.n_values
            bic[K] = information_criterion(mixture, total, self.evidence.mass.sum())
            if min(bic, key=bic.__getitem__) == K:
                best = Fit(mixture, assigned.labels, np.array(history), converged, bic)
        return best

    def search(self, model: Model, K: int) -> Model:
        """A good start with K components, found on samples.

        A split's first gain foretells its last one poorly. So a large mixture is grown too large,
        refined, and then cut back to the components that turn out to matter most.
        """
        extra = min((K - len(model.weights) + 1) // 2, len(self.evidence) // 2 - K)
        if K < _LEAST_TO_OVERGROW or extra < 2:
            return self.grow(model, K)
        sample = self.evidence.sample(2 * _ITEMS_PER_COMPONENT * K, self.rng)
        rough = replace(self, evidence=sample, max_iter=_REFINING_STEPS, tol=2 * self.tol)
        state = rough.converge(self.grow(model, K + extra, K))[0]
        while (surplus := len(state.model.weights) - K) > 0:
            model = prune(sample, state, min(surplus, max(K // 8, 1)))
            if len(model.weights) == K:
                break
            state = Ascent.start(sample, model)
            self.advance()
        return model

    def grow(self, model: Model, K: int, kept: int | None = None) -> Model:
        """Splits up to K components, each time on a sample just large enough for those `kept`."""
        share = _SPLIT_SHARE if kept is None else _SURPLUS_SPLIT_SHARE
        while (count := len(model.weights)) < K:
            size = _ITEMS_PER_COMPONENT * max(min(2 * count, kept or K), 4)
            sample = self.evidence.sample(size, self.rng)
            model = split(sample, Ascent.start(sample, model).step(sample), K - count, share)
            self.advance()
        return model

    def converge(self, model: Model) -> tuple[Ascent, list[float], bool]:
        """Iterates on all the evidence. It ends on an E-step, so the labels match the model."""
        evidence, K, steps, refills = self.evidence, len(model.weights), 0, 0
        state = Ascent.start(evidence, model)
        history = [state.objective]
        while steps < self.max_iter:
            empty = state.assigned.shares.sum(axis=0) < 1e-3
            if empty.any() and refills < _REFILLS:
                refills += 1
                stack, weights = state.model
                stack, weights = self.grow(Model(stack.take(~empty), weights[~empty]), K)
                state = Ascent.start(evidence, Model(stack, weights / weights.sum()))
                history = [state.objective]
            state, taken = self._shortcut(state, self.max_iter - steps - 1)
            state = state.step(evidence)
            history.append(state.objective)
            steps += 1 + taken
            self.advance()
            # With partial steps, the rise since the last full pass is that of two or more.
            gain = (history[-1] - history[-2]) / 2 if taken else state.gain(history[-2])
            if self.tol > 0 and gain < self.tol:
                return state, history, True
        return state, history, False

    def _shortcut(self, state: Ascent, most: int) -> tuple[Ascent, int]:
        """Up to `most` iterations that score each item under its few best components alone.

        Their objective is a lower bound on the full one, which therefore still cannot fall.
        """
        if len(state.model.weights) < _LEAST_TO_SHORTCUT or most == 0:
            return state, 0
        assigned, Y, steps = state.assigned, self.evidence.Y, 0
        best = np.argpartition(assigned.scores, -_CANDIDATES, axis=1)[:, -_CANDIDATES:]
        scores = np.take_along_axis(assigned.scores, best, axis=1)
        far = scores.max(axis=1, keepdims=True) - scores > _CANDIDATE_GAP * Y.m * Y.lengths[:, None]
        best, wanted = np.where(far, assigned.labels[:, None], best), assigned.shares > 0
        np.put_along_axis(wanted, best, True, axis=1)
        order = np.lexsort((*np.sort(best, axis=1).T, assigned.labels))  # alike items share panels
        evidence, wanted, state = self.evidence.take(order), wanted[order], state.take(order)
        while steps < min(most, _PARTIAL_STEPS):
            before, state, steps = state.objective, state.step(evidence, wanted), steps + 1
            self.advance()
            if state.gain(before) < self.tol:
                break
        return state.take(np.argsort(order)), steps


def component_counts(n_components: Any, available: int, items: str) -> list[int]:
    """The numbers of components to try, rising."""
    given = n_components if isinstance(n_components, Iterable) else [n_components]
    counts = sorted({check_int(K, "n_components") for K in given})
    if not counts:
        raise ValueError("n_components is empty")
    if counts[-1] > available:
        raise ValueError(f"cannot fit {counts[-1]} components to only {available} {items}")
    return counts


def initial_model(init: Any, K: int, evidence: Evidence) -> Model:
    """The caller's `init`, checked, as the start of a fit with at least K components."""
    mixture = as_mixture(init)
    if len(mixture) > K:
        raise ValueError(f"init has {len(mixture)} components, more than n_components={K}")
    if mixture.stack.m != evidence.Y.m:
        raise ValueError(f"init has {mixture.stack.m} channels, but the data has {evidence.Y.m}")
    return Model(mixture.stack.ready_to_learn(evidence.floor), np.maximum(mixture.weights, 1e-300))
