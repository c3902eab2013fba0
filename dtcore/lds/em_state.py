"""One iteration of EM or HEM, with momentum.

Plain EM rotates C towards its best subspace as slowly as a power iteration does. So each step
extrapolates past the M-step's result, along the change since the previous M-step. If that lowers
the objective, the plain result is taken instead, so the objective still cannot fall.
"""

from typing import NamedTuple, Self

from dtcore._native import lds_core
from dtcore.lds.em_settings import EM_SETTINGS, SERIES_SETTINGS
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import EStep, MixtureParams, TrainingSet
from dtcore.support.checks import Array


class EMState(NamedTuple):
    """The current parameters with their E-step, and the history that momentum needs."""

    model: MixtureParams
    posterior: EStep
    last_m_step: Stack | None = None  # its result before extrapolation
    momentum_steps: int = 0  # steps since momentum last failed

    @classmethod
    def start(cls, data: TrainingSet, model: MixtureParams, wanted: Array | None = None) -> Self:
        return cls(model, data.e_step(model, wanted))

    @property
    def objective(self) -> float:
        return self.posterior.objective

    def gain(self, earlier: float) -> float:
        """The rise from an earlier objective, less the part that is due to momentum."""
        return (self.objective - earlier) * (1 - _momentum(max(self.momentum_steps - 1, 0)))

    def take(self, order: Array) -> Self:
        """The same state for the items in another order."""
        rows = {name: getattr(self.posterior, name)[order] for name in EStep._fields[:-1]}
        return self._replace(posterior=self.posterior._replace(**rows))

    def step(self, data: TrainingSet, wanted: Array | None = None) -> "EMState":
        """An M-step and an E-step. `wanted` must hold every pair with a responsibility."""
        model = data.m_step(self.model.stack, self.posterior.responsibilities)
        if self.last_m_step is not None:
            momentum = _momentum(self.momentum_steps, data.rules.series)
            parts = lds_core.extrapolate(model.stack, self.last_m_step, momentum, data.rules)
            extrapolated = MixtureParams(Stack(*parts), model.weights)
            posterior = data.e_step(extrapolated, wanted)
            if posterior.objective > self.objective:
                return EMState(extrapolated, posterior, model.stack, self.momentum_steps + 1)
        return EMState(model, data.e_step(model, wanted), model.stack, 1)


def _momentum(steps: int, series: bool = False) -> float:
    return min(steps / (steps + 1), (SERIES_SETTINGS if series else EM_SETTINGS).max_momentum)
