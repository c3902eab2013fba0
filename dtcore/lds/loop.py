"""The loop that EM and HEM share: grow by splitting, iterate, refill, and choose K by BIC."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dtcore.lds.evidence import Assignment, Evidence, Model
from dtcore.lds.mixture import Mixture, as_mixture, information_criterion
from dtcore.lds.splitting import split
from dtcore.storage import storable
from dtcore.support.checks import Array, real_number, whole_number

_ITEMS_PER_COMPONENT = 100  # in the sample on which a mixture is grown
_GROWTH_STEPS = 2  # iterations between splits
_CANDIDATES = 3  # components scored for an item between full passes
_PARTIAL_STEPS = 4  # iterations between full passes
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
    #: Whether an iteration gained less than `tol` before `max_iter` ran out.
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
        whole_number(self.max_iter, "max_iter", least=0)
        real_number(self.tol, "tol")

    def best_fit(self, counts: list[int], start: Callable[[int], Model] | Model) -> Fit:
        """The fit with the lowest BIC. Each starts from `start(K)`, or else from the one before."""
        bic: dict[int, float] = {}
        for K in counts:
            model = self.grow(start if isinstance(start, Model) else start(K), K)
            model, assigned, history, converged = self.converge(model)
            start = model if isinstance(start, Model) else start
            mixture = Mixture.from_stack(*model)
            total = assigned.objective * self.evidence.n_values
            bic[K] = information_criterion(mixture, total, self.evidence.mass.sum())
            if K == min(bic, key=bic.__getitem__):
                best = Fit(mixture, assigned.labels, np.array(history), converged, bic)
        return best

    def grow(self, model: Model, K: int) -> Model:
        """Splits up to K components, on a sample that is just large enough for each stage."""
        while (count := len(model.weights)) < K:
            sample = self.evidence.sample(
                _ITEMS_PER_COMPONENT * max(min(2 * count, K), 4), self.rng
            )
            assigned = sample.assign(model)
            for _ in range(_GROWTH_STEPS):
                model = sample.update(model.stack, assigned.shares)
                assigned = sample.assign(model)
                self.advance()
            model = split(sample, model, assigned, K - count)
        return model

    def converge(self, model: Model) -> tuple[Model, Assignment, list[float], bool]:
        """Iterates on all the evidence. It ends on an E-step, so the labels match the model."""
        evidence, K, steps, refills = self.evidence, len(model.weights), 0, 0
        assigned = evidence.assign(model)
        history = [assigned.objective]
        while steps < self.max_iter:
            empty = assigned.shares.sum(axis=0) < 1e-3
            if empty.any() and refills < _REFILLS:
                refills += 1
                model = self.grow(Model(model.stack.take(~empty), model.weights[~empty]), K)
                assigned = evidence.assign(Model(model.stack, model.weights / model.weights.sum()))
                history = [assigned.objective]
            model = evidence.update(model.stack, assigned.shares)
            model, before, taken = self._shortcut(model, assigned, self.max_iter - steps - 1)
            assigned = evidence.assign(model)
            history.append(assigned.objective)
            steps += 1 + taken
            self.advance()
            if self.tol > 0 and assigned.objective - before < self.tol:
                return model, assigned, history, True
        return model, assigned, history, False

    def _shortcut(self, model: Model, assigned: Assignment, most: int) -> tuple[Model, float, int]:
        """Up to `most` iterations that score each item under its few best components alone.

        Returns the model, the objective before the last M-step, and the number of iterations.
        That objective is a lower bound on the full one, which therefore still cannot fall.
        """
        objective, steps = assigned.objective, 0
        if len(model.weights) < 4 * _CANDIDATES or most == 0:
            return model, objective, steps
        best = np.argpartition(assigned.scores, -_CANDIDATES, axis=1)[:, -_CANDIDATES:]
        wanted = assigned.shares > 0
        np.put_along_axis(wanted, best, True, axis=1)
        order = np.lexsort((*np.sort(best, axis=1).T, assigned.labels))  # alike items share panels
        evidence, wanted = self.evidence.take(order), wanted[order]
        while steps < min(most, _PARTIAL_STEPS):
            partial = evidence.assign(model, wanted)
            model = evidence.update(model.stack, partial.shares)
            gain, objective, steps = partial.objective - objective, partial.objective, steps + 1
            self.advance()
            if gain < self.tol:
                break
        return model, objective, steps


def component_counts(n_components: Any, available: int, items: str) -> list[int]:
    """The numbers of components to try, rising."""
    given = n_components if isinstance(n_components, Iterable) else [n_components]
    counts = sorted({whole_number(K, "n_components") for K in given})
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
