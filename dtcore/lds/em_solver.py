"""The solver that EM and HEM share. It picks K, and csrc/lds/solver.hpp does the rest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.em_settings import EM_SETTINGS, SERIES_SETTINGS, EMSettings, SeriesSettings
from dtcore.lds.mixture import Mixture, as_mixture, information_criterion
from dtcore.lds.stack import Stack
from dtcore.lds.tables import Names
from dtcore.lds.training_set import EStep, MixtureParams, TrainingSet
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


class Solution(NamedTuple):
    """A mixture with its E-step, and how it was reached, as in `Fit`."""

    model: MixtureParams
    posterior: EStep
    history: Array
    converged: bool


@dataclass
class EMSolver:
    """Fits mixtures to one training set. `tol` is in nats per value."""

    data: TrainingSet
    max_iter: int
    tol: float
    rng: np.random.Generator
    advance: Callable[[], None]  # called once an iteration
    # Offers a better start for a mixture that has converged, or None.
    restart: Callable[[TrainingSet, Solution], MixtureParams | None] | None = None
    names: Names = None
    settings: EMSettings = EM_SETTINGS
    series_settings: SeriesSettings = SERIES_SETTINGS

    def __post_init__(self) -> None:
        check_int(self.max_iter, "max_iter", least=0)
        check_float(self.tol, "tol")

    def best_fit(
        self, counts: list[int], start: Callable[[int], MixtureParams] | MixtureParams
    ) -> Fit:
        """The fit with the lowest BIC. Each starts from `start(K)`, or else from the one before."""
        bic: dict[int, float] = {}
        for K in counts:
            solution = self.converge(start if isinstance(start, MixtureParams) else start(K), K)
            for _ in range(self.settings.max_restarts if K > 1 and self.max_iter else 0):
                if not (self.restart and (better := self.restart(self.data, solution))):
                    break
                solution = self.converge(better, K)
            model, posterior, history, converged = solution
            if (
                self.max_iter
                and len(self.data) < self.data.rules.starts_per_state * model.stack.n * K
            ):
                model = self.data.started_anywhere(model, posterior.responsibilities)
                posterior = posterior if model is solution.model else self.data.e_step(model)
            start = model if isinstance(start, MixtureParams) else start
            mixture = Mixture.from_stack(*model, channel_names=self.names)
            total = posterior.objective * self.data.n_values
            bic[K] = information_criterion(mixture, total, self.data.n_frames)
            if min(bic, key=bic.__getitem__) == K:
                best = Fit(mixture, posterior.labels, history, converged, bic)
        return best

    def converge(self, start: MixtureParams, K: int) -> Solution:
        """Splits `start` until it has K components, and then iterates on every item."""
        self.data.require_room(K)
        return _solution(*lds_core.converge(self, start, K))

    def climb(self, start: MixtureParams) -> Solution:
        """Iterates only until one step rises by less than `tol`."""
        return _solution(*lds_core.climb(self, start))


def _solution(
    model: tuple[Any, Array], posterior: tuple[Any, ...], history: Array, converged: bool
) -> Solution:
    stack, weights = model
    return Solution(MixtureParams(Stack(*stack), weights), EStep(*posterior), history, converged)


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
