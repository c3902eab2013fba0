"""What a mixture is fitted to: sequences for EM, or base textures for HEM.

Both maximise

    sum_i sample_weights[i] log sum_k weights[k] exp(inverse_temperature[i] scores[i, k])

where a score is a log-likelihood (EM) or an expected log-likelihood (HEM). In EM the sample weights
and the inverse temperature are 1. In HEM the latter is a base's number of virtual sequences.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.sequences import Sequences, as_sequences
from dtcore.lds.stack import Stack, floor_eigenvalues
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory

# From upper bounds on the scores, (N, K), to a mask of the pairs whose exact score is needed.
PairSelector = Callable[[Array], Array]
# A score this many nats below an item's best has no responsibility; see csrc/lds/posterior.hpp.
_NEGLIGIBLE_GAP = 40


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
    """N weighted items, with the E-step and the M-step on them."""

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
            raise _overflow_error(n_frames)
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
        keys = rng.standard_exponential(len(self)) / np.maximum(self.effective_counts, 1e-300)
        index = np.sort(np.argpartition(keys, count)[:count])
        inclusion = -np.expm1(-np.maximum(self.effective_counts[index], 1e-300) * keys[index].max())
        weights = self.sample_weights[index] / inclusion * inclusion.mean()
        return replace(self.take(index), sample_weights=weights)

    def scores(
        self, stack: Stack, wanted: Array | None = None, selectors: Sequence[PairSelector] = ()
    ) -> Array:
        """(N, K), with -inf for pairs that are not `wanted`.

        With `selectors`, HEM's scores start as cheap upper bounds. Each selector in turn sees the
        scores so far, and picks the pairs to make exact.
        """
        work = f"Comparing {len(self):,} items with {stack.K:,} components"
        require_memory(40.0 * len(self) * stack.K, work, "use fewer components, or fit in parts")
        plans = lds_core.Plans(stack, self.Y.complete_lengths, self.threads)
        if not self.sources:
            return plans.score(self.Y, wanted, True, self.threads)
        terms = lds_core.TraceTerms(stack, self.Y, self.sources, bool(selectors), self.threads)
        traces = np.zeros((len(self), stack.K))
        (terms.lower_bound if selectors else terms.exact)(wanted, traces)
        if not np.isfinite(traces).all():
            raise _overflow_error(self.Y.longest)
        scores = plans.score(self.Y, wanted, False, self.threads)
        inexact = scores > -np.inf
        for select in selectors:
            picked = select(scores - traces) & inexact
            terms.exact(picked, traces)
            inexact ^= picked
        return np.subtract(scores, traces, out=scores)

    def e_step(self, model: MixtureParams, wanted: Array | None = None) -> EStep:
        """Scores and responsibilities. A score is exact if its responsibility can be positive."""
        rows, leader = np.arange(len(self)), None

        def contenders(scores: Array) -> Array:
            """First each item's highest bound, then all bounds that are near its exact score."""
            nonlocal leader
            scores *= self.inverse_temperature[:, None]
            scores += np.log(model.weights)
            if leader is not None:
                return scores > scores[rows, leader, None] - _NEGLIGIBLE_GAP
            leader = scores.argmax(axis=1)
            return leader[:, None] == np.arange(model.stack.K)

        scores = self.scores(model.stack, wanted, [contenders] * 2 if model.stack.K > 2 else [])
        responsibilities, objective_terms, labels = lds_core.posterior(
            scores, model.weights, self.inverse_temperature
        )
        objective_terms *= self.sample_weights
        objective = float(objective_terms.sum()) / (self.n_values or 1)
        if not np.isfinite(objective):
            raise ValueError(
                "the likelihood overflows float64; check the scale of the data and the start"
            )
        return EStep(scores, responsibilities, objective_terms, labels, objective)

    def m_step(self, stack: Stack, responsibilities: Array) -> MixtureParams:
        """The parameters that maximise the expected objective under these responsibilities."""
        weights = self.sample_weights @ responsibilities
        counts = responsibilities * self.effective_counts[:, None]
        parts = lds_core.update(stack, self.Y, counts, self.sources, self.rules, self.threads)
        return MixtureParams(Stack(*parts), np.maximum(weights / weights.sum(), 1e-300))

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


def _overflow_error(n_frames: int) -> ValueError:
    return ValueError(f"an unstable texture overflows within {n_frames} frames; use fewer frames")
