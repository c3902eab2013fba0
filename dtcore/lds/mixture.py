"""A mixture of dynamic textures."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import lds_core
from dtcore.lds.sequences import Sequences, SequencesLike, as_sequences
from dtcore.lds.stack import Stack
from dtcore.lds.tables import Names, checked_names, places
from dtcore.lds.texture import DynamicTexture
from dtcore.support.checks import Array, Seed, as_generator, check_int, check_real_array
from dtcore.support.resources import require_memory, thread_count


class Mixture:
    """An immutable mixture of dynamic textures that have the same number of channels.

    Each whole sequence comes from one of the K components. `len` gives K, and iterating gives the
    components. Use `fit_mixture` to learn a mixture from data.

    Parameters
    ----------
    components : iterable of DynamicTexture
        The K textures. They may differ in their number of states. Those with channel names are
        matched by them.
    weights : array-like of shape (K,) or None, default=None
        The prior probability of each component, scaled here to sum to one. By default equal.

    Attributes
    ----------
    components : tuple of DynamicTexture
        The textures.
    weights : ndarray of shape (K,)
        The prior probabilities, read-only.
    n_states : ndarray of shape (K,)
        Each component's number of states, read-only.
    channel_names : tuple of str or None
        The names by which the columns of a table are matched, if the components have any.
    stack : dtcore.lds.stack.Stack
        All the parameters, with the component as the first axis. Components with fewer states than
        the largest are padded with zeros.

    Examples
    --------
    >>> from dtcore import DynamicTexture, Mixture
    >>> slow = DynamicTexture([[0.9]], [[1]], [[1]], 0.1, [0], [[1]], [0])
    >>> fast = DynamicTexture([[-0.9]], [[1]], [[1]], 0.1, [0], [[1]], [0])
    >>> mixture = Mixture([slow, fast], weights=[3, 1])
    >>> mixture
    Mixture(n_components=2, n_states=1, n_channels=1)
    >>> mixture.predict(fast.sample(100, n_sequences=3, random_state=0)).tolist()
    [1, 1, 1]
    """

    stack: Stack
    weights: Array
    n_states: Array
    channel_names: Names

    def __init__(
        self, components: Iterable[DynamicTexture], weights: ArrayLike | None = None
    ) -> None:
        components = _items(components, DynamicTexture, "components")
        sizes = np.array([each.n_states for each in components])
        stack, names = _joined(components)
        self._adopt(stack, weights, sizes, names)
        if all(each.channel_names == names for each in components):
            vars(self)["components"] = components

    def _adopt(
        self, stack: Stack, weights: ArrayLike | None, sizes: Array | None, names: Names
    ) -> None:
        sizes = np.full(stack.K, stack.n) if sizes is None else np.array(sizes)
        sizes.flags.writeable = False
        vars(self).update(
            stack=stack.frozen(),
            weights=_normalized(weights, stack.K),
            n_states=sizes,
            channel_names=names,
        )

    @classmethod
    def from_stack(
        cls,
        stack: Stack,
        weights: ArrayLike | None = None,
        sizes: Array | None = None,
        channel_names: Names = None,
    ) -> Self:
        """Wrap parameters that are known to be valid, without checking or copying them.

        Parameters
        ----------
        stack : dtcore.lds.stack.Stack
            The float64 parameters of K textures. Its arrays become read-only.
        weights : array-like of shape (K,) or None, default=None
            The prior probabilities, scaled here to sum to one. By default equal.
        sizes : ndarray of shape (K,) or None, default=None
            Each component's number of states, without padding. By default that of the stack.
        channel_names : tuple of str or None, default=None
            The name of each channel.

        Returns
        -------
        Mixture
            The mixture with those parameters.
        """
        mixture = cls.__new__(cls)
        mixture._adopt(stack, weights, sizes, channel_names)
        return mixture

    @classmethod
    def pool(cls, mixtures: Iterable["Mixture"], weights: ArrayLike | None = None) -> Self:
        """Join the components of several mixtures into one mixture.

        Parameters
        ----------
        mixtures : iterable of Mixture
            Mixtures with the same number of channels.
        weights : array-like of shape (len(mixtures),) or None, default=None
            The total weight of each mixture's components, up to a factor. By default equal.

        Returns
        -------
        Mixture
            All the components, in order.
        """
        mixtures = _items([as_mixture(each) for each in mixtures], Mixture, "mixtures")
        weighted = zip(_normalized(weights, len(mixtures)), mixtures, strict=True)
        stack, names = _joined(mixtures)
        return cls.from_stack(
            stack,
            np.concatenate([weight * each.weights for weight, each in weighted]),
            np.concatenate([each.n_states for each in mixtures]),
            names,
        )

    @cached_property
    def components(self) -> tuple[DynamicTexture, ...]:
        """The K components, as a tuple of `DynamicTexture`."""
        return tuple(
            DynamicTexture.from_stack(
                self.stack.take(slice(k, k + 1)).resized(n), self.channel_names
            )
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
        return self.from_stack, (self.stack, self.weights, self.n_states, self.channel_names)

    def describe(self) -> dict[str, Any]:
        """Give the facts about this model that `dtcore info` shows, as a dict."""
        return {"components": len(self), "states": self.stack.n, "channels": self.stack.m}

    def __stored__(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("weights", "n_states", "channel_names")}
        return self.stack._asdict() | own

    @classmethod
    def __restore__(cls, state: dict[str, Any]) -> Self:
        stack, sizes = Stack(*(state[name] for name in Stack._fields)).checked(), state["n_states"]
        if sizes.shape != (stack.K,) or not np.isin(sizes, np.arange(stack.n) + 1).all():
            raise ValueError("n_states does not match the components")
        names = checked_names(state["channel_names"], stack.m)
        return cls.from_stack(stack, state["weights"], sizes.astype(int), names)

    @property
    def n_parameters(self) -> int:
        """The number of free parameters, less the n^2 that only choose each state basis."""
        n, m = self.n_states, self.stack.m
        return int(np.sum(m * n + n * (n + 2) + m + self.stack.r[0].size + 1)) - 1

    def scores(self, Y: Sequences, threads: int, *, contenders_only: bool = False) -> Array:
        """Score a view of sequences that is already checked, such as a block of patches.

        This is the low-level form of `component_log_likelihood`. The Kalman gains are kept for the
        next call with the same lengths.

        Parameters
        ----------
        Y : dtcore.lds.sequences.Sequences
            N sequences of m channels.
        threads : int
            The number of threads, at least 1.
        contenders_only : bool, default=False
            Whether to accept more rounding error in scores that are over 50 nats below their
            sequence's best. That is faster, and enough for posteriors.

        Returns
        -------
        ndarray of shape (N, K)
            Log-densities in nats.
        """
        size = 16.0 * len(Y) * len(self)
        require_memory(size, f"Scoring {len(Y):,} sequences", "score them in batches")
        longest, plans = vars(self).get("_plans", (0, None))
        if longest != Y.longest or not plans.covers(Y.complete_lengths):
            plans = lds_core.Plans(self.stack, Y.complete_lengths, threads)
            vars(self)["_plans"] = Y.longest, plans
        return plans.score(Y, None, contenders_only, threads)

    def component_log_likelihood(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array:
        """Compute the log-density of each sequence under each component, without the weights.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        ndarray of shape (N, K) or (K,)
            Log-densities in nats. For one (T, m) sequence there is no axis N.
        """
        Y = as_sequences(Y, self.stack.m, self.channel_names)
        scores = self.scores(Y, thread_count(n_jobs))
        return scores[0] if Y.form == "one" else scores

    def _posterior(self, Y: SequencesLike, n_jobs: int | None) -> tuple[Any, ...]:
        Y = as_sequences(Y, self.stack.m, self.channel_names)
        scores = self.scores(Y, thread_count(n_jobs), contenders_only=self.weights.min() > 1e-9)
        results = lds_core.posterior(scores, self.weights, np.ones(len(Y)))
        return tuple(each[0] for each in results) if Y.form == "one" else results

    def predict_proba(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array:
        """Compute the posterior probability that each sequence came from each component.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        ndarray of shape (N, K) or (K,)
            Responsibilities, which sum to one over K. For one (T, m) sequence there is no axis N.
        """
        proba = self._posterior(Y, n_jobs)[0]
        return np.divide(proba, proba.sum(axis=-1, keepdims=True), out=proba)

    def log_likelihood(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array | float:
        """Compute the log-density of each sequence under the mixture.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        ndarray of shape (N,), or float
            Log-densities in nats; a scalar for one (T, m) sequence.
        """
        return self._posterior(Y, n_jobs)[1]

    def predict(self, Y: SequencesLike, *, n_jobs: int | None = None) -> Array | int:
        """Find the most probable component for each sequence.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        ndarray of shape (N,), or int
            Indices of components; a scalar for one (T, m) sequence.
        """
        return self._posterior(Y, n_jobs)[2]

    def bic(self, Y: SequencesLike, *, n_jobs: int | None = None) -> float:
        """Compute the Bayesian information criterion, with each frame as one sample.

        Parameters
        ----------
        Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
            N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        n_jobs : int or None, default=None
            The number of threads. None or -1 is every core that this process may use.

        Returns
        -------
        float
            `n_parameters * log(n_frames) - 2 * log-likelihood`. Lower is better.
        """
        Y = as_sequences(Y, self.stack.m, self.channel_names)
        total = float(np.sum(self.log_likelihood(Y, n_jobs=n_jobs)))
        return information_criterion(self, total, Y.lengths.sum())

    def sample(
        self,
        n_frames: int,
        n_sequences: int | None = None,
        random_state: Seed = None,
        *,
        return_labels: bool = False,
    ) -> Array | tuple[Array, Array]:
        """Draw random sequences, each from a component that is drawn by the weights.

        Parameters
        ----------
        n_frames : int
            The length of each sequence.
        n_sequences : int or None, default=None
            The number of sequences. By default there is one, and the result has no axis for it.
        random_state : int, Generator, RandomState or None, default=None
            The seed. Pass an int for the same result on every call.
        return_labels : bool, default=False
            Whether to return each sequence's component too.

        Returns
        -------
        Y : ndarray of shape (n_sequences, n_frames, m) or (n_frames, m)
            The sequences, in float64.
        labels : ndarray of shape (n_sequences,), or int
            The component of each sequence. It is returned only with `return_labels`.
        """
        T, rng = check_int(n_frames, "n_frames"), as_generator(random_state)
        N = 1 if n_sequences is None else check_int(n_sequences, "n_sequences")
        labels, Y = rng.choice(len(self), N, p=self.weights), np.empty((N, T, self.stack.m))
        for k, count in zip(*np.unique(labels, return_counts=True), strict=True):
            Y[labels == k] = self.components[k].sample(T, count, rng)
        which: Any = 0 if n_sequences is None else ...
        return (Y[which], labels[which]) if return_labels else Y[which]


TexturesLike: TypeAlias = Mixture | DynamicTexture | Iterable[DynamicTexture]


def information_criterion(mixture: Mixture, log_likelihood: float, n_frames: float) -> float:
    return float(mixture.n_parameters * np.log(n_frames) - 2 * log_likelihood)


def as_mixture(textures: TexturesLike) -> Mixture:
    """A mixture as it is, or one or more textures with equal weights."""
    if isinstance(textures, Mixture):
        return textures
    return Mixture([textures] if isinstance(textures, DynamicTexture) else textures)


def in_order(mixture: Mixture, names: Names) -> Mixture:
    """The mixture with its channels in the order of `names`, if both sides have names."""
    if names is None or mixture.channel_names in (None, names):
        return mixture
    return Mixture.from_stack(
        _stack_in_order(mixture, names), mixture.weights, mixture.n_states, names
    )


def _stack_in_order(model: Mixture | DynamicTexture, names: Names) -> Stack:
    if names is None or model.channel_names in (None, names) or model.stack.m != len(names):
        return model.stack
    return model.stack.with_channels(places(names, model.channel_names, "a model"))


def _joined(models: Sequence[Mixture | DynamicTexture]) -> tuple[Stack, Names]:
    """All the textures, with their channels in the order of the first that names them."""
    names = next((each.channel_names for each in models if each.channel_names), None)
    return Stack.join([_stack_in_order(each, names) for each in models]), names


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
