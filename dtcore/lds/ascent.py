"""One iteration of EM or HEM, with momentum.

EM turns C towards its best subspace as slowly as a power iteration does. Each step therefore goes
on, past the M-step's result, along the change since the M-step before. If that lowers the
objective the plain result is taken instead, so the objective still cannot fall.
"""

from typing import NamedTuple, Self

from dtcore._native import lds_core
from dtcore.lds.evidence import Assignment, Evidence, Model
from dtcore.lds.stack import Stack
from dtcore.support.checks import Array

_MOST_MOMENTUM = 0.8


class Ascent(NamedTuple):
    """A model with its E-step, and what the next step needs of the past."""

    model: Model
    assigned: Assignment
    plain: Stack | None = None  # the last M-step's own result
    run: int = 0  # steps since momentum last failed

    @classmethod
    def start(cls, evidence: Evidence, model: Model, wanted: Array | None = None) -> Self:
        return cls(model, evidence.assign(model, wanted))

    @property
    def objective(self) -> float:
        return self.assigned.objective

    def gain(self, earlier: float) -> float:
        """The rise from an earlier objective, less the share of it that momentum made."""
        return (self.objective - earlier) * (1 - _momentum(max(self.run - 1, 0)))

    def take(self, order: Array) -> Self:
        """The same state for the items in another order."""
        rows = {name: getattr(self.assigned, name)[order] for name in Assignment._fields[:-1]}
        return self._replace(assigned=self.assigned._replace(**rows))

    def step(self, evidence: Evidence, wanted: Array | None = None) -> "Ascent":
        """An M-step and an E-step. `wanted` must hold every pair that has a share."""
        model = evidence.update(self.model.stack, self.assigned.shares)
        if self.plain is not None:
            parts = lds_core.extrapolate(
                model.stack, self.plain, _momentum(self.run), evidence.floor
            )
            bold = Model(Stack(*parts), model.weights)
            assigned = evidence.assign(bold, wanted)
            if assigned.objective > self.objective:
                return Ascent(bold, assigned, model.stack, self.run + 1)
        return Ascent(model, evidence.assign(model, wanted), model.stack, 1)


def _momentum(run: int) -> float:
    return min(run / (run + 1), _MOST_MOMENTUM)
