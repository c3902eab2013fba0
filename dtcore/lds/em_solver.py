"""The solver that EM and HEM share: it grows a mixture by splitting, iterates, and picks K."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dtcore.lds.em_settings import EM_SETTINGS, SERIES_SETTINGS
from dtcore.lds.em_state import EMState
from dtcore.lds.mixture import Mixture, as_mixture, information_criterion
from dtcore.lds.splitting import prune, split
from dtcore.lds.tables import Names
from dtcore.lds.training_set import MixtureParams, TrainingSet
from dtcore.support.checks import Array, check_float, check_int


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of `fit_mixture` or `reduce_mixture`.

    Parameters
    ----------
    mixture : Mixture
        The fitted mixture. If several sizes were tried, it is the one with the lowest BIC.
    labels : ndarray of shape (N,)
        The component of each sequence, or of each base texture.
    history : ndarray of shape (n_passes,)
        The objective in nats per value, at each full pass since the last split or restart.
        For a few long recordings, mu and S are then widened, which costs a few nats in all.
    converged : bool
        Whether the gains fell below `tol` before `max_iter` ran out.
    bic : dict of int to float
        The Bayesian information criterion for each number of components that was tried.
    tried : dict of int to float, or None, default=None
        If the number of states was chosen from the data, the held-out log-likelihood of each number
        that was tried, in nats per value.

    Attributes
    ----------
    mixture, labels, history, converged, bic, tried
        As above.

    Examples
    --------
    >>> import numpy as np
    >>> from dtcore import fit_mixture
    >>> Y = np.random.default_rng(0).normal(size=(40, 20, 3))
    >>> fit = fit_mixture(Y, [1, 2], n_states=1, random_state=0)
    >>> len(fit.mixture), fit.labels.shape, list(fit.bic)
    (1, (40,), [1, 2])
    """

    mixture: Mixture
    labels: Array = field(repr=False)
    history: Array = field(repr=False)
    converged: bool
    bic: dict[int, float]
    tried: dict[int, float] | None = None

    def describe(self) -> dict[str, Any]:
        """Give the facts about this model that `dtcore info` shows, as a dict."""
        return self.mixture.describe() | {"converged": self.converged}


@dataclass
class EMSolver:
    """Fits mixtures to one training set. `tol` is in nats per value."""

    data: TrainingSet
    max_iter: int
    tol: float
    rng: np.random.Generator
    advance: Callable[[], None]  # called once an iteration
    # Offers a better start for a mixture that has converged, or None.
    restart: Callable[[TrainingSet, EMState], MixtureParams | None] | None = None
    names: Names = None

    def __post_init__(self) -> None:
        check_int(self.max_iter, "max_iter", least=0)
        check_float(self.tol, "tol")

    def best_fit(
        self, counts: list[int], start: Callable[[int], MixtureParams] | MixtureParams
    ) -> Fit:
        """The fit with the lowest BIC. Each starts from `start(K)`, or else from the one before."""
        bic: dict[int, float] = {}
        for K in counts:
            first = self.initialize(start, K) if isinstance(start, MixtureParams) else start(K)
            state, history, converged = self.converge(first)
            for _ in range(EM_SETTINGS.max_restarts if K > 1 and self.max_iter else 0):
                if not (self.restart and (better := self.restart(self.data, state))):
                    break
                state, history, converged = self.converge(better)
            model, posterior = state.model, state.posterior
            if (
                self.max_iter
                and len(self.data) < self.data.rules.starts_per_state * model.stack.n * K
            ):
                model = self.data.started_anywhere(model, posterior.responsibilities)
                posterior = posterior if model is state.model else self.data.e_step(model)
            start = model if isinstance(start, MixtureParams) else start
            mixture = Mixture.from_stack(*model, channel_names=self.names)
            total = posterior.objective * self.data.n_values
            bic[K] = information_criterion(mixture, total, self.data.n_frames)
            if min(bic, key=bic.__getitem__) == K:
                best = Fit(mixture, posterior.labels, np.array(history), converged, bic)
        return best

    def initialize(self, model: MixtureParams, K: int) -> MixtureParams:
        """A good start with K components, found on samples.

        What a split gains at first is a poor guide to what it gains at convergence. So a large
        mixture is split beyond K, refined, and then pruned to the components that matter most.
        """
        extra = min((K - len(model.weights) + 1) // 2, len(self.data) // 2 - K)
        if extra < 2 or EM_SETTINGS.oversplit_from > K:
            return self.grow(model, K)
        sample = self.data.sample(2 * EM_SETTINGS.items_per_component * K, self.rng)
        coarse = replace(self, data=sample, max_iter=EM_SETTINGS.refining_steps, tol=2 * self.tol)
        state = coarse.converge(self.grow(model, K + extra, K))[0]
        while (surplus := len(state.model.weights) - K) > 0:
            model = prune(sample, state, min(surplus, max(K // 8, 1)))
            if len(model.weights) == K:
                break
            state = EMState.start(sample, model)
            self.advance()
        return model

    def grow(self, model: MixtureParams, K: int, kept: int | None = None) -> MixtureParams:
        """Splits until there are K components, of which pruning will later leave `kept`."""
        min_gain = EM_SETTINGS.min_split_gain if kept is None else EM_SETTINGS.min_oversplit_gain
        while (count := len(model.weights)) < K:
            size = EM_SETTINGS.items_per_component * max(min(2 * count, kept or K), 4)
            sample = self.data.sample(size, self.rng)
            model = split(sample, EMState.start(sample, model).step(sample), K - count, min_gain)
            self.advance()
        return model

    def converge(self, model: MixtureParams) -> tuple[EMState, list[float], bool]:
        """Iterates on every item. It ends on an E-step, so the labels match the model."""
        data, K, steps, restarts = self.data, len(model.weights), 0, 0
        state = EMState.start(data, model)
        history = [state.objective]
        while steps < self.max_iter:
            empty = state.posterior.responsibilities.sum(axis=0) < 1e-3
            if empty.any() and restarts < EM_SETTINGS.max_restarts:
                restarts += 1
                stack, weights = state.model
                stack, weights = self.grow(MixtureParams(stack.take(~empty), weights[~empty]), K)
                state = EMState.start(data, MixtureParams(stack, weights / weights.sum()))
                history = [state.objective]
            state, taken = self._partial_passes(state, self.max_iter - steps - 1)
            state = state.step(data)
            history.append(state.objective)
            steps += 1 + taken
            self.advance()
            # After partial passes the rise is that of two or more iterations, so it is halved.
            gain = (history[-1] - history[-2]) / 2 if taken else state.gain(history[-2])
            if self.tol > 0 and (self._levelled(history) if data.rules.series else gain < self.tol):
                return state, history, True
        return state, history, False

    def _levelled(self, history: list[float]) -> bool:
        """Whether the gains have stayed below `tol`, and are not growing, as off a saddle."""
        gains = np.diff(history[-SERIES_SETTINGS.patience - 1 :])
        if len(gains) < SERIES_SETTINGS.patience or gains.max() >= self.tol:
            return False
        return bool(gains[-1] <= max(gains[0], 1e-3 * self.tol))

    def _partial_passes(self, state: EMState, max_steps: int) -> tuple[EMState, int]:
        """Up to `max_steps` iterations that score each item under its best components alone.

        Their objective is a lower bound on the full one, which therefore still cannot fall.
        """
        if len(state.model.weights) < EM_SETTINGS.partial_passes_from or max_steps == 0:
            return state, 0
        posterior, Y, steps = state.posterior, self.data.Y, 0
        n_best = EM_SETTINGS.n_candidates
        best = np.argpartition(posterior.scores, -n_best, axis=1)[:, -n_best:]
        scores = np.take_along_axis(posterior.scores, best, axis=1)
        gap = EM_SETTINGS.candidate_gap * Y.m * Y.lengths[:, None]
        far = scores.max(axis=1, keepdims=True) - scores > gap
        best = np.where(far, posterior.labels[:, None], best)
        wanted = posterior.responsibilities > 0
        np.put_along_axis(wanted, best, True, axis=1)
        # Items with the same candidates are made adjacent, so that they fill the same SIMD panels.
        order = np.lexsort((*np.sort(best, axis=1).T, posterior.labels))
        data, wanted, state = self.data.take(order), wanted[order], state.take(order)
        while steps < min(max_steps, EM_SETTINGS.max_partial_passes):
            before, state, steps = state.objective, state.step(data, wanted), steps + 1
            self.advance()
            if state.gain(before) < self.tol:
                break
        return state.take(np.argsort(order)), steps


def component_counts(n_components: int | Iterable[int], available: int, items: str) -> list[int]:
    """The numbers of components to try, rising."""
    given = n_components if isinstance(n_components, Iterable) else [n_components]
    counts = sorted({check_int(K, "n_components") for K in given})
    if not counts:
        raise ValueError("n_components is empty")
    if counts[-1] > available:
        raise ValueError(f"cannot fit {counts[-1]} components to only {available} {items}")
    return counts


def checked_floor(floor: float | None) -> float | None:
    return None if floor is None else check_float(floor, "floor", positive=True)


def initial_model(init: Mixture, K: int, data: TrainingSet, by_channel: bool) -> MixtureParams:
    """The caller's `init`, checked, as the start of a fit with at least K components."""
    mixture = as_mixture(init)
    if len(mixture) > K:
        raise ValueError(f"init has {len(mixture)} components, more than n_components={K}")
    if mixture.stack.m != data.Y.m:
        raise ValueError(f"init has {mixture.stack.m} channels, but the data has {data.Y.m}")
    stack = mixture.stack.with_noise(by_channel).regularized(data.rules.floor, data.rules.units)
    return MixtureParams(stack, np.maximum(mixture.weights, 1e-300))
