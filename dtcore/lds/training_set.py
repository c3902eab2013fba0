"""What a mixture is fitted to: sequences for EM, or base textures for HEM.

csrc/lds/training_set.hpp gives the objective, and takes the steps.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.sequences import Sequences, as_sequences
from dtcore.lds.stack import Stack, floor_eigenvalues
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory


class MixtureParams(NamedTuple):
    """A mixture's parameters while it is being learned, without the checks of `Mixture`."""

    stack: Stack
    weights: Array


class UpdateRules(NamedTuple):
    """What the M-step must keep to; see csrc/lds/update.hpp."""

    floor: float = 0.0  # the least variance
    units: Array | None = None  # (m,), what `floor` is multiplied by for each channel's own noise
    series: bool = False  # whether the sequences are recordings, and not patches of video
    starts_per_state: float = 0.0
    keep_transition: bool = False

    @property
    def noise_floor(self) -> Array | float:
        return self.floor if self.units is None else self.floor * self.units


class EStep(NamedTuple):
    """The result of an E-step."""

    scores: Array  # (N, K)
    responsibilities: Array  # (N, K), each component's posterior probability
    objective_terms: Array  # (N,), each item's term of the objective
    labels: Array  # (N,)
    objective: float  # nats per value


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """N weighted items."""

    Y: Sequences  # for HEM, the mean videos of the bases
    sample_weights: Array  # (N,)
    inverse_temperature: Array  # (N,)
    threads: int
    rules: UpdateRules = field(default_factory=UpdateRules)
    sources: tuple[Stack, Array] | None = None  # for HEM, the bases and each item's index in them

    @classmethod
    def of_sequences(cls, Y: Sequences, threads: int) -> Self:
        return cls(Y, np.ones(len(Y)), np.ones(len(Y)), threads)

    @classmethod
    def of_textures(cls, base: Stack, n_frames: int, threads: int) -> Self:
        videos = base.mean_videos(n_frames)
        if not np.isfinite(videos).all():
            raise ValueError(
                f"an unstable texture overflows within {n_frames} frames; use fewer frames"
            )
        plain = cls.of_sequences(as_sequences(videos), threads)
        return replace(plain, sources=(base, np.arange(base.K)))

    def __len__(self) -> int:
        return len(self.Y)

    @property
    def effective_counts(self) -> Array:
        """The number of sequences, real or virtual, that each item stands for."""
        return self.sample_weights * self.inverse_temperature

    @property
    def n_frames(self) -> float:
        return float(np.sum(self.effective_counts * self.Y.lengths))

    @property
    def n_values(self) -> float:
        missing = 0 if self.Y.missing is None else self.effective_counts @ self.Y.missing
        return self.n_frames * self.Y.m - float(missing)

    def take(self, index: Array) -> Self:
        return replace(
            self,
            Y=self.Y.take(index),
            sample_weights=self.sample_weights[index],
            inverse_temperature=self.inverse_temperature[index],
            sources=self.sources and (self.sources[0], self.sources[1][index]),
        )

    def sample(self, count: int, rng: np.random.Generator) -> Self:
        """At most `count` of the items, in their order, drawn by their effective counts.

        Each weight is divided by the item's chance of being drawn, so that sums stay unbiased.
        """
        if count >= len(self):
            return self
        index, weights = lds_core.draw(self, count, rng)
        return replace(self.take(index), sample_weights=weights)

    def require_room(self, K: int) -> None:
        """Refuses tables of scores under K components that cannot fit in memory."""
        work = f"Comparing {len(self):,} items with {K:,} components"
        require_memory(40.0 * len(self) * K, work, "use fewer components, or fit in parts")

    def scores(self, stack: Stack, least: Array | None = None) -> Array:
        """(N, K). Those that are not above their item's `least`, (N,), may be upper bounds."""
        self.require_room(stack.K)
        return lds_core.scores(self, stack, least)

    def e_step(self, model: MixtureParams) -> EStep:
        """Scores and responsibilities. A score is exact if its responsibility can be positive."""
        self.require_room(model.stack.K)
        return EStep(*lds_core.e_step(self, model))

    def started_anywhere(self, model: MixtureParams, responsibilities: Array) -> MixtureParams:
        """The mixture with mu and S set to the mean and covariance of all a component's states.

        It applies to components that have too few sequences for the M-step to learn those.
        """
        stack, counts = model.stack, responsibilities.sum(axis=0)
        few = (counts > 0) & (counts < self.rules.starts_per_state * stack.n)
        if not few.any():
            return model
        weights = responsibilities[:, few]
        sums = lds_core.statistics(stack.take(few), self.Y, weights, None, self.threads)
        mu, S, frames = stack.mu.copy(), stack.S.copy(), sums["frames"][:, None]
        mu[few] = x = sums["x"] / frames
        spread = sums["xx"] / frames[:, None] - x[:, :, None] * x[:, None]
        S[few] = floor_eigenvalues(spread, self.rules.floor)
        return model._replace(stack=stack._replace(mu=mu, S=S))
