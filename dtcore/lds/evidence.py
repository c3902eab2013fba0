"""What a mixture is fitted to: sequences for EM, or base textures for HEM.

Both maximise `sum_i votes[i] log sum_k weights[k] exp(sharpness[i] scores[i, k])`, where a score is
a log-likelihood or an expected one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.sequences import Sequences, as_sequences
from dtcore.lds.stack import Stack
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory

Need = Callable[[Array], Array]
_NO_SHARE = 40  # nats below the best; see csrc/lds/posterior.hpp


class Model(NamedTuple):
    """A mixture while it is being learned."""

    stack: Stack
    weights: Array


class Assignment(NamedTuple):
    """The result of an E-step."""

    scores: Array  # (N, K)
    shares: Array  # (N, K), the posterior
    totals: Array  # (N,), each item's term of the objective
    labels: Array  # (N,)
    objective: float  # nats per value


@dataclass(frozen=True, eq=False)
class Evidence:
    Y: Sequences  # for HEM, the mean videos of the bases
    votes: Array
    sharpness: Array
    threads: int
    floor: float = 0.0
    sources: tuple[Stack, Array] | None = None

    @classmethod
    def of_sequences(cls, Y: Sequences, threads: int) -> Self:
        return cls(Y, np.ones(len(Y)), np.ones(len(Y)), threads)

    @classmethod
    def of_textures(cls, base: Stack, n_frames: int, threads: int) -> Self:
        videos = base.mean_videos(n_frames)
        if not np.isfinite(videos).all():
            raise _explosion(n_frames)
        plain = cls.of_sequences(as_sequences(videos), threads)
        return replace(plain, sources=(base, np.arange(base.K)))

    def __len__(self) -> int:
        return len(self.Y)

    @property
    def mass(self) -> Array:
        """The number of sequences, real or virtual, that each item stands for."""
        return self.votes * self.sharpness

    @property
    def n_values(self) -> float:
        return float(np.sum(self.mass * self.Y.lengths)) * self.Y.m

    def take(self, index: Array) -> Self:
        return replace(
            self,
            Y=self.Y.take(index),
            votes=self.votes[index],
            sharpness=self.sharpness[index],
            sources=self.sources and (self.sources[0], self.sources[1][index]),
        )

    def sample(self, count: int, rng: np.random.Generator) -> Self:
        """At most `count` of the items, in their order. Heavy ones are the likelier to be kept."""
        if count >= len(self):
            return self
        keys = rng.standard_exponential(len(self)) / np.maximum(self.mass, 1e-300)
        index = np.sort(np.argpartition(keys, count)[:count])
        kept = -np.expm1(-np.maximum(self.mass[index], 1e-300) * keys[index].max())
        return replace(self.take(index), votes=self.votes[index] / kept * kept.mean())

    def scores(
        self, stack: Stack, wanted: Array | None = None, needs: Sequence[Need] = ()
    ) -> Array:
        """(N, K), with -inf for pairs that are not `wanted`.

        With `needs`, HEM's scores start as cheap upper bounds. Each need in turn sees the scores
        so far, and picks the pairs to make exact.
        """
        work = f"Comparing {len(self):,} items with {stack.K:,} components"
        require_memory(40.0 * len(self) * stack.K, work, "use fewer components, or fit in parts")
        plans = lds_core.Plans(stack, self.Y.lengths, self.threads)
        if not self.sources:
            return plans.score(self.Y, wanted, True, self.threads)
        planned = stack.K * stack.n**2 + 8 * self.threads * self.sources[0].n ** 2  # for each frame
        size = 8.0 * self.Y.longest * planned
        require_memory(size, work, "lower n_frames")
        spread = lds_core.TraceTerms(stack, self.Y, self.sources, bool(needs), self.threads)
        penalties = np.zeros((len(self), stack.K))
        (spread.lower_bound if needs else spread.exact)(wanted, penalties)
        if not np.isfinite(penalties).all():
            raise _explosion(self.Y.longest)
        scores = plans.score(self.Y, wanted, False, self.threads)
        rough = scores > -np.inf
        for need in needs:
            picked = need(scores - penalties) & rough
            spread.exact(picked, penalties)
            rough ^= picked
        return np.subtract(scores, penalties, out=scores)

    def assign(self, model: Model, wanted: Array | None = None) -> Assignment:
        """The E-step. Only the scores of pairs that can have a share are sure to be exact."""
        rows, leader = np.arange(len(self)), None

        def contenders(scores: Array) -> Array:
            """First each item's leader, then all that come near the leader's exact score."""
            nonlocal leader
            scores *= self.sharpness[:, None]
            scores += np.log(model.weights)
            if leader is not None:
                return scores > scores[rows, leader, None] - _NO_SHARE
            leader = scores.argmax(axis=1)
            return leader[:, None] == np.arange(model.stack.K)

        scores = self.scores(model.stack, wanted, [contenders] * 2 if model.stack.K > 2 else [])
        shares, totals, labels = lds_core.posterior(scores, model.weights, self.sharpness)
        totals *= self.votes
        objective = float(totals.sum()) / self.n_values
        if not np.isfinite(objective):
            raise ValueError(
                "the likelihood overflows float64; check the scale of the data and init"
            )
        return Assignment(scores, shares, totals, labels, objective)

    def update(self, stack: Stack, shares: Array) -> Model:
        """The M-step."""
        weights = self.votes @ shares
        mass = shares * self.mass[:, None]
        parts = lds_core.update(stack, self.Y, mass, self.sources, self.floor, self.threads)
        return Model(Stack(*parts), np.maximum(weights / weights.sum(), 1e-300))


def _explosion(n_frames: int) -> ValueError:
    return ValueError(f"an unstable texture overflows within {n_frames} frames; lower n_frames")
