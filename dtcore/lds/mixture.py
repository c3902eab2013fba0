"""A mixture of dynamic textures."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import lds_core
from dtcore.lds.sequences import Sequences, SequencesLike, as_sequences
from dtcore.lds.stack import Stack
from dtcore.lds.texture import DynamicTexture
from dtcore.storage import storable
from dtcore.support.checks import Array, Seed, as_generator, check_int, check_real_array
from dtcore.support.resources import require_memory, thread_count


@storable
class Mixture:
    """An immutable mixture of `DynamicTexture`s that have the same number of channels.

    `weights` are scaled to sum to one, and are equal by default. For one (T, m) sequence, results
    drop the axis N.
    """

    stack: Stack
    weights: Array
    n_states: Array

    def __init__(
        self, components: Iterable[DynamicTexture], weights: ArrayLike | None = None
    ) -> None:
        components = _items(components, DynamicTexture, "components")
        sizes = np.array([each.n_states for each in components])
        self._adopt(Stack.join([each.stack for each in components]), weights, sizes)
        vars(self)["components"] = components

    def _adopt(self, stack: Stack, weights: ArrayLike | None, sizes: Array | None) -> None:
        sizes = np.full(stack.K, stack.n) if sizes is None else np.array(sizes)
        sizes.flags.writeable = False
        vars(self).update(
            stack=stack.frozen(), weights=_normalized(weights, stack.K), n_states=sizes
        )

    @classmethod
    def from_stack(
        cls, stack: Stack, weights: ArrayLike | None = None, sizes: Array | None = None
    ) -> Self:
        """The mixture of a stack that is known to be valid."""
        mixture = cls.__new__(cls)
        mixture._adopt(stack, weights, sizes)
        return mixture

    @classmethod
    def pool(cls, mixtures: Iterable["Mixture"], weights: ArrayLike | None = None) -> Self:
        """All the components of `mixtures`. Each mixture counts equally by default."""
        mixtures = _items([as_mixture(each) for each in mixtures], Mixture, "mixtures")
        weighted = zip(_normalized(weights, len(mixtures)), mixtures, strict=True)
        return cls.from_stack(
            Stack.join([each.stack for each in mixtures]),
            np.concatenate([weight * each.weights for weight, each in weighted]),
            np.concatenate([each.n_states for each in mixtures]),
        )

    @cached_property
    def components(self) -> tuple[DynamicTexture, ...]:
        return tuple(
            DynamicTexture.from_stack(self.stack.take(slice(k, k + 1)).resized(n))
            for k, n in enumerate(self.n_states)
        )

    def __len__(self) -> int:
        return self.stack.K

    def __iter__(self) -> Iterator[DynamicTexture]:
        return iter(self.components)

    def __repr__(self) -> str:
        K, m, n = self.stack.C.shape
        return f"Mixture(n_components={K}, n_states={n}, n_channels={m})"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Mixture is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_stack, (self.stack, self.weights, self.n_states)

    def __stored__(self) -> dict[str, Array]:
        return {**self.stack._asdict(), "weights": self.weights, "n_states": self.n_states}

    @classmethod
    def __restore__(cls, state: dict[str, Array]) -> Self:
        stack, sizes = Stack(*(state[name] for name in Stack._fields)).checked(), state["n_states"]
        if sizes.shape != (stack.K,) or not np.isin(sizes, np.arange(stack.n) + 1).all():
            raise ValueError("n_states does not match the components")
        return cls.from_stack(stack, state["weights"], sizes.astype(int))

    @property
    def n_parameters(self) -> int:
        """Free parameters, less the n^2 of each component that only choose its state basis."""
        n, m = self.n_states, self.stack.m
        return int(np.sum(m * n + n * (n + 2) + m + 2)) - 1

    def scores(self, Y: Sequences, threads: int, *, contenders_only: bool = False) -> Array:
        """`component_log_likelihood` for checked input. The filters are kept for the next call."""
        size = 16.0 * len(Y) * len(self)
        require_memory(size, f"Scoring {len(Y):,} sequences", "score them in batches")
        longest, plans = vars(self).get("_plans", (0, None))
        if longest != Y.longest or not plans.covers(Y.lengths):
            plans = lds_core.Plans(self.stack, Y.lengths, threads)
            vars(self)["_plans"] = Y.longest, plans
        return plans.score(Y, None, contenders_only, threads)

    def component_log_likelihood(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array:
        """The log-density of each sequence under each component, (N, K)."""
        Y = as_sequences(Y, self.stack.m)
        scores = self.scores(Y, thread_count(n_jobs))
        return scores[0] if Y.form == "one" else scores

    def _posterior(self, Y: SequencesLike, n_jobs: int | None) -> tuple[Any, ...]:
        Y = as_sequences(Y, self.stack.m)
        scores = self.scores(Y, thread_count(n_jobs), contenders_only=self.weights.min() > 1e-9)
        results = lds_core.posterior(scores, self.weights, np.ones(len(Y)))
        return tuple(each[0] for each in results) if Y.form == "one" else results

    def predict_proba(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array:
        """The probability that each sequence came from each component, (N, K)."""
        proba = self._posterior(Y, n_jobs)[0]
        return np.divide(proba, proba.sum(axis=-1, keepdims=True), out=proba)

    def log_likelihood(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array | float:
        """The log-density of each sequence, (N,)."""
        return self._posterior(Y, n_jobs)[1]

    def predict(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array | int:
        """The most probable component for each sequence, (N,)."""
        return self._posterior(Y, n_jobs)[2]

    def bic(self, Y: SequencesLike, *, n_jobs: int | None = None) -> float:
        """The Bayesian information criterion, with a sequence as one sample. Lower is better."""
        scores = np.atleast_1d(self.log_likelihood(Y, n_jobs=n_jobs))
        return information_criterion(self, float(scores.sum()), len(scores))

    def sample(
        self,
        n_frames: int,
        n_sequences: int | None = None,
        random_state: Seed = None,
        *,
        return_labels: bool = False,
    ) -> Array | tuple[Array, Array]:
        """Sequences as in `DynamicTexture.sample`; with `return_labels`, their components too."""
        T, rng = check_int(n_frames, "n_frames"), as_generator(random_state)
        N = 1 if n_sequences is None else check_int(n_sequences, "n_sequences")
        require_memory(24.0 * N * T * self.stack.m, "Sampling", "lower n_frames or n_sequences")
        labels, Y = rng.choice(len(self), N, p=self.weights), np.empty((N, T, self.stack.m))
        for k, count in zip(*np.unique(labels, return_counts=True), strict=True):
            Y[labels == k] = self.components[k].sample(T, count, rng)
        which: Any = 0 if n_sequences is None else ...
        return (Y[which], labels[which]) if return_labels else Y[which]


TexturesLike: TypeAlias = Mixture | DynamicTexture | Iterable[DynamicTexture]


def information_criterion(mixture: Mixture, log_likelihood: float, n_sequences: float) -> float:
    return float(mixture.n_parameters * np.log(n_sequences) - 2 * log_likelihood)


def as_mixture(textures: TexturesLike) -> Mixture:
    """A mixture as it is, or one or more textures with equal weights."""
    if isinstance(textures, Mixture):
        return textures
    return Mixture([textures] if isinstance(textures, DynamicTexture) else textures)


def _items(values: Any, kind: type, name: str) -> tuple[Any, ...]:
    items = tuple(values) if isinstance(values, Iterable) else (values,)
    if not items:
        raise ValueError(f"{name} is empty")
    for item in items:
        if not isinstance(item, kind):
            raise TypeError(f"{name} must be {kind.__name__} objects, not {type(item).__name__}")
    return items


def _normalized(weights: ArrayLike | None, count: int) -> Array:
    """The weights, checked, as a read-only copy that sums to one."""
    values = np.ones(count) if weights is None else check_real_array(weights, "weights")
    values = values.astype(float)
    if values.shape != (count,):
        raise ValueError(f"weights must have shape {(count,)}, not {values.shape}")
    if values.min() < 0 or values.max() == 0:
        raise ValueError("weights must not be negative, nor all zero")
    if abs(values.sum() - 1) > 1e-12:  # so that saving and loading changes no bit
        values /= values.sum()
    values.flags.writeable = False
    return values
