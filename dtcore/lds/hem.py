"""Hierarchical EM: reducing a mixture to fewer components without any data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from dtcore.lds.distances import negative_entropy
from dtcore.lds.em_solver import EMSolver, Fit, checked_floor, component_counts, initial_model
from dtcore.lds.least_squares import least_squares
from dtcore.lds.mixture import Mixture, TexturesLike, as_mixture, in_order
from dtcore.lds.sequences import as_sequences
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import MixtureParams, TrainingSet, UpdateRules
from dtcore.support.checks import Array, Seed, as_generator, check_choice, check_float, check_int
from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas, thread_count


@dataclass(frozen=True)
class HEMSettings:
    """The tuning constants of HEM. Those of its solver are in `EMSettings`.

    Attributes
    ----------
    virtual_per_texture : float
        Virtual sequences for each base texture. A fixed total would blur the assignments as the
        collection grows.
    relative_floor : float
        The default variance floor, as a fraction of the least noise variance of the bases. They
        carry noise of their own, so the floor only has to keep the linear solves well conditioned.
    seeding_pairs : int
        About how many pairs k-means++ may score in order to try several candidates for each seed.
    start_sequences : int
        Sequences drawn from the bases to fit the one component that splitting starts from.
    """

    virtual_per_texture: float = 10.0
    relative_floor: float = 1e-3
    seeding_pairs: int = 100_000
    start_sequences: int = 256


HEM_SETTINGS = HEMSettings()


def reduce_mixture(
    base: TexturesLike,
    n_components: int | Iterable[int],
    n_states: int | None = None,
    n_frames: int = 20,
    n_virtual: float | None = None,
    init: Mixture | Literal["split"] | None = None,
    max_iter: int = 100,
    tol: float = 1e-3,
    floor: float | None = None,
    *,
    votes: str = "weights",
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool | None = None,
) -> Fit:
    """Cluster the components of a mixture into fewer, new textures, by hierarchical EM (HEM).

    No data is needed: the new mixture is fitted to virtual sequences from the base components,
    whose expected statistics have a closed form. The new components have noise for each channel if
    the base components do.

    Parameters
    ----------
    base : Mixture, DynamicTexture or iterable of DynamicTexture
        The textures to cluster. Those of a list have equal weights.
    n_components : int or iterable of int
        The number of new components, or several from which BIC picks, which needs `n_virtual`.
    n_states : int or None, default=None
        The states in each new component. By default, the most that a base component has.
    n_frames : int, default=20
        The length of the virtual sequences. Keep it within the length that `base` was learned
        from, since such textures may be unstable beyond it.
    n_virtual : float or None, default=None
        The number of sequences that `base` stands for; by default 10 for each component. More make
        the assignments harder.
    init : Mixture, "split" or None, default=None
        A mixture to continue from, or "split" to grow from one component as in the paper. By
        default the start is chosen among the bases, by k-means++ on their KL divergence, or by
        splitting if `n_states` differs from theirs.
    max_iter : int, default=100
        The most iterations once all the components exist.
    tol : float, default=1e-3
        Stop when a full pass gains fewer nats per value than this. 0 runs every iteration.
    floor : float or None, default=None
        The least variance of r, Q and S, in squared data units. By default, a thousandth of the
        least r in `base`, channel by channel if it has noise for each.
    votes : {"weights", "equal"}, default="weights"
        What each base component adds to the new weights. "weights" is its own weight, which keeps
        the density of `base`. "equal" is the same amount for all, which is the paper's rule.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.
    random_state : int, Generator, RandomState or None, default=None
        The seed. Pass an int for the same result on every call.
    progress : bool or None, default=None
        Whether to show a progress bar. By default it is shown on a terminal only.

    Returns
    -------
    Fit
        The new mixture, the cluster of each base component, and how the fit went.

    Examples
    --------
    >>> from dtcore import DynamicTexture, reduce_mixture
    >>> poles = 0.9, 0.8, -0.8, -0.9
    >>> base = [DynamicTexture([[a]], [[1]], [[1]], 0.1, [0], [[1]], [0]) for a in poles]
    >>> labels = reduce_mixture(base, 2, random_state=0).labels.tolist()
    >>> labels[0] == labels[1] != labels[2] == labels[3]
    True
    """
    base, rng = as_mixture(base), as_generator(random_state)
    counts = component_counts(n_components, len(base), "base components")
    n = base.stack.n if n_states is None else check_int(n_states, "n_states")
    if len(counts) > 1 and n_virtual is None:
        raise ValueError(
            "choosing n_components needs n_virtual, the sequences that base stands for"
        )
    if isinstance(init, str):
        check_choice(init, "init", ("split",))
    with serial_blas, progress_bar("HEM", None, progress) as advance:
        data = _training_set(base, n_frames, n_virtual, floor, votes, thread_count(n_jobs))
        start: Callable[[int], MixtureParams] | MixtureParams
        if init is None and n == base.stack.n:
            start = partial(_kmeans_plus_plus, data, rng=rng)
        elif init is None or init == "split":
            draws = base.sample(n_frames, HEM_SETTINGS.start_sequences, rng)
            start = MixtureParams(
                _one_texture(np.asarray(draws), base, n, data.rules, rng), np.ones(1)
            )
        else:
            start = initial_model(
                in_order(as_mixture(init), base.channel_names),
                counts[0],
                data,
                base.stack.has_channel_noise,
            )
        solver = EMSolver(data, max_iter, tol, rng, advance, names=base.channel_names)
        return solver.best_fit(counts, start)


def _training_set(
    base: Mixture, T: int, n_virtual: float | None, floor: float | None, votes: str, threads: int
) -> TrainingSet:
    check_choice(votes, "votes", ("weights", "equal"))
    data = TrainingSet.of_textures(base.stack, check_int(T, "n_frames"), threads)
    each = HEM_SETTINGS.virtual_per_texture
    if n_virtual is not None:
        each = check_float(n_virtual, "n_virtual", positive=True) / len(base)
    rules = UpdateRules(checked_floor(floor) or HEM_SETTINGS.relative_floor * base.stack.r.min())
    if floor is None and base.stack.has_channel_noise:
        rules = UpdateRules(HEM_SETTINGS.relative_floor, base.stack.r.min(axis=0))
    relative, equal = np.maximum(base.weights * len(base), 1e-100), np.ones(len(base))
    if votes == "equal":
        return replace(data, inverse_temperature=each * relative, rules=rules)
    return replace(data, sample_weights=relative, inverse_temperature=each * equal, rules=rules)


def _one_texture(
    draws: Array, base: Mixture, n: int, rules: UpdateRules, rng: np.random.Generator
) -> Stack:
    """The start of splitting, from sequences that were drawn from the bases."""
    if not base.stack.has_channel_noise:
        return least_squares(as_sequences(draws), n, rules.floor, rng)[0]
    scale = np.sqrt(base.weights @ base.stack.r)
    white = least_squares(as_sequences(draws / scale), n, HEM_SETTINGS.relative_floor, rng)[0]
    return white.scaled(scale).regularized(rules.floor, rules.units)


def _kmeans_plus_plus(data: TrainingSet, K: int, rng: np.random.Generator) -> MixtureParams:
    """Greedy k-means++: each seed is the best of a few bases drawn by their divergence."""
    sample = data.sample(max(8 * K, 1000), rng)
    assert sample.sources is not None
    stack = sample.sources[0].take(sample.sources[1])
    own_scores = negative_entropy(stack, sample.Y.longest, sample.threads)
    stack, counts = stack.regularized(data.rules.floor, data.rules.units), sample.effective_counts
    trials = int(np.clip(HEM_SETTINGS.seeding_pairs // (K * len(sample)), 2, 8))
    seeds: list[int] = []
    nearest = np.full(len(sample), np.inf)
    while len(seeds) < K:
        # Later seeds rarely compete for the same items, so several are chosen from one batch.
        count = min(1 + len(seeds) // 4, K - len(seeds))
        rates = counts * nearest if seeds else counts
        keys = rng.standard_exponential(len(sample)) / (rates + 1e-200)
        keys[seeds] = np.inf
        tried = np.argsort(keys)[: min(trials * count, len(sample) - len(seeds))]
        scores = sample.scores(stack.take(tried), own_scores - nearest)
        divergence = np.maximum(own_scores[:, None] - scores, 0)
        is_seed = np.zeros(len(tried), bool)
        for _ in range(count):
            np.minimum(divergence, nearest[:, None], out=divergence)
            best = np.argmin(np.where(is_seed, np.inf, counts @ divergence))
            seeds.append(tried[best])
            is_seed[best] = True
            nearest = divergence[:, best].copy()
    return MixtureParams(stack.take(seeds), np.full(K, 1 / K))
